"""The calls that were offered, from a log that lacks the refused ones or their durations."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from simulator_client.admission.cell import Cell
from simulator_client.admission.records.call_log import CallLog
from simulator_client.admission.traffic import Calls
from simulator_client.arrays import Floats, Integers, Mask
from simulator_client.reading.table import BadFile

_RATE_CALLS = 50  # a rate is taken over so many of a class's calls: within 15%, and local in time
# Arrivals expected above a ceiling, halved, less those seen. By chance it comes to this in
# fewer than one log of 500.
_EVIDENCE = 4
_LEAST_VARIATION = 0.5  # of the gaps, which is 1 for random calls: a dialler's can't be filled in
_MOST_MISSING = 10  # for each call carried


class Ceiling(NamedTuple):
    """A class's calls stop where `busy` units are in use."""

    busy: int
    missing: int


@dataclass(frozen=True)
class Demand:
    calls: Calls
    carried: Calls
    refused: Integers  # by class, in the log
    ceilings: dict[int, Ceiling]  # by class
    failed: int  # attempts left out: they held nothing, and the cell had room
    peak: int


class _Occupancy(NamedTuple):
    """From each of `times` on, `busy` units are in use."""

    times: Floats
    busy: Integers
    found: Integers  # by each call

    def at(self, times: Floats) -> Integers:
        return self.busy[self.times.searchsorted(times, "right") - 1]


def _occupancy(calls: Calls, units: Integers) -> _Occupancy:
    held = units[calls.classes]
    times = np.concatenate([[-1], calls.starts + calls.durations, calls.starts])
    order = times.argsort(kind="stable")
    busy = np.concatenate([[0], -held, held])[order].cumsum()
    return _Occupancy(times[order], busy, busy[order > len(calls)] - held)


def _subset(calls: Calls, chosen: Mask) -> Calls:
    return Calls(calls.starts[chosen], calls.classes[chosen], calls.durations[chosen])


def demand(log: CallLog, cell: Cell, seed: int, as_logged: bool = False) -> Demand:
    """With `as_logged`, no calls are added."""
    rng, logged = np.random.default_rng(seed), log.calls
    carried = _subset(logged, ~log.refused & ~log.failed)
    if not len(carried):
        raise BadFile("--calls: no call was carried, so nothing says how long calls last")
    units = np.array([each.units for each in cell.classes])
    occupancy = _occupancy(carried, units)
    pinned = {} if as_logged else _ceilings(occupancy, carried, units)
    parts, refusals, ceilings, failed = [carried], [], {}, 0
    for index in range(len(units)):
        own, attempted = carried.classes == index, logged.classes == index
        failures = logged.starts[attempted & log.failed]
        found = occupancy.at(failures)
        for_room = found >= _refusing_from(found, occupancy.found[own])
        starts = np.append(logged.starts[attempted & log.refused], failures[for_room])
        refusals.append(len(starts))
        failed += int((~for_room).sum())
        if index in pinned:
            missing = _missing(occupancy, carried.starts[own], pinned[index], rng)
            if len(missing) > 2 * len(starts):  # or else the log has its refusals
                missing = rng.permutation(missing)[len(starts) :]
                ceilings[index] = Ceiling(pinned[index], len(missing))
                starts = np.append(starts, missing)
        like = carried.durations[own] if own.any() else carried.durations
        parts.append(Calls(starts, np.full(len(starts), index), rng.choice(like, len(starts))))
    calls = Calls.in_order(
        np.concatenate([each.starts for each in parts]),
        np.concatenate([each.classes for each in parts]),
        np.concatenate([each.durations for each in parts]),
    )
    return Demand(calls, carried, np.array(refusals), ceilings, failed, int(occupancy.busy.max()))


def _highest_tail(scores: Floats) -> tuple[int, float]:
    """The `busy` from which on the scores have the largest sum, and that sum."""
    sums = np.append(0, scores[::-1].cumsum())
    return len(scores) - int(sums.argmax()), float(sums.max())


def _refusing_from(failed: Integers, carried: Integers) -> int:
    """Given the `busy` that attempts found, the one from which on most of them failed."""
    levels = max(failed.max(initial=0), carried.max(initial=0)) + 1
    surplus = np.bincount(failed, minlength=levels) - np.bincount(carried, minlength=levels)
    return max(_highest_tail(surplus.astype(float))[0], 1)


def _expected(occupancy: _Occupancy, starts: Floats, ceiling: float) -> Floats:
    """Arrivals in each span of the occupancy, at the rate seen nearby while below the ceiling."""
    spans = np.diff(occupancy.times)
    open_until = np.append(0, (spans * (occupancy.busy[:-1] < ceiling)).cumsum())
    marks = np.linspace(0, len(starts) - 1, len(starts) // _RATE_CALLS + 2).astype(int)
    edges = starts[marks]
    open_time = np.diff(np.interp(edges, occupancy.times, open_until))
    # One call fewer, since a count over the time that it took is biased upward.
    rates = (np.diff(marks) - 1) / np.maximum(open_time, np.diff(edges) / _MOST_MISSING + 1e-9)
    rates = np.concatenate([[0], rates, [0]])
    expected: Floats = rates[edges.searchsorted(occupancy.times[:-1], "right")] * spans
    return expected


def _ceilings(occupancy: _Occupancy, carried: Calls, units: Integers) -> dict[int, int]:
    """By class, the `busy` from which on under half of the calls to be expected are in the log."""
    peak, ceilings, random = int(occupancy.busy.max()), {}, []
    for index in range(len(units)):
        starts = carried.starts[own := carried.classes == index]
        if len(gaps := np.diff(starts)) > 1 and gaps.std() > _LEAST_VARIATION * gaps.mean():
            random.append(index)
            expected = np.bincount(occupancy.busy[:-1], _expected(occupancy, starts, np.inf))
            seen = np.bincount(occupancy.found[own], minlength=len(expected))
            busy, evidence = _highest_tail(expected / 2 - seen)
            if evidence >= _EVIDENCE and busy > 0:
                ceilings[index] = busy
    # A cell that is full to one class is so to all, though a rare one has too few calls to show it.
    if any(busy + units[index] > peak for index, busy in ceilings.items()):
        return {index: max(peak - int(units[index]) + 1, 1) for index in random} | ceilings
    return ceilings


def _missing(
    occupancy: _Occupancy, starts: Floats, ceiling: int, rng: np.random.Generator
) -> Floats:
    """Poisson arrivals for the time at the ceiling."""
    closed = occupancy.busy[:-1] >= ceiling
    spans = np.flatnonzero(closed).repeat(
        rng.poisson(_expected(occupancy, starts, ceiling)[closed])
    )
    return rng.uniform(occupancy.times[spans], occupancy.times[spans + 1])
