"""What was read from the call records, for the user to check before trusting the replay."""

from datetime import UTC, datetime, timedelta, tzinfo

import numpy as np

from simulator_client import report
from simulator_client.admission.cell import Cell
from simulator_client.admission.records.call_log import CallLog
from simulator_client.admission.records.demand import Demand


def when(log: CallLog, seconds: float, zone: tzinfo | None) -> str:
    """A moment of the log: in the user's zone, or else as written, with any offset taken off."""
    if log.began is None:
        return f"{timedelta(seconds=round(seconds))} into the log"
    return f"{datetime.fromtimestamp(log.began + seconds, zone or UTC):%Y-%m-%d %H:%M:%S}"


def print_summary(log: CallLog, demand: Demand, cell: Cell, zone: tzinfo | None) -> None:
    findings, span, say = log.findings, float(log.calls.starts[-1]), report.console.print
    start = "" if log.began is None else f" from {when(log, 0, zone)}"
    say(f"Read {len(log.calls):,} attempts as {' and '.join(findings.layouts)}.")
    say(f"They span {timedelta(seconds=round(span))}{start}.")
    say(f"Peak occupancy: {demand.peak:,} units. The replay has --capacity {cell.capacity}.")
    carried, rows = demand.carried, []
    for index, each in enumerate(cell.classes):
        durations, ceiling = carried.durations[carried.classes == index], demand.ceilings.get(index)
        rows.append(
            {
                "class": each.name,
                "weight": each.weight,
                "carried": len(durations),
                "mean_seconds": float(np.mean(durations)) if len(durations) else None,
                "refused": int(demand.refused[index]),
                "estimated_missing": ceiling.missing if ceiling else 0,
            }
        )
    report.print_table("Calls", rows)
    for reason, count in findings.left_out.items():
        place = findings.first_left_out.get(reason)
        say(f"Rows left out, {reason}: {count:,}" + (f" (the first: {place})." if place else "."))
    if demand.failed:
        say(f"Rows left out, failed or of no duration while the cell had room: {demand.failed:,}.")
    if demand.refused.any():
        say("Refused attempts were given durations drawn from their class's carried calls.")
    for index, ceiling in demand.ceilings.items():
        say(
            f"Occupancy is pinned: {cell.classes[index].name} calls stop at {ceiling.busy:,} units."
            f" An estimated {ceiling.missing:,} were refused and not logged, and are added."
            " --as-logged leaves them out."
        )
    for note in findings.notes:
        say(note)
    if findings.undated:
        say(f"{findings.undated}. Only the gaps between starts are used.")
