"""The capacity that a log's calls need: the table of `GET /cells/{id}/planning`."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from app.admission.planning.plan import Plan, Planner, flat_rows
from app.admission.traffic.estimator import Traffic
from app.contract.durations import HOUR
from simulator_client import report
from simulator_client.admission.cell import Cell
from simulator_client.admission.replay import checked_config
from simulator_client.admission.traffic import Calls


def _traffic(cell: Cell, calls: Calls) -> Iterator[tuple[float | None, Traffic]]:
    """Over the whole log, then in its busy hour, with when that began."""
    classes, span = len(cell.classes), float(calls.starts[-1])
    counts = np.bincount(calls.classes, minlength=classes)
    seconds = np.bincount(calls.classes, calls.durations, classes)
    holding = np.where(counts, seconds / np.maximum(counts, 1), calls.durations.mean())
    yield None, Traffic(tuple((counts / span).tolist()), tuple(holding.tolist()))
    if span > HOUR:
        taken = (holding * [each.units for each in cell.classes])[calls.classes]
        so_far, ends = np.append(0, taken.cumsum()), calls.starts.searchsorted(calls.starts + HOUR)
        first = int((so_far[ends] - so_far[:-1]).argmax())
        counts = np.bincount(calls.classes[first : ends[first]], minlength=classes)
        yield (
            calls.starts[first],
            Traffic(tuple((counts / HOUR).tolist()), tuple(holding.tolist())),
        )


def plans(cell: Cell, calls: Calls, load_factor: float = 1) -> list[Plan]:
    """`busy_hour` is counted from the log's first call. Calls of one moment have no rate."""
    if not calls.starts[-1]:
        return []
    config = checked_config(cell, "fitted")
    return [
        Planner(config, traffic, load_factor).plan(busy_hour=start)
        for start, traffic in _traffic(cell, calls)
    ]


def print_plans(found: list[Plan], when: Callable[[float], str], out: Path) -> None:
    rows = []
    for plan in found:
        start, erlangs = plan["traffic"]["busy_hour"], sum(plan["traffic"]["erlangs"].values())
        period = "the whole log" if start is None else f"the busy hour, from {when(start)}"
        shown = [
            {
                "capacity": row["capacity"],
                "thresholds": " ".join(map(str, row["thresholds"].values())),
            }
            | {f"{name}_fitted": f"{share:.2%}" for name, share in row["blocking"].items()}
            | {f"{name}_sharing": f"{share:.2%}" for name, share in row["sharing_blocking"].items()}
            for row in plan["rows"]
        ]
        report.print_table(f"Blocking by capacity: {erlangs:,.1f} erlangs over {period}", shown)
        if plan["max_blocking"]:
            least = plan["least_capacity"]
            report.console.print(
                f"The least capacity that meets every cap: {least['policy'] or 'none'} with fitted,"
                f" {least['complete_sharing'] or 'none'} with complete sharing.\n"
            )
        label = {"traffic": "whole log" if start is None else "busy hour"}
        rows += [label | row for row in flat_rows(plan)]
    if found and not found[0]["max_blocking"]:
        report.console.print("For the least capacity, give each --class its max_blocking.")
    if rows:
        report.write_csv(out / "planning.csv", rows)
