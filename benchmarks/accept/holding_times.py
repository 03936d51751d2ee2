"""`fitted` from a cold start, on cells whose classes hold their units for unlike times."""

from collections.abc import Iterator

import numpy as np

from benchmarks.targets import Figure
from guardband_client import Client
from simulator_client.admission.cell import CallClass, Cell
from simulator_client.admission.fixed import best_in_hindsight, play_fixed
from simulator_client.admission.lockstep import Reporting, Trial, play
from simulator_client.admission.traffic import Calls, Traffic

_CALLS, _RUNS, _DRAWN, _SEED = 20_000, 4, 20, 12
_BOUNDS = {Reporting.EVERY_CALL: 1.15, Reporting.BY_CLASS: 1.06, Reporting.COUNTED: 1.06}
_NOISE = 1.03  # of these runs' cost, where the best policy is complete sharing

# The capacity, and each class's calls a minute, weight, minutes held and units.
_NAMED: list[tuple[int, list[tuple[float, float, float, int]]]] = [
    (30, [(30, 1, 0.5, 1), (1.5, 4, 10, 1)]),
    (30, [(1.5, 1, 10, 1), (30, 2, 0.5, 1)]),
    (24, [(4, 1, 3, 1), (9, 5, 1, 1)]),
    (48, [(10, 1, 2, 1), (0.5, 12, 12, 4)]),
    (30, [(12, 1, 0.5, 1), (5, 3, 3, 1), (0.35, 10, 30, 1)]),
]


def drawn_cell(rng: np.random.Generator) -> Cell:
    """10 to 100 units, two to four classes, and a load of 0.8 to 1.35 times the capacity."""
    capacity, count = int(10 * 10 ** rng.random()), int(rng.integers(2, 5))
    sizes = [1] if rng.random() < 0.5 else [1, 1, 2, 4]
    loads = rng.dirichlet(np.full(count, 2)) * capacity * rng.uniform(0.8, 1.35)
    classes = []
    for name, load in zip("abcd", loads.tolist(), strict=False):
        minutes, units = 0.5 * 60 ** rng.random(), min(int(rng.choice(sizes)), capacity // 6)
        classes.append(CallClass(name, load / minutes / units, 20 ** rng.random(), minutes, units))
    return Cell(capacity, tuple(classes))


def _runs(cell: Cell) -> list[Calls]:
    hours = 1.1 * _CALLS / (60 * sum(each.rate for each in cell.classes))
    return [Traffic().calls(cell, hours, _SEED, run).first(_CALLS) for run in range(_RUNS)]


def figures(client: Client) -> Iterator[Figure]:
    cells = [
        Cell(capacity, tuple(CallClass("abc"[index], *each) for index, each in enumerate(classes)))
        for capacity, classes in _NAMED
    ]
    rng = np.random.default_rng(_SEED)
    cells += [drawn_cell(rng) for _ in range(_DRAWN)]
    runs = {cell: _runs(cell) for cell in cells}
    best = {cell: best_in_hindsight(cell, runs[cell]) for cell in cells}
    sharing = {cell: play_fixed(cell, runs[cell], cell.complete_sharing) for cell in cells}
    trials = [Trial(cell, runs[cell], "fitted", way) for way in _BOUNDS for cell in cells]
    outcomes = iter(play(client, trials))
    for way, bound in _BOUNDS.items():
        played = [next(outcomes) for _ in cells]
        ratios = np.array([each.over(best[each.cell])[0] for each in played])
        named, drawn = np.split(ratios, [len(_NAMED)])
        yield Figure(
            f"{way}: the worst named cell, over the best fixed", named.max(), at_most=bound
        )
        yield Figure(f"{way}: the mean drawn cell", drawn.mean(), at_most=bound)
        yield Figure(f"{way}: the worst drawn cell", drawn.max(), at_most=bound)
        yield Figure(f"{way}: cells over {bound}", (ratios > bound).sum(), at_most=0)
        worst = max(each.over(sharing[each.cell])[0] for each in played)
        yield Figure(f"{way}: the worst cell, over complete sharing", worst, at_most=_NOISE)
