"""The cell learners' cost over a fixed policy's on the same calls.

A decision is a request: a new call where only those are reported, and otherwise any call.
"""

import time
from collections.abc import Iterator, Sequence
from statistics import median

from benchmarks.targets import Figure
from guardband_client import Client
from simulator_client.admission.cell import CallClass, Cell, GuardedCell, paper_cell
from simulator_client.admission.fixed import best_in_hindsight, play_fixed
from simulator_client.admission.lockstep import Controller, Reporting, Trial, play, temporary_cell
from simulator_client.admission.outcome import Outcome
from simulator_client.admission.traffic import Arrivals, Calls, Holding, Load, Traffic
from simulator_client.report import mean_and_margin

_BOTH_WAYS = (Reporting.EVERY_CALL, Reporting.FEEDBACK)
_POISSON = Traffic()
_SEED = 1


def _runs(
    cell: Cell, decisions: int, runs: int, reporting: Reporting, traffic: Traffic = _POISSON
) -> list[Calls]:
    calls = [traffic.until_new_calls(cell, decisions, _SEED, run) for run in range(runs)]
    return [each.first(decisions) for each in calls] if reporting.has_handoffs else calls


def _figure(name: str, outcome: Outcome, baseline: Outcome, at_most: float | None) -> Figure:
    ratio, margin = outcome.over(baseline)
    return Figure(name, ratio, at_most=at_most, margin=margin)


def _over_optimal(
    client: Client,
    label: str,
    cell: GuardedCell,
    size: tuple[int, int],
    targets: Sequence[tuple[str, Reporting, float | None]],
) -> Iterator[Figure]:
    """`size` is the decisions in a run, and the runs."""
    trials = [Trial(cell, _runs(cell, *size, way), algorithm, way) for algorithm, way, _ in targets]
    for (algorithm, way, target), outcome in zip(targets, play(client, trials), strict=True):
        optimal = play_fixed(cell, outcome.runs, cell.optimal_thresholds)
        name = f"{algorithm}, {label}, {way}, first {size[0]:,}"
        yield _figure(name, outcome, optimal, target)


def first_hours(client: Client) -> Iterator[Figure]:
    for label, cell, target in [
        ("paper's cell", paper_cell(), 1.05),
        ("6 handoffs a minute", paper_cell(handoff=6), 1.05),
        ("100 channels", paper_cell(100, 30, 18), 1.07),
    ]:
        targets = [("fitted", way, target) for way in _BOTH_WAYS]
        yield from _over_optimal(client, label, cell, (2_000, 50), targets)
    paper_way = [("imaq", Reporting.FEEDBACK, None)]
    yield from _over_optimal(client, "paper's cell", paper_cell(), (2_000, 20), paper_way)


def steady(client: Client) -> Iterator[Figure]:
    targets = [
        *(("fitted", way, 1.02) for way in _BOTH_WAYS),
        ("fitted", Reporting.NEW_ONLY, 1.05),
        ("imaq", Reporting.FEEDBACK, 1.25),
    ]
    yield from _over_optimal(client, "paper's cell", paper_cell(), (20_000, 10), targets)


def shifting(client: Client) -> Iterator[Figure]:
    cell = paper_cell()
    runs = [Traffic(Load.SHIFTING).calls(cell, 16, _SEED, run) for run in range(30)]
    outcomes = play(client, [Trial(cell, runs, "fitted", way) for way in _BOTH_WAYS])
    best = best_in_hindsight(cell, runs)
    for way, outcome, target in zip(_BOTH_WAYS, outcomes, (0.88, 0.95), strict=True):
        yield _figure(f"fitted, shifting load, {way}, over the best fixed", outcome, best, target)


def _not_poisson(client: Client, label: str, traffic: Traffic) -> Iterator[Figure]:
    cell = paper_cell()
    runs = {way: _runs(cell, 20_000, 5, way, traffic) for way in _BOTH_WAYS}
    trials = [Trial(cell, runs[way], each, way) for way in runs for each in ("fitted", "imaq")]
    outcomes = play(client, trials)
    for way, fitted, imaq in zip(runs, outcomes[::2], outcomes[1::2], strict=True):
        best = best_in_hindsight(cell, runs[way])
        yield _figure(f"fitted, {label}, {way}, over the best fixed", fitted, best, 1.08)
        yield _figure(f"fitted, {label}, {way}, over imaq", fitted, imaq, 1)


