"""The chain that stands for a cell, from its estimated traffic: (18) to (21) of docs/fitted.md."""

import math

import numpy as np

from app.admission.bounds import highest_threshold, no_room
from app.admission.learners.fitted.bursts import burstiness
from app.admission.learners.fitted.chain import TERMS, Chain, ChainClass, new_chain, reach_of
from app.admission.learners.fitted.state import ClassPlan, plans_of
from app.admission.state import CellState
from app.admission.traffic.clusters import is_rare
from app.admission.traffic.estimator import class_estimates, estimates_of
from app.admission.traffic.state import CLUSTER_PLACES, ClassEstimates
from app.kernel.jit import jitable
from app.kernel.state import Rows

_LONGEST_JUMP = 8  # states for one call, and
_LONGEST_CLUSTER = 16  # for a cluster: the work grows as their square
_WINDOW = 14.0  # standard deviations of `busy` below the capacity, that the chain covers
_MOST_MICROSECONDS = 500.0  # for one evaluation; beyond it the window narrows
_ALIKE = 1.25  # holding times this close are taken as one, which costs under 1%
_EXPECTED_SHARE = 0.003  # of the calls, for the heaviest class that has not called,
_HALF_EXPECTED = 300.0  # and half of that at this many times the lightest weight
_FEWEST_IN_PLACE = 0.01  # of a class's calls: rarer places aren't worth the work
_INCIDENT = 4  # callers, expected of a rare class with a cap
_LONE_CALLS = 1.5  # each so many of which make that e times less likely
_PRIOR_REFUSALS = 20.0  # their count is then known to a fifth
_PRIOR_HOLDING_TIMES = 20.0  # likewise, where each brings a run of them


@jitable
def erlang_b(load: float, calls: int) -> float:
    inverse, term = 1.0, 1.0
    for fewer in range(calls, 0, -1):
        term *= fewer / load
        inverse += term
        if term < 1e-12 * inverse or inverse > 1e30:
            break
    return 1 / inverse


@jitable
def arrival_rate(cell: CellState, index: int) -> float:
    """(18): a declared class is expected to call, and the more so the more it weighs."""
    own, lightest = cell.classes[index], math.inf
    for each in cell.classes:
        lightest = min(lightest, each.weight / each.units)
    worth = max(own.weight / own.units / max(lightest, 1e-9), 1 / max(own.max_blocking, 1e-9))
    expected = _EXPECTED_SHARE / (1 + (_HALF_EXPECTED / worth) ** 2)
    unseen = estimates_of(cell).unseen if index == cell.tally.protected else 0.0
    return max(class_estimates(cell, index).share + unseen, expected)


@jitable
def offered_load(cell: CellState) -> float:
    """In units."""
    load = 0.0
    for index, each in enumerate(cell.classes):
        load += arrival_rate(cell, index) * each.units / class_estimates(cell, index).departure
    return load


@jitable
def chance_refusals(own: ClassEstimates, blocking: float, rate: float) -> float:
    """How many refusals say little, at this blocking. They come in runs in a large cell."""
    return _PRIOR_REFUSALS + blocking * rate * _PRIOR_HOLDING_TIMES / own.departure


@jitable
def excess_refusals(own: ClassEstimates, plan: ClassPlan, rate: float) -> float:
    """(20): refusals over the model's forecast of them, above 1 where arrivals are bursty."""
    prior = chance_refusals(own, plan.blocking, rate)
    return (plan.refusals + prior) / (plan.predicted + prior)


@jitable
def set_losses(cell: CellState, chain: Chain) -> None:
    heaviest, plans = 1e-9, plans_of(cell)
    for each in cell.classes:
        heaviest = max(heaviest, each.weight)
    for index, modelled in enumerate(chain.classes):
        # The floor gives idle units even to calls that weigh nothing.
        weight = max(cell.classes[index].weight, 1e-6 * heaviest) * math.exp(plans[index].boost)
        factor = excess_refusals(
            class_estimates(cell, index), plans[index], arrival_rate(cell, index)
        )
        weight *= factor ** burstiness(cell)  # without bursts it is only an early model's error
        modelled.loss = weight / modelled.call_size


