"""Arrival rates and the load, from how `busy` moves between calls: (8) to (10) of docs/fitted.md.

They need no clock. The sums are kept with several memories, and each counts by how well it has
predicted.
"""

import math

from app.admission.bounds import no_room
from app.admission.learner import Call
from app.admission.state import CellState
from app.admission.traffic.clock import clock_is_trusted
from app.admission.traffic.speeds import set_speeds
from app.admission.traffic.state import MEMORIES, Memory, TrafficState
from app.kernel.jit import jitable

BLOCK = 8  # calls between estimates
PRIOR_LOAD = 0.8  # of the capacity: a cell that needs control at all
_PRIOR_CALLS = 3.0  # what that prior is worth
_FASTEST = 3.0  # of a prior departure rate: the cell then empties in a gap, and more can't be seen
_SHORTEST_MEMORY = 9.2  # calls: little more than the last block
_MEMORY_RATIO = 3.5  # so the longest is 17,000 calls
_LOSS_MEMORY = 300.0  # calls
_NOISE_MEMORY = 60.0  # blocks
_LEAST_NOISE = 0.05  # so that one rare call doesn't settle which memory is best
_CHANGE = 5.0  # the lead in log-likelihood that shows a change of traffic
_FURTHEST_BEHIND = 8.0  # likewise: a short memory can then take over within a block or two
_PREFERENCE = 0.3  # in log-likelihood, for each longer memory
_SIMULTANEOUS = 0.02  # of the usual gap


@jitable
def _rise_is_a_call(cell: CellState, traffic: TrafficState, call: Call) -> bool:
    """Otherwise it comes from workers that report out of order, and only undoes a fall."""
    tally = cell.tally
    if tally.protected < 0 or call.counted:
        return False
    racing = clock_is_trusted(traffic) and call.elapsed < _SIMULTANEOUS * tally.usual_gap
    reported = cell.classes[tally.protected].latest_offered > 0.1
    return call.unseen_refusals >= 0 or not (racing or reported)


@jitable
def record(cell: CellState, traffic: TrafficState, call: Call) -> None:
    """Add the gap that this call ends to the block in hand."""
    block, count = traffic.memories[MEMORIES], len(cell.classes)
    change, protected = call.busy - cell.tally.left_busy, cell.tally.protected
    rise = max(change, 0) if _rise_is_a_call(cell, traffic, call) else 0
    block.calls += 1
    block.rise += rise
    block.fall += rise - change
    if call.timed:
        block.timed_calls += 1
        block.seconds += call.elapsed
    traffic.class_memories[MEMORIES * count + call.call_class].calls += 1
    above, leaving = 0.0, 1e-30
    for index, own in enumerate(traffic.classes):
        units = cell.classes[index].units
        traffic.class_memories[MEMORIES * count + index].held += own.calls * units
        above += own.calls * own.departure * min(rise, units)
        leaving += own.calls * own.departure * units
    block.departure_above += call.busy * above / leaving
    block.departure_below += call.busy * (1 - above / leaving)
    if protected >= 0:
        units = cell.classes[protected].units
        if call.busy < no_room(cell, protected):
            block.arrival_above += min(max(change + units, 0), units)
            block.arrival_below += units - min(max(change + units, 0), units)
        elif call.unseen_refusals >= 0:
            block.arrival_above += units  # feedback counts these arrivals as a rise
        block.rise += max(call.unseen_refusals, 0.0) * units


@jitable
def share(cell: CellState, traffic: TrafficState, memory: int, index: int) -> float:
    """The protected class may never be reported, so the prior call is of another."""
    count = len(cell.classes)
    prior = 0.0 if index == cell.tally.protected else 1 / max(count - 1, 1)
    calls = traffic.class_memories[memory * count + index].calls
    return float((calls + prior) / (traffic.memories[memory].calls + 1))


@jitable
def _mean_departure(traffic: TrafficState, memory: int) -> float:
    """Over the units that were busy in this memory."""
    held, leaving = 0.0, 0.0
    for index, own in enumerate(traffic.classes):
        units = traffic.class_memories[memory * len(traffic.classes) + index].held + 1e-3
        held, leaving = held + units, leaving + units * own.departure
    return leaving / held


@jitable
def _filtered_departure(traffic: TrafficState, memory: int) -> float:
    """The same by the filter, whose rates hold while the load changes."""
    sums, held, leaving = traffic.memories[memory], 0.0, 0.0
    for index, own in enumerate(traffic.classes):
        units = traffic.class_memories[memory * len(traffic.classes) + index].held + 1e-3
        held, leaving = held + units, leaving + units * math.exp(own.log_speed)
    if clock_is_trusted(traffic) and sums.timed_calls > 0:
        leaving *= sums.seconds / sums.timed_calls * traffic.estimates.ticks_per_second
    return min(leaving / held, _FASTEST)


@jitable
def solve(cell: CellState, traffic: TrafficState, memory: int) -> tuple[float, float]:
    """(8), for the rate of unreported arrivals and the factor on the classes' departure rates."""
    sums, units = traffic.memories[memory], 0.0
    for index in range(len(cell.classes)):
        units += share(cell, traffic, memory, index) * cell.classes[index].units
    prior_busy = _PRIOR_CALLS * PRIOR_LOAD * cell.tally.capacity
    fall = max(sums.fall, 0.0) + prior_busy * _filtered_departure(traffic, memory)
    arrival_above = sums.arrival_above + _PRIOR_CALLS
    departure_below = sums.departure_below + prior_busy
    straight = arrival_above * departure_below
    determinant = max(straight - sums.arrival_below * sums.departure_above, 0.05 * straight)
    unseen = (sums.rise * departure_below + fall * sums.departure_above) / determinant
    freed = fall - sums.rise + unseen * (arrival_above + sums.arrival_below)
    exposure = (departure_below + sums.departure_above) * _mean_departure(traffic, memory)
    return unseen, max(freed, units) / exposure


