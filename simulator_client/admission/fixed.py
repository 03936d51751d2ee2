"""Fixed thresholds, which learn nothing and so are played without the service."""

import itertools
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from app.kernel.jit import Kernel
from simulator_client.admission.cell import Cell
from simulator_client.admission.outcome import Outcome
from simulator_client.admission.traffic import Calls
from simulator_client.arrays import Integers, Mask


def _refuse(classes: Integers, ends: Integers, units: Integers, thresholds: Integers) -> Mask:
    """A call's end is given as the first later call to find it over."""
    refused, freed, busy = np.zeros(len(ends), np.bool_), np.zeros(len(ends) + 1, np.int64), 0
    for call in range(len(ends)):
        busy -= freed[call]
        if busy >= thresholds[classes[call]]:
            refused[call] = True
        else:
            busy += units[classes[call]]
            freed[ends[call]] += units[classes[call]]
    return refused


_REFUSE = Kernel(_refuse, *["i8[::1]"] * 4)


def _player(cell: Cell, runs: Sequence[Calls]) -> Callable[[Sequence[int]], Outcome]:
    units = np.array([each.units for each in cell.classes])
    ends = [
        np.maximum(each.starts.searchsorted(each.starts + each.durations), np.arange(len(each)) + 1)
        for each in runs
    ]

    def play(thresholds: Sequence[int]) -> Outcome:
        refused = [
            _REFUSE(calls.classes, each, units, np.array(thresholds))
            for calls, each in zip(runs, ends, strict=True)
        ]
        return Outcome(cell, runs, refused, [thresholds] * len(runs))

    return play


def play_fixed(cell: Cell, runs: Sequence[Calls], thresholds: Sequence[int]) -> Outcome:
    return _player(cell, runs)(thresholds)


def best_in_hindsight(cell: Cell, runs: Sequence[Calls]) -> Outcome:
    """The one set of thresholds that costs least over all these runs.

    It is a local search from complete sharing, that moves one threshold or two together.
    """
    play = _player(cell, runs)

    @cache
    def cost(thresholds: tuple[int, ...]) -> float:
        return float(play(thresholds).costs.mean())

    best = highest = cell.complete_sharing
    groups = list(itertools.combinations_with_replacement(range(len(best)), 2))
    steps = {1, 2, *(each.units for each in cell.classes)}
    steps |= {4**power for power in range(9) if 4**power < cell.capacity}
    while True:
        before = best
        for step, group, sign in itertools.product(sorted(steps), groups, (-1, 1)):
            while True:
                moved = tuple(
                    min(max(each + sign * step, 0), highest[index]) if index in group else each
                    for index, each in enumerate(best)
                )
                if cost(moved) >= cost(best):
                    break
                best = moved
        if best == before:
            return play(best)
