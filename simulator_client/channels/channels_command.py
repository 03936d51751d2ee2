"""`guardband-sim channels`: each learner's regret on each scenario."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from simulator_client import report
from simulator_client.arrays import Floats
from simulator_client.channels.k7 import trace_scenario
from simulator_client.channels.lockstep import check_algorithms, play
from simulator_client.channels.scenarios import SYNTHETIC
from simulator_client.options import RESULTS, ApiKey, Out, RedisUrl, Seed, Url
from simulator_client.server import connect

Name = StrEnum("Name", list(SYNTHETIC))  # type: ignore[misc]

_ALGORITHMS = ["adaptive", "thompson", "stsba"]


def channels(
    scenario: Annotated[
        list[Name] | None,
        typer.Option(help="May be repeated. Default: all, unless there is a --trace."),
    ] = None,
    trace: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="A k7 connectivity trace.")
    ] = None,
    algorithm: Annotated[list[str], typer.Option(help="May be repeated.")] = _ALGORITHMS,
    devices: Annotated[
        int | None,
        typer.Option(min=1, help="In each synthetic scenario. Default: 40, and 400 in fleet."),
    ] = None,
    seed: Seed = 1,
    out: Out = RESULTS,
    url: Url = None,
    redis_url: RedisUrl = None,
    api_key: ApiKey = None,
) -> None:
    """Compare channel learners on synthetic scenarios, or on a measured trace."""
    names = scenario or ([] if trace else list(Name))
    size = {} if devices is None else {"devices": devices}
    scenarios = [SYNTHETIC[name](seed, **size) for name in names]
    if trace:
        scenarios.append(trace_scenario(trace))
    decisions = len(algorithm) * sum(each.packets * each.devices for each in scenarios)

    rows = []
    curves: list[dict[str, Floats]] = [{} for _ in scenarios]
    with connect(url, redis_url, api_key) as client:
        check_algorithms(client, algorithm)
        with report.progress("Choosing channels", decisions) as advance:
            for each, curve in zip(scenarios, curves, strict=True):
                for name in algorithm:
                    arms = play(client, each, name, seed=seed, advance=advance)
                    curve[name] = each.shortfall(arms).mean(axis=1).cumsum()
                    regret, margin = report.mean_and_margin(each.regret(arms))
                    rows.append(
                        {
                            "scenario": each.name,
                            "algorithm": name,
                            "delivery": float(each.delivered(arms).mean()),
                            "blind_delivery": float(each.delivery.mean()),
                            "regret": float(regret),
                            "margin": float(margin),
                        }
                    )

    report.print_table("Regret: packets lost per 1,000 against the best channel", rows)
    report.write_csv(out / "channels.csv", rows)
    with report.panels(out / "channels.png", len(scenarios)) as grid:
        for axes, each, curve in zip(grid, scenarios, curves, strict=True):
            for name, lost in curve.items():
                axes.plot(np.arange(1, each.packets + 1), lost, label=name)
            axes.set_title(each.name, parse_math=False)
            axes.set(xlabel="packets sent", ylabel="packets lost against the best channel")
