"""The cell learners' cost over a fixed policy's on the same calls.

A decision is a request: a new call where only those are reported, and otherwise any call.
"""

import time
from collections.abc import Callable, Iterator
from statistics import median
from typing import NamedTuple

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
_LONG = 20_000, 10  # decisions in a run, and runs


def _runs(
    cell: Cell, decisions: int, runs: int, reporting: Reporting, traffic: Traffic = _POISSON
) -> list[Calls]:
    calls = [traffic.until_new_calls(cell, decisions, _SEED, run) for run in range(runs)]
    return [each.first(decisions) for each in calls] if reporting.has_handoffs else calls


def _optimal(outcome: Outcome) -> Outcome:
    assert isinstance(outcome.cell, GuardedCell)
    return play_fixed(outcome.cell, outcome.runs, outcome.cell.optimal_thresholds)


def _best_fixed(outcome: Outcome) -> Outcome:
    return best_in_hindsight(outcome.cell, outcome.runs)


class _Check(NamedTuple):
    name: str
    trial: Trial
    baseline: Callable[[Outcome], Outcome]
    at_most: float


def _steady_checks() -> Iterator[_Check]:
    paper, every_call, feedback = paper_cell(), *_BOTH_WAYS
    for label, cell, algorithm, ways, size, at_most in [
        ("paper's cell", paper, "fitted", _BOTH_WAYS, (2_000, 50), 1.03),
        ("6 handoffs a minute", paper_cell(handoff=6), "fitted", _BOTH_WAYS, (2_000, 50), 1.03),
        ("100 channels", paper_cell(100, 30, 18), "fitted", _BOTH_WAYS, (2_000, 50), 1.03),
        ("paper's cell", paper, "fitted", (every_call, feedback, Reporting.NEW_ONLY), _LONG, 1.02),
        ("1% cap", paper_cell(max_blocking=0.01), "fitted", _BOTH_WAYS, _LONG, 1.07),
        ("paper's cell", paper, "imaq", (feedback,), (2_000, 20), 1.5),
        ("paper's cell", paper, "imaq", (feedback,), _LONG, 1.25),
    ]:
        for way in ways:
            trial = Trial(cell, _runs(cell, *size, way), algorithm, way)
            yield _Check(
                f"{algorithm}, {label}, {way}, first {size[0]:,}", trial, _optimal, at_most
            )


def _unsteady_checks() -> Iterator[_Check]:
    cell = paper_cell()
    shifting = [Traffic(Load.SHIFTING).calls(cell, 16, _SEED, run) for run in range(30)]
    for way, at_most in zip(_BOTH_WAYS, (0.88, 0.91), strict=True):
        trial = Trial(cell, shifting, "fitted", way)
        yield _Check(f"fitted, shifting load, {way}", trial, _best_fixed, at_most)
        for label, traffic in [
            ("lognormal holding", Traffic(holding=Holding.LOGNORMAL)),
            ("bursty arrivals", Traffic(arrivals=Arrivals.BURSTY)),
            ("surging arrivals", Traffic(arrivals=Arrivals.SURGING)),
        ]:
            trial = Trial(cell, _runs(cell, 20_000, 5, way, traffic), "fitted", way)
            yield _Check(f"fitted, {label}, {way}", trial, _best_fixed, 1.04)


def _three_class_checks() -> Iterator[_Check]:
    voice, handoff = CallClass("voice", 8), CallClass("handoff", 1.5, weight=10, units=2)
    video = CallClass("video", 1.2, weight=6, units=4)
    alike = Cell(40, (voice, handoff, video))
    unlike = Cell(40, (voice, handoff._replace(holding=1), video._replace(holding=4)))
    for label, cell, way in [
        ("one holding time", alike, Reporting.EVERY_CALL),
        ("three holding times", unlike, Reporting.EVERY_CALL),
        ("three holding times", unlike, Reporting.BY_CLASS),
    ]:
        trial = Trial(cell, _runs(cell, 20_000, 6, way), "fitted", way)
        yield _Check(f"fitted, three sizes, {label}, {way}", trial, _best_fixed, 1.05)


def costs(client: Client) -> Iterator[Figure]:
    """All in one lockstep, since a step costs far more than a call in it."""
    checks = [*_steady_checks(), *_unsteady_checks(), *_three_class_checks()]
    for check, outcome in zip(checks, play(client, [each.trial for each in checks]), strict=True):
        ratio, margin = outcome.over(check.baseline(outcome))
        yield Figure(check.name, ratio, at_most=check.at_most, margin=margin)
        if cap := outcome.cell.classes[1].max_blocking:
            dropped, margin = mean_and_margin(outcome.blocking[:, 1])
            yield Figure("  handoffs dropped", dropped, at_most=cap, margin=margin)
            yield Figure("  in the worst run", outcome.blocking[:, 1].max(), at_most=cap)


def _seconds_a_batch(client: Client, capacity: int) -> float:
    """In batches of 1,000 calls to one cell, where the learner's share of the time is largest."""
    cell = paper_cell(capacity, 0.3 * capacity, 0.18 * capacity)
    [calls] = _runs(cell, 40_000, 1, Reporting.EVERY_CALL)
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
    for capacity in (1_000, 10_000):
        ratio = _seconds_a_batch(client, capacity) / small
        yield Figure(f"a decision's time on {capacity:,} units, over 20", ratio, at_most=2)


def figures(client: Client) -> Iterator[Figure]:
    yield from costs(client)
    yield from large_cells(client)