def lognormal(client: Client) -> Iterator[Figure]:
    yield from _not_poisson(client, "lognormal holding", Traffic(holding=Holding.LOGNORMAL))


def bursty(client: Client) -> Iterator[Figure]:
    yield from _not_poisson(client, "bursty arrivals", Traffic(arrivals=Arrivals.BURSTY))


def surging(client: Client) -> Iterator[Figure]:
    yield from _not_poisson(client, "surging arrivals", Traffic(arrivals=Arrivals.SURGING))


def three_classes(client: Client) -> Iterator[Figure]:
    voice, handoff = CallClass("voice", 8), CallClass("handoff", 1.5, weight=10, units=2)
    video = CallClass("video", 1.2, weight=6, units=4)
    alike = Cell(40, (voice, handoff, video))
    unlike = Cell(40, (voice, handoff._replace(holding=1), video._replace(holding=4)))
    cases = {
        "one holding time": (alike, Reporting.EVERY_CALL),
        "three holding times": (unlike, Reporting.EVERY_CALL),
        "three holding times, by class": (unlike, Reporting.BY_CLASS),
    }
    trials = [
        Trial(cell, _runs(cell, 20_000, 6, way), "fitted", way) for cell, way in cases.values()
    ]
    for label, outcome in zip(cases, play(client, trials), strict=True):
        best = best_in_hindsight(outcome.cell, outcome.runs)
        yield _figure(f"fitted, three sizes, {label}, over the best fixed", outcome, best, 1.05)


def capped(client: Client) -> Iterator[Figure]:
    cell = paper_cell(max_blocking=0.01)
    trials = [Trial(cell, _runs(cell, 20_000, 10, way), "fitted", way) for way in _BOTH_WAYS]
    for way, outcome in zip(_BOTH_WAYS, play(client, trials), strict=True):
        dropped, margin = mean_and_margin(outcome.blocking[:, 1])
        yield Figure(f"1% cap, {way}: handoffs dropped", dropped, at_most=0.01, margin=margin)
        yield Figure(f"1% cap, {way}: in the worst run", outcome.blocking[:, 1].max(), at_most=0.01)
        optimal = play_fixed(cell, outcome.runs, cell.optimal_thresholds)
        yield _figure(f"1% cap, {way}: over the uncapped optimum", outcome, optimal, 1.07)


def _seconds_a_batch(client: Client, capacity: int) -> float:
    """In batches of 1,000 calls to one cell, where the learner's share of the time is largest."""
    cell = paper_cell(capacity, 0.3 * capacity, 0.18 * capacity)
    [calls] = _runs(cell, 60_000, 1, Reporting.EVERY_CALL)
    with temporary_cell(client, cell.config("fitted", _SEED)) as cell_id:
        controller, requests = Controller(cell_id, cell, calls, Reporting.EVERY_CALL), []
        while request := controller.request():
            requests.append(request)
            controller.hear({"decision_id": "", "admit": request["busy"] < capacity})
        seconds = []
        for start in range(0, len(requests), 1_000):
            started = time.perf_counter()
            client.admit_batch(requests[start : start + 1_000])
            seconds.append(time.perf_counter() - started)
    return median(seconds)


def large_cells(client: Client) -> Iterator[Figure]:
    small = _seconds_a_batch(client, 20)
    for capacity, target in [(1_000, 2), (10_000, None)]:
        ratio = _seconds_a_batch(client, capacity) / small
        yield Figure(f"a decision's time on {capacity:,} units, over 20", ratio, at_most=target)


def figures(client: Client) -> Iterator[Figure]:
    for part in (
        *(first_hours, steady, shifting, lognormal, bursty, surging),
        *(three_classes, capped, large_cells),
    ):
        yield from part(client)
