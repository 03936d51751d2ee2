"""What another policy would have refused, of the same calls: see docs/planning.md.

Phantom cells follow that policy beside the real one. Each is kept as its surplus of calls over the
real cell's, by class. So it stays anchored to the reported `busy`, an error in the rates touches
only the difference, and there is next to no work while the cells agree. Time is in the ticks of
the filter in `traffic.holding`.
"""

import math

import numpy as np

from app.admission.bounds import bounded_threshold, no_room
from app.admission.learner import Call
from app.admission.state import ADVICE, PHANTOMS, SHARING, CellState, traffic_state
from app.admission.traffic.clock import clock_is_trusted
from app.admission.traffic.state import TrafficState
from app.kernel.draws import uniform
from app.kernel.jit import jitable

_MOST_SURPLUS = 32_767  # its field's
_MOST_HANDOFFS = 100  # in one gap, which bounds a call's work
_NEGLIGIBLE = 1e-3


@jitable
def move_phantoms(cell: CellState, call: Call, admitted: bool) -> None:
    """After a decision, and before it is counted."""
    for policy in range(ADVICE + 1 if cell.tally.in_shadow else SHARING + 1):
        differs = False
        for each in cell.classes:
            for phantom in range(PHANTOMS):
                differs |= each.surplus[policy, phantom] != 0
        if differs:
            _cross_gap(cell, traffic_state(cell), policy, call)
        _offer(cell, policy, call.call_class, call.busy, admitted)
    for index, each in enumerate(cell.classes):
        joins = each.units if admitted and index == call.call_class else 0
        each.left_held = each.held + joins if call.split else 0


@jitable
def _offer(cell: CellState, policy: int, call_class: int, busy: int, admitted: bool) -> None:
    own = cell.classes[call_class]
    closed = no_room(cell, call_class) if policy == SHARING else bounded_threshold(cell, call_class)
    for phantom in range(PHANTOMS):
        found = busy
        for each in cell.classes:
            found += int(each.surplus[policy, phantom]) * each.units
        if (max(found, 0) < closed) != admitted:
            change = -1 if admitted else 1
            surplus = int(own.surplus[policy, phantom]) + change
            own.surplus[policy, phantom] = min(max(surplus, -_MOST_SURPLUS), _MOST_SURPLUS)
            if policy == SHARING:
                own.avoided -= change / PHANTOMS
                cell.tally.saving -= change / PHANTOMS * own.weight
            else:
                cell.tally.shadow_saving += change / PHANTOMS * own.weight


@jitable
def _binomial(cell: CellState, trials: int, chance: float) -> int:
    """By the geometric gaps between successes, so the work is one step for each."""
    if chance <= 0:
        return 0
    successes, position, scale = -1, 0.0, 1 / math.log1p(-min(chance, 1 - 1e-12))
    while position <= trials:
        successes += 1
        position += np.floor(math.log(uniform(cell.tally.phantom_rng)) * scale) + 1
    return max(successes, 0)


@jitable
def _depart(
    cell: CellState, traffic: TrafficState, policy: int, ticks: float, freed: float, split: bool
) -> None:
    """The real cell frees that share of its units. With `split`, each class's own is known.

    A call that only a phantom holds ends at its class's rate. One that only the real cell holds
    ends with its part of what was freed.
    """
    held, leaving = 0.0, 1e-300
    for index, own in enumerate(traffic.classes):
        units = max(own.calls, _NEGLIGIBLE) * cell.classes[index].units
        held += units
        leaving -= units * math.expm1(-math.exp(own.log_speed) * ticks)
    for index, each in enumerate(cell.classes):
        ending = -math.expm1(-math.exp(traffic.classes[index].log_speed) * ticks)
        ended = freed * ending * held / leaving
        if split and each.left_held:
            ended = 1 - each.held / each.left_held
        for phantom in range(PHANTOMS):
            surplus = int(each.surplus[policy, phantom])
            if surplus != 0:
                share = ending if surplus > 0 else min(max(ended, 0.0), 1.0)
                gone = _binomial(cell, abs(surplus), share)
                each.surplus[policy, phantom] -= gone if surplus > 0 else -gone


@jitable
def _draw_handoffs(
    cell: CellState, traffic: TrafficState, call: Call, ticks: float, expected: float
) -> int:
    """How many were carried unreported, given the net fall in `busy`.

    With a of them there were (fall + a·units) / size departures, and both counts are Poisson.
    """
    held, flow, squares = 0.0, 0.0, 0.0
    for index, own in enumerate(traffic.classes):
        units = max(own.calls, _NEGLIGIBLE) * cell.classes[index].units
        held += units
        flow += units * math.exp(own.log_speed)
        squares += units * math.exp(own.log_speed) * cell.classes[index].units
    size, units = squares / flow, int(cell.classes[cell.tally.protected].units)
    fall, busy = cell.tally.left_busy - call.busy, max(cell.tally.left_busy + call.busy, 1) / 2
    departures = flow / held * busy * ticks / size
    count = drawn = max(-(fall // units), 0)
    weight = total = 1.0
    while weight > _NEGLIGIBLE * total and count < _MOST_HANDOFFS:
        middle = (fall + (count + 0.5) * units) / size + 0.5  # for the ratio of two factorials
        count += 1
        weight *= expected / count * (departures / middle) ** (units / size)
        total += weight
        if uniform(cell.tally.phantom_rng) * total < weight:
            drawn = count
    return min(drawn, _MOST_HANDOFFS)


@jitable
def _cross_gap(cell: CellState, traffic: TrafficState, policy: int, call: Call) -> None:
    """From just after the last call to just before this one, by way of any unreported handoffs."""
    tally, estimates, protected = cell.tally, traffic.estimates, max(int(cell.tally.protected), 0)
    ticks, expected = 1.0, float(estimates.unseen)
    if clock_is_trusted(traffic):
        ticks = call.elapsed * estimates.ticks_per_second + 1e-9
        expected *= call.elapsed / max(estimates.call_seconds, 1e-9) if call.timed else 0.0
    unseen = tally.protected >= 0 and expected > _NEGLIGIBLE
    handoffs = _draw_handoffs(cell, traffic, call, ticks, expected) if unseen else 0
    units, closed = int(cell.classes[protected].units), no_room(cell, protected)
    busy, freed = int(tally.left_busy), tally.left_busy - call.busy + handoffs * units
    for to_come in range(handoffs, -1, -1):
        part, gone = 1.0, freed
        if to_come:  # the first of so many uniform moments, by which there was room
            part = 1 - uniform(tally.phantom_rng) ** (1 / to_come)
            gone = max(_binomial(cell, min(freed, 2 * tally.capacity), part), busy + 1 - closed)
        gone = max(min(gone, freed, busy), 0)
        if unseen and busy >= closed and uniform(tally.phantom_rng) < expected * part / (gone + 1):
            _offer(cell, policy, protected, busy, False)  # one came while the cell was still full
        _depart(cell, traffic, policy, ticks * part, gone / max(busy, 1), call.split and not unseen)
        busy, freed = busy - gone, freed - gone
        ticks, expected = ticks * (1 - part), expected * (1 - part)
        if to_come:
            _offer(cell, policy, protected, busy, True)
            busy += units
