"""The traffic's rates, from how `busy` moves between one reported call and the next.

A Poisson arrival sees the cell as it is on average. So for any function f, the change in f(busy)
over a gap has the same mean as the drift of f at the gap's end. Take for f the height above the
gap's starting point, and the depth below it. With unreported arrivals at rate a, and each busy
unit coming free at rate μ,

    RISE = a·ARRIVAL_ABOVE − μ·DEPARTURE_ABOVE
    FALL = μ·DEPARTURE_BELOW − a·ARRIVAL_BELOW

where each term on the right is the part of the next jump that would lie above or below that point.
These are linear, exact at a full cell too, and need no clock. Where every call is reported, `busy`
never rises, a is 0, and they come down to Little's law.

The sums are kept with several memories, and each counts by how well it has predicted.
"""

import math

from app.admission.bounds import no_room
from app.admission.learner import Call
from app.admission.learners.fitted.holding import follow_holders, learn_speeds, update_speeds
from app.admission.learners.fitted.state import (
    ARRIVAL_ABOVE,
    ARRIVAL_BELOW,
    CALLS,
    COUNTS,
    DEPARTURE,
    DEPARTURE_ABOVE,
    DEPARTURE_BELOW,
    FALL,
    HELD,
    LOSS,
    MEMORIES,
    MOVEMENT,
    REPORTED,
    RISE,
    SHARE,
    SPEED,
    STAGES,
    STEADY_DEPARTURE,
    STEADY_UNSEEN,
    UNSEEN,
    State,
)
from app.admission.state import CellState
from app.admission.tally import usual_after
from app.kernel.jit import Floats, jitable

BLOCK = 8  # calls between estimates
_PRIOR_CALLS = 3.0
_PRIOR_LOAD = 0.8
_SHORTEST_MEMORY = 32.0  # calls
_MEMORY_RATIO = 3.5  # so the longest is 17,000 calls
_LOSS_MEMORY = 300.0
_NOISE_MEMORY = 60.0  # blocks
_CHANGE = 5.0  # the lead in log-likelihood that shows a change of traffic
_PREFERENCE = 0.3  # in log-likelihood, for each longer memory


@jitable
def _believable(cell: CellState, state: State, call: Call) -> bool:
    own, largest = state.own, 1.0
    for index in range(len(state.classes)):
        largest = max(largest, cell.classes[index].units)
    movement, limit = abs(call.busy - cell.tally.left_busy), 7 * own[MOVEMENT] + 4 * largest
    if not call.follows or call.busy > 2 * cell.tally.capacity:
        return False
    own[MOVEMENT] = usual_after(own[MOVEMENT], movement, limit, own[STAGES] + 1)
    return bool(movement <= limit)


@jitable
def record(cell: CellState, state: State, call: Call) -> None:
    """Add the gap that this call ends to the current block."""
    if not _believable(cell, state, call):
        follow_holders(cell, state, call)
        return
    tally, own, block = cell.tally, state.own, state.sums[MEMORIES]
    change = call.busy - tally.left_busy
    own[STAGES] += 1
    learn_speeds(cell, state, call)
    follow_holders(cell, state, call)
    classes = len(state.classes)
    for index in range(classes):
        block[COUNTS + classes + index] += state.classes[index, HELD]
    block[CALLS] += 1
    block[COUNTS + call.call_class] += 1
    block[RISE] += max(change, 0.0)
    block[FALL] += max(-change, 0.0)

    protected = int(tally.protected)
    if protected >= 0:
        units = cell.classes[protected].units
        if call.busy < no_room(cell, protected):
            above = min(max(change + units, 0.0), units)
            block[ARRIVAL_ABOVE] += above
            block[ARRIVAL_BELOW] += units - above
        elif call.unseen_refusals >= 0:
            block[ARRIVAL_ABOVE] += units  # feedback counts these arrivals as a rise
        block[RISE] += max(call.unseen_refusals, 0.0) * units
    above = 0.0
    if change > 0:
        for index in range(len(state.classes)):
            above += state.classes[index, SHARE] * min(change / cell.classes[index].units, 1.0)
    block[DEPARTURE_ABOVE] += call.busy * above
    block[DEPARTURE_BELOW] += call.busy * (1 - above)


@jitable
def _pace(state: State, sums: Floats) -> float:
    """The mean speed of the busy units in these sums."""
    classes, held, pace = len(state.classes), 0.0, 0.0
    for index in range(classes):
        units = sums[COUNTS + classes + index] + 1e-3
        held += units
        pace += units * state.classes[index, SPEED]
    return pace / held


@jitable
def _share(cell: CellState, sums: Floats, index: int) -> float:
    """Until one is seen, no protected call is expected."""
    others = max(len(cell.classes) - 1, 1)
    prior = 0.0 if index == cell.tally.protected else 1 / others
    return float((sums[COUNTS + index] + prior) / (sums[CALLS] + 1))


