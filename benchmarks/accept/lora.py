"""`adaptive` on LoRa's settings, against a policy that knows the path loss."""

from collections.abc import Iterator

from benchmarks.targets import Figure
from guardband_client import Client
from simulator_client.lora.cell import INFORMED, Cell, run
from simulator_client.lora.radio import Fading
from simulator_client.report import mean_and_margin


def figures(client: Client) -> Iterator[Figure]:
    for fading in Fading:
        cell = Cell(runs=20, fading=fading)
        informed, ours = (run(client, cell, policy) for policy in (INFORMED, "adaptive"))
        (lost, margin), least = mean_and_margin(ours.lost), informed.lost.mean()
        name = f"{fading}: {lost:.0f} ± {margin:.0f} lost, over {least:.0f} with {INFORMED}"
        yield Figure(name, lost / least, at_most=1.5)
        spent, needed = ours.millijoules_per_delivery, informed.millijoules_per_delivery
        name = f"{fading}: {spent:.1f} mJ a delivery, over {needed:.1f} with {INFORMED}"
        yield Figure(name, spent / needed, at_most=1.1)