@jitable
def _set_places(modelled: ChainClass, own: ClassEstimates, rare: bool, capped: bool) -> None:
    """(19). No place can have more calls than the one before it."""
    places, calls = modelled.places, 1e-3 + own.places.sum()
    incidents = math.exp(-own.places[0] / _LONE_CALLS) if capped else 0.0
    places[0] = own.places[0] + incidents + 1e-3
    for place in range(1, min(CLUSTER_PLACES, _LONGEST_CLUSTER // modelled.jump) if rare else 0):
        found = min(own.places[place] + incidents * (place < _INCIDENT), places[place - 1])
        places[place] = found if found > _FEWEST_IN_PLACE * calls else 0.0
    places /= places.sum()


@jitable
def state_units(cell: CellState) -> float:
    """How many units one state of the chain stands for."""
    common, largest = 0, 1
    for each in cell.classes:
        common, largest = math.gcd(common, int(each.units)), max(largest, each.units)
    return max(float(common), largest / _LONGEST_JUMP)


@jitable
def state_of(cell: CellState, chain: Chain, index: int, busy: int) -> int:
    """Counted from the state where the class no longer fits, as that is what prices depend on."""
    states = len(chain.shares)
    free = math.ceil((no_room(cell, index) - busy) / state_units(cell) - 1e-9)
    return min(max(states - chain.classes[index].jump - free, 0), states - 1)


@jitable
def threshold_of(cell: CellState, chain: Chain, index: int) -> int:
    modelled = chain.classes[index]
    reserve = (len(chain.shares) - modelled.jump - modelled.limit) * state_units(cell)
    shut = modelled.limit == 0 and chain.below == 0
    return 0 if shut else max(no_room(cell, index) - int(reserve + 1e-9), 0)


@jitable
def state_microseconds(classes: Rows[ChainClass], terms: int) -> float:
    """Roughly, for one evaluation and improvement."""
    return 0.018 * terms**2 * len(classes) + 0.0006 * terms**3 * (reach_of(classes) + 1) ** 2


@jitable
def limited_share(cell: CellState, index: int) -> float:
    """Of its calls, those that `max_units` turns away."""
    own = cell.classes[index]
    if own.max_units < 0:
        return 0.0
    load = arrival_rate(cell, index) / class_estimates(cell, index).departure
    return erlang_b(load, own.max_units // own.units)


@jitable
def cell_chain(cell: CellState, levelled: bool) -> Chain:
    """(21). A `levelled` one has the same loads and costs, from calls of one holding time."""
    plans, step = plans_of(cell), state_units(cell)
    classes, top = np.zeros(len(plans), ChainClass), int(cell.tally.capacity / step + 1e-9)
    slowest, fastest, flow, load = math.inf, 0.0, 0.0, offered_load(cell)
    for index in range(len(plans)):
        own = class_estimates(cell, index)
        slowest, fastest = min(slowest, own.departure), max(fastest, own.departure)
        flow += arrival_rate(cell, index) * cell.classes[index].units
    terms = 1 if levelled or fastest < _ALIKE * slowest else TERMS
    for index in range(len(plans)):
        own = class_estimates(cell, index)
        modelled, bounds, rate = classes[index], cell.classes[index], arrival_rate(cell, index)
        modelled.jump = min(max(int(bounds.units / step + 0.5), 1), top)
        modelled.departure = own.departure if terms > 1 else flow / load
        modelled.call_size = (
            bounds.units / (step * modelled.jump) * modelled.departure / own.departure
        )
        modelled.arrivals = rate * max(1 - limited_share(cell, index), 1e-9) * modelled.call_size
        modelled.blocking, modelled.free = plans[index].blocking, not bounds.always_admit
        if index == cell.tally.protected and estimates_of(cell).unseen > own.share:
            modelled.free = False  # its controller doesn't ask
        _set_places(
            modelled, own, is_rare(cell, estimates_of(cell), index), bounds.max_blocking < 1
        )
    reach = reach_of(classes)
    window = min(
        _WINDOW * math.sqrt(top * reach), _MOST_MICROSECONDS / state_microseconds(classes, terms)
    )
    states = min(top, max(int(window), 4 * reach)) + 1
    chain = new_chain(classes, top + 1 - states, states, terms)
    for index, modelled in enumerate(classes):
        modelled.ceiling = state_of(cell, chain, index, highest_threshold(cell, index))
        threshold = cell.classes[index].threshold if modelled.free else no_room(cell, index)
        modelled.limit = state_of(cell, chain, index, threshold)
    set_losses(cell, chain)
    return chain
