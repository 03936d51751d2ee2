"""What every cell does to follow its traffic, whatever its learner."""

from typing import NamedTuple

import numpy as np

from app.admission.events import ENDED, Event
from app.admission.learner import Call
from app.admission.state import CellState, tally_size, traffic_state
from app.admission.tally import usual_after
from app.admission.traffic.clusters import place_call
from app.admission.traffic.holding import COMMON_VARIANCE, follow
from app.admission.traffic.rates import (
    BLOCK,
    PRIOR_LOAD,
    estimate,
    learn_block,
    record,
)
from app.admission.traffic.speeds import OWN_VARIANCE, move_prior, restore_prior
from app.admission.traffic.state import (
    MEMORIES,
    ClassEstimates,
    ClassMemory,
    Estimates,
    Memory,
    TrafficState,
)
from app.kernel.jit import jitable
from app.kernel.state import copy_fields, size, table, view

_WILD_MOVEMENT = 7.0  # times the usual one: a geometric fall is so long once in a thousand calls
_WILD_CALLS = 4.0  # of the largest class, on top of that
_STUCK = 16.0  # calls that should have ended while `busy` stood still: once in 2^16 by chance
_ENDED_MEMORY = 2_000.0  # calls of the class


class Traffic(NamedTuple):
    """By class."""

    rates: tuple[float, ...]  # arrivals a second
    holding_seconds: tuple[float, ...]


@jitable
def estimates_of(cell: CellState) -> Estimates:
    """This and the next compile far faster than all of `traffic_state`."""
    return view(Estimates, cell.whole, tally_size(len(cell.classes)))


@jitable
def class_estimates(cell: CellState, index: int) -> ClassEstimates:
    start = tally_size(len(cell.classes)) + size(Estimates) + index * size(ClassEstimates)
    return view(ClassEstimates, cell.whole, start)


@jitable
def is_stuck(estimates: Estimates) -> bool:
    """Whether the controller's counter has stopped."""
    return estimates.overdue > _STUCK


@jitable
def _is_credible(cell: CellState, traffic: TrafficState, call: Call) -> bool:
    if not call.follows or call.busy > 2 * cell.tally.capacity:
        return False
    estimates, largest = traffic.estimates, 1
    for each in cell.classes:
        largest = max(largest, each.units)
    movement, usual = abs(call.busy - cell.tally.left_busy), estimates.usual_movement
    limit = _WILD_MOVEMENT * usual + _WILD_CALLS * largest
    estimates.usual_movement = usual_after(usual, movement, limit, estimates.gaps + 1)
    ending = 0.0
    for own in traffic.classes:
        ending += own.calls * own.departure
    estimates.overdue = 0.0 if movement > 0 else estimates.overdue + min(ending, 1.0)
    return movement <= limit and not is_stuck(estimates)


@jitable
def observe(cell: CellState, call: Call) -> None:
    """Before the decision."""
    traffic = traffic_state(cell)
    credible = _is_credible(cell, traffic, call)
    follow(cell, traffic, call, credible)
    place_call(cell, traffic, call)
    if credible:
        traffic.estimates.gaps += 1
        record(cell, traffic, call)
        if traffic.memories[MEMORIES].calls >= BLOCK:
            learn_block(cell, traffic)
            estimate(cell, traffic)
            move_prior(cell, traffic)
            restore_prior(traffic, BLOCK)


@jitable
def note_admission(cell: CellState, call: Call) -> None:
    class_estimates(cell, call.call_class).calls += 1


@jitable
def note_count(cell: CellState, event: Event) -> None:
    own = class_estimates(cell, event.call_class)
    if event.kind == ENDED:
        own.ended += 1 - own.ended / _ENDED_MEMORY
        own.ended_seconds += event.held_seconds - own.ended_seconds / _ENDED_MEMORY
    else:
        own.calls = max(own.calls + event.units / cell.classes[event.call_class].units, 0.0)


def start_traffic(cell: CellState) -> None:
    """The priors, on which a learner can act from the first call."""
    traffic, count = traffic_state(cell), len(cell.classes)
    classes, others = (
        table(ClassEstimates, traffic.classes),
        np.arange(count) != cell.tally.protected,
    )
    classes["share"] = others / others.sum()
    units = classes["share"] @ [each.units for each in cell.classes]
    classes["departure"] = units / (PRIOR_LOAD * cell.tally.capacity)
    classes["log_speed"] = np.log(classes["departure"])
    traffic.covariance[count:, count:] = COMMON_VARIANCE + OWN_VARIANCE * np.eye(count)


def carry_traffic(old: CellState, new: CellState, origins: list[int]) -> None:
    """Rates don't depend on capacity or weights, so all carry over. New classes are average."""
    before, after = traffic_state(old), traffic_state(new)
    if not before.estimates.gaps and not before.estimates.call_seconds:
        return
    kept = np.flatnonzero(np.array(origins) >= 0)
    places, count = np.array(origins)[kept], len(origins)
    copy_fields(before.estimates, after.estimates)
    table(Memory, after.memories)[:] = table(Memory, before.memories)
    sums = [
        table(ClassMemory, each.class_memories).reshape(MEMORIES + 1, -1)
        for each in (before, after)
    ]
    sums[1][:, kept] = sums[0][:, places]
    earlier, classes = (table(ClassEstimates, each.classes) for each in (before, after))
    classes["share"], classes["log_speed"] = 0, earlier["log_speed"].mean()
    classes["departure"] = np.exp(np.log(earlier["departure"]).mean())
    classes[kept] = earlier[places]
    after.covariance[count:, count:] = OWN_VARIANCE * np.eye(count)
    now, then = np.r_[kept, count + kept], np.r_[places, len(earlier) + places]
    after.covariance[np.ix_(now, now)] = before.covariance[np.ix_(then, then)]


def holding_seconds(cell: CellState) -> list[float | None]:
    """The filter has the scale. Counted calls that are never released would lengthen it."""
    estimates, classes, _, sums, _ = traffic_state(cell)
    if estimates.gaps < BLOCK or not estimates.ticks_per_second:
        return [None] * len(classes)
    own = table(ClassEstimates, classes)
    held = table(ClassMemory, sums)["held"].reshape(MEMORIES + 1, -1)[MEMORIES - 1] + 1e-3
    scale = (held @ own["departure"]) / (held @ np.exp(own["log_speed"]))
    seconds = (scale / estimates.ticks_per_second / own["departure"]).tolist()
    for index, each in enumerate(classes):
        if each.ended >= BLOCK:
            longest = each.ended_seconds / each.ended * (1 + 2 * each.calls / each.ended)
            seconds[index] = min(seconds[index], float(longest))
    return list(seconds)


def present_rates(cell: CellState) -> list[float | None]:
    """Arrivals a second, as a learner acts on them."""
    estimates, classes = traffic_state(cell)[:2]
    if not estimates.call_seconds:
        return [None] * len(classes)
    shares = [float(own.share) for own in classes]
    shares[cell.tally.protected] += float(estimates.unseen)
    return [each / float(estimates.call_seconds) for each in shares]