@jitable
def _solve(cell: CellState, state: State, sums: Floats) -> tuple[float, float]:
    """a and μ. The prior is a few calls to a fairly busy cell."""
    units = 0.0
    for index in range(len(state.classes)):
        units += _share(cell, sums, index) * cell.classes[index].units
    rise, fall = sums[RISE], sums[FALL] + _PRIOR_CALLS * units
    arrival_above = sums[ARRIVAL_ABOVE] + _PRIOR_CALLS
    departure_below = sums[DEPARTURE_BELOW] + _PRIOR_CALLS * _PRIOR_LOAD * cell.tally.capacity
    straight = arrival_above * departure_below
    determinant = max(straight - sums[ARRIVAL_BELOW] * sums[DEPARTURE_ABOVE], 0.05 * straight)
    unseen = (rise * departure_below + fall * sums[DEPARTURE_ABOVE]) / determinant
    if cell.tally.protected < 0:
        unseen = 0.0
    freed = fall - rise + unseen * (arrival_above + sums[ARRIVAL_BELOW])
    exposure = (departure_below + sums[DEPARTURE_ABOVE]) * _pace(state, sums)
    return unseen, max(freed, units) / exposure


@jitable
def _error(block: Floats, equation: int, unseen: float, departure: float, share: float) -> float:
    """By how much these rates miss the block's rise (0), net change (1) or a class's count."""
    if equation >= 2:
        return float(block[COUNTS + equation - 2] - share * block[CALLS])
    error = block[RISE] - unseen * block[ARRIVAL_ABOVE] + departure * block[DEPARTURE_ABOVE]
    if equation == 1:
        error -= block[FALL] + unseen * block[ARRIVAL_BELOW] - departure * block[DEPARTURE_BELOW]
    return float(error)


@jitable
def _score(cell: CellState, state: State) -> None:
    """Charge each memory for its errors on the block, then let it learn the block."""
    own, sums, noise = state.own, state.sums, state.noise
    block, classes = sums[MEMORIES], len(state.classes)
    pace, blocks = _pace(state, block), min(own[STAGES] / BLOCK, _NOISE_MEMORY)
    for equation in range(len(noise)):
        share = state.classes[max(equation - 2, 0), REPORTED]
        error = _error(block, equation, own[UNSEEN], own[DEPARTURE] * pace, share)
        noise[equation] += (error * error - noise[equation]) / blocks
    length = _SHORTEST_MEMORY
    for memory in range(MEMORIES):
        row = sums[memory]
        unseen, departure = _solve(cell, state, row)
        loss = 0.0
        for equation in range(len(noise)):
            share = _share(cell, row, max(equation - 2, 0))
            error = _error(block, equation, unseen, departure * pace, share)
            free = 1.0 if equation < 2 else 1 - 1 / classes  # the counts have a fixed sum
            loss += free * error * error / (2 * noise[equation] + 0.1)
        row[LOSS] = row[LOSS] * (1 - BLOCK / _LOSS_MEMORY) + loss
        for column in range(RISE, len(row)):
            row[column] = row[column] * (1 - BLOCK / length) + block[column]
        length *= _MEMORY_RATIO
    for column in range(len(block)):
        block[column] = 0.0


@jitable
def _forget_after_change(state: State) -> int:
    """A memory that a shorter one has clearly beaten starts again from it. Gives the best."""
    sums, best = state.sums, 0
    for memory in range(1, MEMORIES):
        if sums[memory, LOSS] > sums[best, LOSS] + _CHANGE:
            for column in range(sums.shape[1]):
                sums[memory, column] = sums[memory - 1, column]
        if sums[memory, LOSS] <= sums[best, LOSS]:
            best = memory
    return best


@jitable
def estimate(cell: CellState, state: State) -> None:
    """Take in a full block."""
    update_speeds(state, BLOCK)
    _score(cell, state)
    own, sums, classes = state.own, state.sums, state.classes
    least = sums[_forget_after_change(state), LOSS]
    total = 0.0
    for memory in range(MEMORIES):
        row = sums[memory]
        weight = math.exp(max(least - row[LOSS], -50.0) + _PREFERENCE * memory)
        total += weight
        part = weight / total
        unseen, departure = _solve(cell, state, row)
        own[STEADY_UNSEEN], own[STEADY_DEPARTURE] = unseen, departure
        own[UNSEEN] += part * (unseen - own[UNSEEN])
        own[DEPARTURE] += part * (departure - own[DEPARTURE])
        for index in range(len(classes)):
            classes[index, REPORTED] += part * (_share(cell, row, index) - classes[index, REPORTED])
