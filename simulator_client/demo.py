"""`guardband-sim demo`: the paper's cell and a 16-channel network, through a live server."""

import itertools
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from typing import Annotated

import typer

from guardband_client import Client
from simulator_client import report
from simulator_client.admission import lockstep as cells
from simulator_client.admission.cell import paper_cell
from simulator_client.admission.fixed import play_fixed
from simulator_client.admission.traffic import SHIFT_HOURS, Load, Traffic
from simulator_client.channels import lockstep as devices
from simulator_client.channels.scenarios import Scenario, steady, switching
from simulator_client.options import ApiKey, RedisUrl, Seed, Url
from simulator_client.server import connect

_CELL_LEARNERS = ("imaq", "fitted")
_DEVICE_LEARNERS = ("thompson", "adaptive")
_RUNS = 6
_DEVICES = 12
_SECONDS_PER_SHIFT = 20  # of the viewer's time
_CYCLE_HOURS = 4 * SHIFT_HOURS


def demo(
    watch: Annotated[
        bool, typer.Option("--watch", help="Keep shifting traffic running, for the dashboard.")
    ] = False,
    decisions: Annotated[int, typer.Option(min=10, help="New calls in each run.")] = 2_000,
    seed: Seed = 1,
    url: Url = None,
    redis_url: RedisUrl = None,
    api_key: ApiKey = None,
) -> None:
    """See both decisions learned, beside what no learning would give."""
    with connect(url, redis_url, api_key) as client:
        if watch:
            with suppress(KeyboardInterrupt):
                _keep_running(client, seed)
        else:
            _compare(client, decisions, seed)


def _compare(client: Client, decisions: int, seed: int) -> None:
    cell = paper_cell()
    runs = [Traffic().until_new_calls(cell, decisions, seed, run) for run in range(_RUNS)]
    trials = [cells.Trial(cell, runs, each, cells.Reporting.FEEDBACK) for each in _CELL_LEARNERS]
    network = Scenario("demo", steady(seed, _DEVICES).delivery, decisions // 4)
    packets = len(_DEVICE_LEARNERS) * network.packets * network.devices
    with report.progress("Learning", sum(each.calls for each in trials) + packets) as advance:
        chosen = {
            each: devices.play(client, network, each, seed=seed, advance=advance)
            for each in _DEVICE_LEARNERS
        }
        learned = cells.play(client, trials, seed, advance)

    optimal, exact = play_fixed(cell, runs, cell.optimal_thresholds), cell.optimal_guard
    outcomes = {
        "complete sharing": play_fixed(cell, runs, cell.complete_sharing),
        **dict(zip(_CELL_LEARNERS, learned, strict=True)),
        "optimal guard": optimal,
    }
    rows = [outcome.row(policy, optimal) for policy, outcome in outcomes.items()]
    rows.append({"policy": "  by formula", "thresholds": f"{exact.threshold}"} | exact._asdict())
    report.print_table(
        f"Admission on the paper's cell: the first {decisions:,} new calls, mean of {_RUNS} runs",
        [
            {
                "policy": row["policy"],
                "cost": row["cost"],
                "ratio": row.get("ratio"),
                "new_lost": f"{row['new_blocking']:.2%}",
                "handoffs_lost": f"{row['handoff_blocking']:.2%}",
                "threshold": int(row["thresholds"].split()[0]),
            }
            for row in rows
        ],
    )
    delivery = {
        "blind hopping": network.delivery.mean(),
        **{each: network.delivered(arms).mean() for each, arms in chosen.items()},
        "best channel": network.delivery.max(axis=2).mean(),
    }
    report.print_table(
        f"Choice among {network.channels} channels, by {network.devices} devices",
        [
            {
                "policy": policy,
                f"delivered of the first {network.packets:,} packets": f"{share:.1%}",
            }
            for policy, share in delivery.items()
        ],
    )


def _endless_calls(seed: int) -> Iterator[tuple[float, int, float]]:
    for cycle in itertools.count():
        calls = Traffic(Load.SHIFTING).calls(paper_cell(), _CYCLE_HOURS, seed, cycle)
        for start, call_class, duration in calls:
            yield start + cycle * _CYCLE_HOURS * 3_600, call_class, duration


def _keep_running(client: Client, seed: int) -> None:
    cell, network, epoch = paper_cell(), switching(seed, _DEVICES), time.time()
    luck, speed = network.luck(seed), SHIFT_HOURS * 3_600 / _SECONDS_PER_SHIFT
    config = {"channels": list(range(11, 11 + network.channels)), "seed": seed}
    with ExitStack() as stack:
        controllers = [
            cells.Controller(
                stack.enter_context(cells.temporary_cell(client, cell.config(each, seed))),
                cell,
                _endless_calls(seed),
                cells.Reporting.EVERY_CALL,
                epoch,
            )
            for each in _CELL_LEARNERS
        ]
        fleet = stack.enter_context(devices.temporary_devices(client, [config], _DEVICES))
        report.console.print(
            f"Dashboard: {client.url}/\n"
            f"See the threshold follow the load in the cell {controllers[-1].cell_id}\n"
            f"The load shifts every {SHIFT_HOURS} simulated hours, which take"
            f" {_SECONDS_PER_SHIFT} seconds. Ctrl-C stops."
        )
        started = time.monotonic()
        for minute in itertools.count():
            while controllers[0].time < 60 * minute:
                cells.step(client, controllers)
            packet = minute % network.packets
            for device, answer in enumerate(fleet.choose(epoch + 60 * minute)):
                chance = network.at(packet)[device, answer["channel"] - 11]
                fleet.report(device, ack=bool(luck[packet, device] < chance))
            time.sleep(max(started + 60 * minute / speed - time.monotonic(), 0))
