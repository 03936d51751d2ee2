"""`guardband-sim lora`: learners against ADR, on one node that moves and then on all."""

import math
from dataclasses import replace
from typing import Annotated

import typer

from simulator_client import report
from simulator_client.channels.lockstep import check_algorithms
from simulator_client.lora.cell import ADR, INFORMED, Cell, run
from simulator_client.lora.radio import Fading
from simulator_client.options import RESULTS, ApiKey, Out, RedisUrl, Runs, Seed, Url
from simulator_client.server import connect

ALGORITHMS = ["adaptive", "stsba", "sts", "sw-ucb", "thompson"]


def lora(
    algorithm: Annotated[list[str], typer.Option(help="May be repeated.")] = ALGORITHMS,
    runs: Runs = Cell.runs,
    runs_with_all: Annotated[int, typer.Option(min=0, help="Runs in which every node learns.")] = 1,
    nodes: Annotated[int, typer.Option(min=1)] = Cell.nodes,
    packets: Annotated[int, typer.Option(min=2, help="From each node.")] = Cell.packets,
    retransmissions: Annotated[
        int, typer.Option(min=0, max=14, help="Further tries for a packet with no ack.")
    ] = 0,
    fading: Fading = Fading.LOGNORMAL,
    shadowing: Annotated[
        float, typer.Option(min=0, max=30, help="Its standard deviation in dB, drawn per place.")
    ] = 0.0,
    seed: Seed = 1,
    out: Out = RESULTS,
    url: Url = None,
    redis_url: RedisUrl = None,
    api_key: ApiKey = None,
) -> None:
    """LoRa settings for a node that moves from 592 m to 1,975 m among others on ADR."""
    if math.isnan(shadowing):
        raise typer.BadParameter("not a number", param_hint="--shadowing")
    one = Cell(runs, nodes, 1, packets, retransmissions, fading, shadowing)
    cells = {"one": one}
    if runs_with_all:
        cells["all"] = replace(one, runs=runs_with_all, tested=nodes)
    policies = [*dict.fromkeys(algorithm), ADR, INFORMED]
    with connect(url, redis_url, api_key) as client:
        check_algorithms(client, algorithm, preset="lora-eu868")
        with report.progress("Sending", len(cells) * len(policies) * packets) as advance:
            records = {
                (learning, policy): run(client, cell, policy, seed, advance)
                for learning, cell in cells.items()
                for policy in policies
            }

    rows = []
    for (learning, policy), record in records.items():
        lost, margin = map(float, report.mean_and_margin(record.lost))
        energy = record.millijoules_per_delivery
        rows.append(
            {"nodes": learning, "policy": policy, "lost": lost, "margin": margin, "mJ": energy}
        )
    rows.sort(key=lambda row: (row["nodes"] == "all", row["lost"]))
    report.print_table("Packets lost per 1,000, and mJ per delivered packet", rows)
    report.write_csv(out / "lora.csv", rows)
    with report.plot(out / "lora.png", len(cells), 2) as grid:
        for (learning, policy), record in records.items():
            losses, spending = grid[:2] if learning == "one" else grid[2:]
            title = "The node that moves" if learning == "one" else "Every node, on average"
            losses.plot((1 - record.delivered).mean(axis=1).cumsum(), label=policy)
            losses.set(title=title, xlabel="packets sent", ylabel="packets lost")
            spending.plot(record.millijoules.mean(axis=1).cumsum() / 1_000, label=policy)
            spending.set(title=title, xlabel="packets sent", ylabel="joules")
