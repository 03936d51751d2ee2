"""The counts that every cell keeps, whatever its learner: time, stages, cost and blocking."""

from app.admission.bounds import bounded_threshold
from app.admission.learner import Call
from app.admission.state import CellState, Tally
from app.kernel.jit import jitable

_RECENT_CALLS = 10_000.0
_LATEST_CALLS = 500.0
_USUAL_MEMORY = 100.0
_SHORTEST_GAP = 1e-9
_SILENCE = 50.0  # usual gaps: Poisson calls leave such a gap once in e^50
_WILD_REFUSALS = 15.0  # times the usual number in a stage, plus one: not learned from
_ABSURD_REFUSALS = 1_000.0  # likewise: not even counted


@jitable
def tick(tally: Tally, at: float) -> float:
    """Seconds since the last request. The clock goes back only if two requests in a row say so."""
    elapsed = at - tally.clock if tally.decisions > 0 else 0.0
    if elapsed >= 0 or tally.seen_at < tally.clock:
        tally.clock = at
    tally.seen_at = at
    return max(elapsed, 0.0)


@jitable
def usual_after(usual: float, value: float, limit: float, seen: float) -> float:
    """A running mean of values cut to `limit`: one wild value is lost, but a run becomes usual."""
    return usual + (min(value, limit) - usual) / min(seen, _USUAL_MEMORY)


@jitable
def is_silence(tally: Tally, elapsed: float) -> bool:
    if elapsed < _SHORTEST_GAP:
        return False
    if tally.usual_gap == 0:
        tally.usual_gap = elapsed
        return True  # there is nothing to check it against
    if tally.decisions < _USUAL_MEMORY and elapsed * _SILENCE * _SILENCE < tally.usual_gap:
        tally.usual_gap = elapsed * _SILENCE  # the first gap may have been a silence
    limit = _SILENCE * tally.usual_gap
    tally.usual_gap = usual_after(tally.usual_gap, elapsed, limit, tally.decisions)
    return elapsed > limit


@jitable
def replace_stage_cost(cell: CellState, cost: float) -> tuple[float, bool]:
    """Take feedback's cost for the tallied one.

    Gives the refusals that only feedback shows, or -1 if it can't, and whether they are credible.
    """
    tally, untallied = cell.tally, cost - cell.tally.stage_cost
    weight = cell.classes[max(tally.protected, 0)].weight
    shows_refusals = tally.protected >= 0 and weight >= 1e-9
    refusals = max(untallied, 0.0) / (weight if weight >= 1e-9 else 1.0)
    refusals, usual = float(int(min(refusals, 1e12) + 0.5)), 1 + tally.usual_refusals
    tally.feedbacks += 1
    limit = _WILD_REFUSALS * usual
    tally.usual_refusals = usual_after(tally.usual_refusals, refusals, limit, tally.feedbacks)
    if refusals <= _ABSURD_REFUSALS * usual:
        tally.cost = max(tally.cost + untallied, 0.0)
        tally.unseen_refusals += int(refusals) if shows_refusals else 0
    return refusals if shows_refusals else -1.0, refusals <= limit


@jitable
def count(cell: CellState, call: Call, admitted: bool) -> None:
    tally, own = cell.tally, cell.classes[call.call_class]
    recent = 1 - 1 / _RECENT_CALLS if tally.decisions >= _RECENT_CALLS else 1.0
    latest = 1 - 1 / _LATEST_CALLS if tally.decisions >= _LATEST_CALLS else 1.0
    tally.recent_calls = tally.recent_calls * recent + 1
    minute = int(tally.seen_at / 60)
    new_minute, tally.minute = minute != tally.minute or tally.decisions == 0, minute
    for index, each in enumerate(cell.classes):
        each.recent_offered *= recent
        each.recent_blocked *= recent
        each.recent_closed *= recent
        each.latest_offered *= latest
        each.latest_blocked *= latest
        threshold = bounded_threshold(cell, index)
        each.recent_closed += call.busy >= threshold
        if new_minute or threshold < each.lowest_threshold:
            each.lowest_threshold = threshold
        if new_minute or threshold > each.highest_threshold:
            each.highest_threshold = threshold
    own.offered += 1
    own.recent_offered += 1
    own.latest_offered += 1
    if tally.decisions > 0:
        tally.unexplained += max(min(call.busy, tally.capacity) - tally.left_busy, 0)

    tally.decisions += 1
    tally.stage_seconds += call.elapsed
    tally.left_busy = call.busy
    if admitted:
        tally.left_busy += own.units
        own.held += own.units if call.split else 0
    else:
        own.blocked += 1
        own.recent_blocked += 1
        own.latest_blocked += 1
        tally.cost += own.weight
        tally.stage_cost += own.weight