@jitable
def _errors(block: Memory, unseen: float, departure: float) -> tuple[float, float]:
    """By how much these rates miss the block's rise and its net change."""
    rise = block.rise - unseen * block.arrival_above + departure * block.departure_above
    fall = block.fall + unseen * block.arrival_below - departure * block.departure_below
    return rise, rise - fall


@jitable
def _loss(error: float, noise: float) -> float:
    return error * error / (2 * (noise + _LEAST_NOISE))


@jitable
def _score(cell: CellState, traffic: TrafficState) -> None:
    """(9): charge each memory for its errors on the block."""
    estimates, block, count = traffic.estimates, traffic.memories[MEMORIES], len(cell.classes)
    departure = _mean_departure(traffic, MEMORIES)
    step = 1 / min(max(estimates.gaps / BLOCK, 1.0), _NOISE_MEMORY)
    rise, change = _errors(block, estimates.unseen, departure)
    estimates.rise_noise += step * (rise * rise - estimates.rise_noise)
    estimates.change_noise += step * (change * change - estimates.change_noise)
    for index, own in enumerate(traffic.classes):
        error = traffic.class_memories[MEMORIES * count + index].calls - own.share * block.calls
        own.share_noise += step * (error * error - own.share_noise)
    for memory in range(MEMORIES):
        sums, (unseen, factor) = traffic.memories[memory], solve(cell, traffic, memory)
        rise, change = _errors(block, unseen, departure * factor)
        loss = _loss(rise, estimates.rise_noise) + _loss(change, estimates.change_noise)
        for index, own in enumerate(traffic.classes):
            error = traffic.class_memories[MEMORIES * count + index].calls
            error -= share(cell, traffic, memory, index) * block.calls
            loss += (1 - 1 / count) * _loss(error, own.share_noise)  # the counts have a fixed sum
        sums.loss = sums.loss * (1 - BLOCK / _LOSS_MEMORY) + loss


@jitable
def _blend(traffic: TrafficState, memory: int, kept: float, source: int, added: float) -> None:
    sums, more, count = traffic.memories[memory], traffic.memories[source], len(traffic.classes)
    sums.calls = kept * sums.calls + added * more.calls
    sums.timed_calls = kept * sums.timed_calls + added * more.timed_calls
    sums.seconds = kept * sums.seconds + added * more.seconds
    sums.rise = kept * sums.rise + added * more.rise
    sums.fall = kept * sums.fall + added * more.fall
    sums.arrival_above = kept * sums.arrival_above + added * more.arrival_above
    sums.arrival_below = kept * sums.arrival_below + added * more.arrival_below
    sums.departure_above = kept * sums.departure_above + added * more.departure_above
    sums.departure_below = kept * sums.departure_below + added * more.departure_below
    for index in range(count):
        own = traffic.class_memories[memory * count + index]
        other = traffic.class_memories[source * count + index]
        own.calls = kept * own.calls + added * other.calls
        own.held = kept * own.held + added * other.held


@jitable
def learn_block(cell: CellState, traffic: TrafficState) -> None:
    """A memory that a shorter one has clearly beaten starts again from the one before it."""
    _score(cell, traffic)
    memories, length, least = traffic.memories, _SHORTEST_MEMORY, math.inf
    for memory in range(MEMORIES):
        _blend(traffic, memory, 1 - BLOCK / length, MEMORIES, 1.0)
        if memories[memory].loss > least + _CHANGE:
            _blend(traffic, memory, 0.0, memory - 1, 1.0)
            memories[memory].loss = memories[memory - 1].loss
        length, least = length * _MEMORY_RATIO, min(least, memories[memory].loss)
    for memory in range(MEMORIES):
        memories[memory].loss = min(memories[memory].loss - least, _FURTHEST_BEHIND)
    _blend(traffic, MEMORIES, 0.0, MEMORIES, 0.0)


@jitable
def estimate(cell: CellState, traffic: TrafficState) -> None:
    """(10): the memories' estimates, weighed."""
    estimates, least, total, factor, gap = traffic.estimates, math.inf, 0.0, 0.0, 0.0
    set_speeds(cell, traffic)
    for memory in range(MEMORIES):
        least = min(least, traffic.memories[memory].loss)
    for memory in range(MEMORIES):
        sums = traffic.memories[memory]
        weight = math.exp(max(least - sums.loss, -50.0) + _PREFERENCE * memory)
        total += weight
        part, (unseen, its_factor) = weight / total, solve(cell, traffic, memory)
        estimates.unseen += part * (unseen - estimates.unseen)
        factor += part * (its_factor - factor)
        gap += part * (sums.seconds / max(sums.timed_calls, 1e-6) - gap)
        for index, own in enumerate(traffic.classes):
            own.share += part * (share(cell, traffic, memory, index) - own.share)
    estimates.call_seconds = gap
    for own in traffic.classes:
        own.departure *= factor
