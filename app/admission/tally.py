"""The counts that every cell keeps, whatever its learner: time, stages, cost and blocking."""

from app.admission.layout import (
    BLOCKED,
    CAPACITY,
    CLOCK,
    DECISIONS,
    FEEDBACKS,
    GAP,
    LATEST_CALLS,
    LATEST_OFFERED,
    LATEST_SECONDS,
    LEFT_BUSY,
    OFFERED,
    PROTECTED,
    RECENT_BLOCKED,
    RECENT_CALLS,
    RECENT_CLOSED,
    RECENT_OFFERED,
    SEEN_AT,
    STAGE_COST,
    STAGE_SECONDS,
    TOTAL_COST,
    UNEXPLAINED,
    UNITS,
    UNSEEN_REFUSALS,
    USUAL_REFUSALS,
    WEIGHT,
    Cell,
)
from app.admission.learner import Call
from app.kernel.jit import Floats, jitable

_RECENT_CALLS = 10_000.0
_LATEST_CALLS = 500.0
_SILENCE = 50.0  # usual gaps
_USUAL_MEMORY = 100.0
_SHORTEST_GAP = 1e-9


@jitable
def tick(tally: Floats, at: float) -> float:
    """Seconds since the last request. The clock goes back only if two requests in a row say so."""
    elapsed = at - tally[CLOCK] if tally[DECISIONS] > 0 else 0.0
    if elapsed >= 0 or tally[SEEN_AT] < tally[CLOCK]:
        tally[CLOCK] = at
    tally[SEEN_AT] = at
    return max(elapsed, 0.0)


@jitable
def is_wild(words: Floats, usual: int, value: float, limit: float, seen: float) -> bool:
    """Whether `value` is over `limit`. It moves the mean in `words[usual]` no more than that.

    So one wild value is passed over, and a run of them becomes usual.
    """
    words[usual] += (min(value, limit) - words[usual]) / min(seen, _USUAL_MEMORY)
    return bool(value > limit)


@jitable
def is_silence(tally: Floats, elapsed: float) -> bool:
    if elapsed < _SHORTEST_GAP:
        return False
    if tally[GAP] == 0:
        tally[GAP] = elapsed
        return True  # there is nothing to check it against
    if tally[DECISIONS] < _USUAL_MEMORY and elapsed * _SILENCE * _SILENCE < tally[GAP]:
        tally[GAP] = elapsed * _SILENCE  # the first gap may have been a silence
    return is_wild(tally, GAP, elapsed, _SILENCE * tally[GAP], tally[DECISIONS])


@jitable
def is_wild_cost(tally: Floats, refusals: float) -> bool:
    limit = 15 * (1 + tally[USUAL_REFUSALS])
    return refusals >= 0 and is_wild(tally, USUAL_REFUSALS, refusals, limit, tally[FEEDBACKS])


@jitable
def replace_stage_cost(cell: Cell, cost: float) -> float:
    """Take feedback's cost for the tallied one. Gives the refusals that only feedback shows."""
    tally = cell.tally
    untallied = cost - tally[STAGE_COST]
    tally[TOTAL_COST] = max(tally[TOTAL_COST] + untallied, 0.0)
    tally[FEEDBACKS] += 1
    protected = int(tally[PROTECTED])
    if protected < 0 or cell.classes[protected, WEIGHT] < 1e-9:
        return -1.0
    refusals = float(int(min(max(untallied / cell.classes[protected, WEIGHT], 0.0), 1e12) + 0.5))
    tally[UNSEEN_REFUSALS] += refusals
    return refusals


@jitable
def _fade(cell: Cell) -> None:
    tally, classes = cell.tally, cell.classes
    recent = 1 - 1 / _RECENT_CALLS if tally[DECISIONS] >= _RECENT_CALLS else 1.0
    latest = 1 - 1 / _LATEST_CALLS if tally[DECISIONS] >= _LATEST_CALLS else 1.0
    tally[RECENT_CALLS] *= recent
    tally[LATEST_CALLS] *= latest
    tally[LATEST_SECONDS] *= latest
    for index in range(len(classes)):
        classes[index, RECENT_OFFERED] *= recent
        classes[index, RECENT_BLOCKED] *= recent
        classes[index, RECENT_CLOSED] *= recent
        classes[index, LATEST_OFFERED] *= latest


@jitable
def count(cell: Cell, call: Call, admitted: bool) -> None:
    tally, classes, own = cell.tally, cell.classes, call.call_class
    _fade(cell)
    tally[RECENT_CALLS] += 1
    classes[own, OFFERED] += 1
    classes[own, RECENT_OFFERED] += 1
    for index in range(len(classes)):
        if call.busy >= cell.thresholds[index]:
            classes[index, RECENT_CLOSED] += 1
    if call.timed:
        tally[LATEST_CALLS] += 1
        tally[LATEST_SECONDS] += call.elapsed
        classes[own, LATEST_OFFERED] += 1
    rise = min(call.busy, tally[CAPACITY]) - tally[LEFT_BUSY]
    if rise > 0 and tally[DECISIONS] > 0:
        tally[UNEXPLAINED] += rise

    tally[DECISIONS] += 1
    tally[STAGE_SECONDS] += call.elapsed
    tally[LEFT_BUSY] = call.busy
    if admitted:
        tally[LEFT_BUSY] += classes[own, UNITS]
    else:
        classes[own, BLOCKED] += 1
        classes[own, RECENT_BLOCKED] += 1
        tally[TOTAL_COST] += classes[own, WEIGHT]
        tally[STAGE_COST] += classes[own, WEIGHT]
