"""`adaptive` on LoRa's settings, against a policy that knows the path loss, and ADR."""

from collections.abc import Iterator

from benchmarks.targets import Figure
from guardband_client import Client
from simulator_client.lora.cell import ADR, INFORMED, Cell, run
from simulator_client.lora.radio import Fading
from simulator_client.report import mean_and_margin


def figures(client: Client) -> Iterator[Figure]:
    for fading in Fading:
        cell = Cell(runs=20, fading=fading)
        records = {policy: run(client, cell, policy) for policy in (ADR, INFORMED, "adaptive")}
        for policy, record in records.items():
            lost, margin = mean_and_margin(record.lost)
            yield Figure(f"{fading}, {policy}: packets lost", lost, margin=margin)
            yield Figure(f"{fading}, {policy}: mJ per delivery", record.millijoules_per_delivery)
        ours, informed = records["adaptive"], records[INFORMED]
        losses = ours.lost.mean() / informed.lost.mean()
        energy = ours.millijoules_per_delivery / informed.millijoules_per_delivery
        yield Figure(f"{fading}: adaptive's losses over {INFORMED}", losses, at_most=1.5)
        yield Figure(f"{fading}: adaptive's energy over {INFORMED}", energy, at_most=1.1)
