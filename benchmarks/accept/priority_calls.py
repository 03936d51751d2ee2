"""`fitted` with rare calls of great weight, and after a controller's count has gone wrong."""

from collections.abc import Iterator

import numpy as np

from benchmarks.targets import Figure
from guardband_client import Client, Json
from simulator_client.admission.cell import CallClass, Cell, Occupancy, paper_cell
from simulator_client.admission.fixed import best_in_hindsight
from simulator_client.admission.lockstep import Reporting, Trial, play, temporary_cell
from simulator_client.admission.outcome import Outcome
from simulator_client.admission.traffic import Calls, Traffic

_SEED = 1
_CALLERS, _INCIDENT_SECONDS, _CAP = 4, 20, 0.001
_HOUR = 3_600.0
_FAULT_STARTS, _FAULT_ENDS = 3 * _HOUR, 5 * _HOUR


def trunk(share: float = 0.005, cap: float | None = None) -> Cell:
    emergency = CallClass("handoff", 9 * share, 1_000, holding=3, max_blocking=cap)
    return Cell(30, (CallClass("new", 9, holding=3), emergency))


def long_and_short() -> Cell:
    """Where only new calls are reported, the service hears of one call in seven."""
    return Cell(30, (CallClass("new", 2, holding=6), CallClass("handoff", 12, 5, holding=1)))


def _joined(*parts: Calls) -> Calls:
    columns = zip(*((each.starts, each.classes, each.durations) for each in parts), strict=True)
    return Calls.in_order(*map(np.concatenate, columns))


def in_clusters(run: int) -> Calls:
    """Three days, in which each incident has four callers."""
    calls = Traffic().calls(trunk(0.005 / _CALLERS), 72, _SEED, run)
    rng, others = np.random.default_rng(run), calls.starts[calls.classes == 1].repeat(_CALLERS - 1)
    starts = others + rng.uniform(0, _INCIDENT_SECONDS, len(others))
    return _joined(
        calls, Calls(starts, np.ones(len(others), int), rng.exponential(180, len(others)))
    )


def with_leak(cell: Cell, run: int) -> Calls:
    """No call is seen to end until the count is corrected, so it sticks at the capacity."""
    calls = Traffic().calls(cell, 7, _SEED, run)
    ends = calls.starts + calls.durations
    ends[(ends > _FAULT_STARTS) & (calls.starts < _FAULT_ENDS)] = _FAULT_ENDS
    return Calls(calls.starts, calls.classes, ends - calls.starts)


def with_surge(cell: Cell, run: int) -> Calls:
    """For half an hour, the protected class alone offers twice the capacity."""
    new, protected = cell.classes
    surge = Cell(
        cell.capacity, (new, protected._replace(rate=2 * cell.capacity / protected.holding))
    )
    extra = Traffic().calls(surge, 0.5, _SEED + 1, run)
    extra = Calls(extra.starts + _FAULT_ENDS - _HOUR / 2, extra.classes, extra.durations)
    return _joined(Traffic().calls(cell, 7, _SEED, run), extra)


def refused_below_half(outcome: Outcome) -> Iterator[int]:
    """In each run, after the fault."""
    for calls, refusals in zip(outcome.runs, outcome.refused, strict=True):
        occupancy, count = Occupancy(outcome.cell), 0
        for (start, call_class, duration), refused in zip(calls, refusals.tolist(), strict=True):
            occupancy.release_until(start)
            count += refused and start > _FAULT_ENDS and 2 * occupancy.busy < outcome.cell.capacity
            if not refused:
                occupancy.hold(call_class, start + duration)
        yield count


def racing_calls(cell: Cell, run: int) -> tuple[list[Json], list[Json]]:
    """A burst that eight workers report out of order, then 200 calls to a lightly loaded cell."""
    rng = np.random.default_rng(run)
    burst = np.clip(np.arange(60) - rng.integers(8, size=60), 0, cell.capacity + 5).tolist()
    starts = np.r_[rng.exponential(0.002, 60), 30, rng.exponential(5, 199)].cumsum().tolist()
    busy = burst + rng.poisson(run % 3, 200).tolist()
    calls = [{"busy": units, "at": at} for units, at in zip(busy, starts, strict=True)]
    return calls[:60], calls[60:]


def _after_racing(client: Client, cell: Cell, run: int) -> int:
    burst, later = racing_calls(cell, run)
    with temporary_cell(client, cell.config("fitted", _SEED)) as cell_id:
        answers = client.admit_batch([call | {"cell_id": cell_id} for call in burst + later])
    return sum(not each["admit"] for each in answers[len(burst) :])


def figures(client: Client) -> Iterator[Figure]:
    cells = paper_cell(), trunk(), long_and_short()
    clusters = [in_clusters(run) for run in range(6)]
    first_hours = [Traffic().calls(trunk(), 1, _SEED, run) for run in range(400)]
    rare = {
        "the first hour": Trial(trunk(), first_hours, "fitted", Reporting.EVERY_CALL),
        "three days of clusters": Trial(trunk(), clusters, "fitted", Reporting.EVERY_CALL),
        "the same, capped": Trial(trunk(cap=_CAP), clusters, "fitted", Reporting.EVERY_CALL),
    }
    faults = [
        (name, Trial(cell, [fault(cell, run) for run in range(3)], "fitted", way))
        for name, fault in [("leak", with_leak), ("surge", with_surge)]
        for way in Reporting
        for cell in cells
    ]
    outcomes = iter(play(client, [*rare.values(), *(trial for _, trial in faults)]))
    for name, outcome in zip(rare, outcomes, strict=False):
        ratio, margin = outcome.over(best_in_hindsight(outcome.cell, outcome.runs))
        yield Figure(
            f"weight 1,000, {name}, over the best fixed", ratio, at_most=1.25, margin=margin
        )
    yield Figure("  its calls refused", outcome.blocking[:, 1].mean(), at_most=_CAP)
    for name, trial in faults[:: len(cells)]:
        worst = max(max(refused_below_half(next(outcomes))) for _ in cells)
        yield Figure(
            f"refused below half full after a {name}, {trial.reporting}", worst, at_most=20
        )
    refused = sum(_after_racing(client, cell, run) for cell in cells for run in range(12))
    yield Figure("refused on a lightly loaded cell after a racing burst", refused, at_most=0)
