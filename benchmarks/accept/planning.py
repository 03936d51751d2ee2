"""A cell's plan and its estimated saving, after 20,000 calls, against simulation of the truth."""

from collections.abc import Callable, Iterator
from functools import cache

import numpy as np

from app.admission.exact import guards
from app.admission.planning.plan import Planner
from app.admission.traffic.estimator import Traffic as Rates
from benchmarks.targets import Figure
from guardband_client import Client, Json
from simulator_client.admission.cell import CallClass, Cell, paper_cell
from simulator_client.admission.fixed import play_fixed
from simulator_client.admission.lockstep import Controller, Reporting, Trial, temporary_cell
from simulator_client.admission.outcome import Outcome
from simulator_client.admission.replay import checked_config, replay, send
from simulator_client.admission.traffic import Calls, Load, Traffic

_CALLS = 20_000
_SEEDS = range(1, 5)
_SIMULATED_CALLS = 100_000


def _cell(capacity: int, *classes: tuple[float, float, float, int, float | None]) -> Cell:
    """Each class's calls a minute, weight, minutes held, units and cap."""
    names = ("new", "handoff", "video")
    return Cell(
        capacity, tuple(CallClass(n, *each) for n, each in zip(names, classes, strict=False))
    )


_CELLS = {
    "paper's cell": _cell(20, (5, 1, 2, 1, 0.1), (3, 10, 2, 1, 0.01)),
    "long calls and short": _cell(30, (2, 1, 8, 1, 0.15), (16, 8, 0.75, 1, 0.01)),
    "wide calls and narrow": _cell(40, (1.5, 1, 3, 4, 0.2), (16, 5, 1, 1, 0.01)),
    "three sizes": _cell(60, (3, 1, 3, 3, 0.2), (15, 8, 1, 1, 0.01), (0.8, 30, 4, 5, 0.05)),
}


def _calls(cell: Cell, count: int, seed: int, load: Load = Load.STEADY) -> Calls:
    return Traffic(load).calls(cell, count / sum(60 * each.rate for each in cell.classes), seed)


def _uncapped(cell: Cell) -> Cell:
    return Cell(cell.capacity, tuple(each._replace(max_blocking=None) for each in cell.classes))


def _served(
    client: Client, trial: Trial, seed: int, *route: str, **params: int
) -> tuple[Outcome, Json]:
    """What the service did with the calls, and then the answer of one of the cell's routes."""
    config = trial.cell.config(trial.algorithm, seed) | {"params": params}
    with temporary_cell(client, config) as cell_id:
        controller = Controller(cell_id, trial.cell, trial.runs[0], trial.reporting)
        send(client, config, controller)
        refused = [np.frombuffer(controller.refused, np.bool_)]
        return Outcome(trial.cell, trial.runs, refused, []), client.get("cells", cell_id, *route)


def exact() -> Iterator[Figure]:
    erlang, guard = 0.0, 0.0
    for capacity in (5, 20, 100, 1_000):
        new, handoff = 0.55 * capacity, 0.35 * capacity
        alone = checked_config(Cell(capacity, (CallClass("new"),)), "fitted")
        for row in Planner(alone, Rates((new + handoff,), (1,))).plan()["rows"]:
            true = guards(row["capacity"], new + handoff, 0, (1, 1))[-1].new_blocking
            both = row["blocking"]["new"], row["sharing_blocking"]["new"]
            erlang = max(erlang, *(abs(each / true - 1) for each in both))
        pair = checked_config(paper_cell(capacity), "fitted")
        for row in Planner(pair, Rates((new, handoff), (1, 1))).plan()["rows"]:
            formula = guards(row["capacity"], new, handoff, (1, 10))[row["thresholds"]["new"]]
            shares = zip(row["blocking"].values(), formula[1:3], strict=True)
            guard = max(guard, *(abs(each / true - 1) for each, true in shares))
    yield Figure("one class, against Erlang B: the largest error", erlang, at_most=0.01)
    yield Figure("two, against the guard formula: the largest error", guard, at_most=0.01)


def _least_by_simulation(cell: Cell, guess: int, play: Callable[[Cell], Outcome]) -> int:
    caps = [each.max_blocking for each in cell.classes]

    @cache
    def meets_caps(capacity: int) -> bool:
        return bool((play(Cell(capacity, cell.classes)).blocking[0] <= caps).all())

    while not meets_caps(guess):
        guess += 1
    while meets_caps(guess - 1):
        guess -= 1
    return guess


def _least_capacity(client: Client, label: str, cell: Cell) -> Iterator[Figure]:
    trials = [
        (Trial(cell, [_calls(cell, _CALLS, seed)], "fitted", way), seed)
        for way in (Reporting.EVERY_CALL, Reporting.BY_CLASS)
        for seed in _SEEDS
    ]
    planned = [_served(client, *each, "planning")[1]["least_capacity"] for each in trials]
    longer = _calls(cell, 10 * _SIMULATED_CALLS, seed=0)
    later = [longer.first(_SIMULATED_CALLS)]
    players: dict[str, Callable[[Cell], Outcome]] = {
        "policy": lambda each: replay(Trial(each, later, "fitted", Reporting.BY_CLASS), seed=0),
        "complete_sharing": lambda each: play_fixed(each, [longer], each.complete_sharing),
    }
    for policy, play in players.items():
        least = np.array([each[policy] for each in planned])
        true = _least_by_simulation(cell, int(np.median(least)), play)
        name = f"{label}, {policy}: units from the least capacity, {true}, at worst"
        yield Figure(name, abs(least - true).max(), at_most=max(c.units for c in cell.classes))


def least_capacity(client: Client) -> Iterator[Figure]:
    for label, cell in _CELLS.items():
        yield from _least_capacity(client, label, cell)


def saving(client: Client) -> Iterator[Figure]:
    """Half of the runs have a daily swing of load."""
    for label, capped in _CELLS.items():
        cell = _uncapped(capped)
        ways = [each for each in Reporting if each.has_handoffs or len(cell.classes) == 2]
        cases: list[tuple[str, Reporting, Json]] = [
            ("fitted", way, {}) for way in ways if way != Reporting.COUNTED
        ]
        cases.append(("guard", Reporting.EVERY_CALL, {"threshold": int(0.85 * cell.capacity)}))
        if label == "paper's cell":
            cases.append(("imaq", Reporting.FEEDBACK, {}))
        for algorithm, way, params in cases:
            errors = []
            for seed in _SEEDS:
                calls = _calls(cell, _CALLS, seed, Load.DAILY if seed % 2 else Load.STEADY)
                trial = Trial(cell, [calls], algorithm, way)
                outcome, status = _served(client, trial, seed, **params)
                sharing = play_fixed(cell, [calls], cell.complete_sharing)
                errors.append(
                    status["saving"] / len(calls) / (sharing.costs - outcome.costs)[0] - 1
                )
            name = f"{label}, {algorithm}, {way}: error of the saving, at worst"
            yield Figure(name, max(errors, key=abs), at_least=-0.15, at_most=0.15)


def figures(client: Client) -> Iterator[Figure]:
    yield from exact()
    yield from least_capacity(client)
    yield from saving(client)
