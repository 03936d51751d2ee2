"""imAQ, incremental model-based average-cost Q-learning (El-Alfy, Yao and Heffes, 2001).

The paper's learner, equations (5) to (12). It estimates a transition row, a cost and a sojourn
for every state and action, so it learns slowly and assumes traffic that never changes.

Departures from the paper:

- (5) as printed leaves rows that don't sum to one, so the counts themselves are kept.
- With more than one update a decision, Q would drift without bound, so the value of the most
  visited state is subtracted.
- With more than two classes, each but the protected one has its own table, and the next
  decision's class is drawn from their shares of the calls.

>>> from app.admission.gate import Gate
>>> gate = Gate(capacity=2, algorithm="imaq", seed=1)
>>> for second in range(200):  # each call admitted at 1 costs a handoff
...     admitted = gate.admit(1, at=second, feedback=(10 if second and admitted else 1, 1))
>>> gate.status()["threshold"] < 2
True
"""

import math
from typing import Literal

import numpy as np
from pydantic import Field

from app.admission.layout import (
    CAPACITY,
    OFFERED,
    PROTECTED,
    RNG,
    TOTAL_COST,
    WEIGHT,
    Cell,
    no_room,
)
from app.admission.learner import EXPLORING, RESERVED, ROOM, Call, Learner
from app.kernel.draws import uniform
from app.kernel.jit import Floats, jitable
from app.kernel.parameters import Parameters


class ImaqParameters(Parameters):
    alpha: float = Field(default=0.01, gt=0, le=1, description="The step size of equation (11).")
    alpha_decay: float = Field(
        default=0, ge=0, le=1, description="After k decisions, alpha is divided by 1 + k × this."
    )
    selection: Literal["greedy", "epsilon-greedy", "boltzmann"] = "epsilon-greedy"
    epsilon: float = Field(
        default=0.01, ge=0, le=1, description="How often epsilon-greedy picks at random."
    )
    temperature: float = Field(
        default=0.05, ge=1e-9, le=1e12, description="Boltzmann's, in units of cost."
    )
    exploration_decay: float = Field(
        default=0, ge=0, le=1, description="Like alpha_decay, for epsilon and the temperature."
    )
    updates: int = Field(
        default=1, ge=1, le=64, description="State-action pairs updated for each decision."
    )


GREEDY, EPSILON_GREEDY, BOLTZMANN = range(3)

ALPHA, ALPHA_DECAY, SELECTION, EPSILON, TEMPERATURE, EXPLORATION_DECAY, UPDATES = range(7)
(
    STAGES,  # k
    GREEDY_COST,  # the two sums of (12)
    GREEDY_SECONDS,
    SWEEP,  # the next pair for a further update
    OPEN_PAIR,  # 1 + the pair that opened this stage, or 0 if the stage is spoilt
    OPEN_GREEDY,
    OPEN_COST,  # the cell's total cost when it opened
    OPEN_SECONDS,
    PAIRS,
) = range(7, 16)

# The row of a state-action pair. NEXT is followed by a count for each next `busy`.
Q, VISITS, MEAN_COST, MEAN_SOJOURN, NEXT = range(5)

_MOST_STATES_SQUARED = 201 * 201  # 660 KB, all read and written for each batch
_LARGEST_Q = 1e30  # keeps the table finite where a large alpha makes it swing
_VISITS_CARRIED = 50.0  # what a pair's averages count for after the cell has changed


@jitable
def _pairs(cell: Cell) -> Floats:
    width = NEXT + int(cell.tally[CAPACITY]) + 1
    return cell.own[PAIRS:].reshape(((len(cell.own) - PAIRS) // width, width))


@jitable
def _reject_pair(cell: Cell, call_class: int, busy: int) -> int:
    """The pair that admits comes next."""
    capacity = int(cell.tally[CAPACITY])
    table = call_class - 1 if 0 <= cell.tally[PROTECTED] < call_class else call_class
    return 2 * (table * (capacity + 1) + min(busy, capacity))


@jitable
def _value(cell: Cell, pairs: Floats, busy: int) -> float:
    """(9), averaged over the class of the next decision."""
    total, calls = 0.0, 0.0
    for index in range(len(cell.thresholds)):
        if index != cell.tally[PROTECTED]:
            reject = _reject_pair(cell, index, busy)
            best = pairs[reject, Q]
            if busy < no_room(cell, index):
                best = min(best, pairs[reject + 1, Q])
            total += best * cell.classes[index, OFFERED]
            calls += cell.classes[index, OFFERED]
    return total / max(calls, 1.0)


@jitable
def _update(cell: Cell, pairs: Floats, pair: int, reference: float) -> None:
    own, future = cell.own, 0.0
    for busy in range(pairs.shape[1] - NEXT):
        if pairs[pair, NEXT + busy] > 0:
            future += pairs[pair, NEXT + busy] * _value(cell, pairs, busy)
    # ρτ by (12). Until time has been seen to pass, every stage counts as equally long.
    usual_cost = own[GREEDY_COST] / own[STAGES]
    if own[GREEDY_SECONDS] > 1e-9:
        usual_cost = own[GREEDY_COST] / own[GREEDY_SECONDS] * pairs[pair, MEAN_SOJOURN]
    target = pairs[pair, MEAN_COST] - usual_cost + future / pairs[pair, VISITS] - reference
    alpha = own[ALPHA] / (1 + own[ALPHA_DECAY] * own[STAGES])
    target = min(max(target, -_LARGEST_Q), _LARGEST_Q)
    pairs[pair, Q] += alpha * (target - pairs[pair, Q])  # (11)


@jitable
def _update_many(cell: Cell, pairs: Floats, first: int) -> None:
    own, commonest = cell.own, 0
    for pair in range(len(pairs)):
        if pairs[pair, VISITS] > pairs[commonest, VISITS]:
            commonest = pair
    reference, pair = commonest // 2 % (pairs.shape[1] - NEXT), first
    for done in range(int(own[UPDATES])):
        if done > 0:
            pair = (int(own[SWEEP]) + 1) % len(pairs)
            while pairs[pair, VISITS] == 0:  # ends at `first`, if no sooner
                pair = (pair + 1) % len(pairs)
            own[SWEEP] = pair
        _update(cell, pairs, pair, _value(cell, pairs, reference))


@jitable
def set_thresholds(cell: Cell) -> None:
    """The greedy policy need not have a threshold: take the one that agrees with it most often."""
    pairs = _pairs(cell)
    for index in range(len(cell.thresholds)):
        threshold, lead = no_room(cell, index), 0.0
        if index != cell.tally[PROTECTED]:
            for busy in range(threshold - 1, -1, -1):
                reject = _reject_pair(cell, index, busy)
                visits = pairs[reject, VISITS] + pairs[reject + 1, VISITS]
                lead += visits if pairs[reject, Q] < pairs[reject + 1, Q] else -visits
                if lead > 0:
                    threshold, lead = busy, 0.0
        cell.thresholds[index] = threshold


@jitable
def learn(cell: Cell, call: Call) -> None:
    own = cell.own
    own[OPEN_SECONDS] += call.elapsed
    if not call.timed:
        own[OPEN_PAIR] = 0
    if call.call_class == cell.tally[PROTECTED] or own[OPEN_PAIR] == 0:
        return
    pairs, pair = _pairs(cell), int(own[OPEN_PAIR]) - 1
    cost, sojourn = cell.tally[TOTAL_COST] - own[OPEN_COST], own[OPEN_SECONDS]
    own[STAGES] += 1
    pairs[pair, VISITS] += 1
    pairs[pair, NEXT + min(call.busy, int(cell.tally[CAPACITY]))] += 1  # (5)
    pairs[pair, MEAN_COST] += (cost - pairs[pair, MEAN_COST]) / pairs[pair, VISITS]  # (6)
    pairs[pair, MEAN_SOJOURN] += (sojourn - pairs[pair, MEAN_SOJOURN]) / pairs[pair, VISITS]  # (7)
    own[GREEDY_COST] += cost * own[OPEN_GREEDY]
    own[GREEDY_SECONDS] += sojourn * own[OPEN_GREEDY]
    if own[UPDATES] == 1:
        _update(cell, pairs, pair, 0.0)
    else:
        _update_many(cell, pairs, pair)
    set_thresholds(cell)


@jitable
def _regret_of_admitting(cell: Cell, call: Call) -> float:
    pairs, reject = _pairs(cell), _reject_pair(cell, call.call_class, call.busy)
    return float(pairs[reject + 1, Q] - pairs[reject, Q])


@jitable
def decide(cell: Cell, call: Call) -> tuple[bool, int]:
    if call.call_class == cell.tally[PROTECTED]:
        return True, ROOM
    own, rng, regret = cell.own, cell.tally[RNG:], _regret_of_admitting(cell, call)
    admit = greedy = regret <= 0
    cooling = 1 + own[EXPLORATION_DECAY] * own[STAGES]
    if own[SELECTION] == EPSILON_GREEDY and uniform(rng) < own[EPSILON] / cooling:
        admit = uniform(rng) < 0.5
    elif own[SELECTION] == BOLTZMANN:
        admit = uniform(rng) < 1 / (1 + math.exp(min(regret * cooling / own[TEMPERATURE], 700.0)))
    if admit != greedy:
        return admit, EXPLORING
    return admit, ROOM if admit else RESERVED


@jitable
def note(cell: Cell, call: Call, advised: bool, admitted: bool) -> None:
    if call.call_class == cell.tally[PROTECTED]:
        return
    own, fits = cell.own, call.busy < no_room(cell, call.call_class)
    own[OPEN_PAIR] = 1 + _reject_pair(cell, call.call_class, call.busy) + int(admitted)
    if admitted and not fits:  # not an action of the paper's
        own[OPEN_PAIR] = 0
    own[OPEN_GREEDY] = not fits or admitted == (_regret_of_admitting(cell, call) <= 0)
    own[OPEN_COST], own[OPEN_SECONDS] = cell.tally[TOTAL_COST], 0.0


def _tables(cell: Cell) -> dict[int, Floats]:
    """By class, a view indexed by `busy`, action and column."""
    decided = [index for index in range(len(cell.thresholds)) if index != cell.tally[PROTECTED]]
    pairs = _pairs(cell)
    return dict(zip(decided, pairs.reshape(len(decided), -1, 2, pairs.shape[1]), strict=True))


def carry(old: Cell, new: Cell, origins: list[int]) -> None:
    """States are matched by their free units, and mean costs are priced at the new weights."""
    new.own[STAGES:OPEN_PAIR] = old.own[STAGES:OPEN_PAIR]
    before = _tables(old)
    states, growth = int(new.tally[CAPACITY]) + 1, int(new.tally[CAPACITY] - old.tally[CAPACITY])
    was, now = (float(cell.classes[int(cell.tally[PROTECTED]), WEIGHT]) for cell in (old, new))
    old_cost = new_cost = 0.0
    for index, table in _tables(new).items():
        if origins[index] not in before:
            continue
        rows, kept = table[max(growth, 0) :], before[origins[index]][max(-growth, 0) :]
        rows[..., :NEXT] = kept[..., :NEXT]
        for busy in range(states - growth):
            rows[..., NEXT + max(busy + growth, 0)] += kept[..., NEXT + busy]
        rows[:, 0, MEAN_COST] -= old.classes[origins[index], WEIGHT]
        rows[..., MEAN_COST] *= now / was if was > 1e-9 else 1
        rows[:, 0, MEAN_COST] += new.classes[index, WEIGHT]
        old_cost += np.vdot(kept[..., VISITS], kept[..., MEAN_COST])
        new_cost += np.vdot(rows[..., VISITS], rows[..., MEAN_COST])
        if growth:
            scale = _VISITS_CARRIED / np.maximum(rows[..., VISITS], _VISITS_CARRIED)
            rows[..., VISITS] *= scale
            rows[..., NEXT:] *= scale[..., np.newaxis]
    if old_cost > 1e-9:
        new.own[GREEDY_COST] *= new_cost / old_cost
    if growth:
        carried = _pairs(new)[:, VISITS].sum() / max(new.own[STAGES], 1)
        new.own[GREEDY_COST : GREEDY_SECONDS + 1] *= min(carried, 1)


def q_values(cell: Cell) -> Floats:
    values = np.full((len(cell.thresholds), int(cell.tally[CAPACITY]) + 1, 2), math.nan)
    for index, table in _tables(cell).items():
        values[index] = table[..., Q]
    return values


def _words(capacity: int, classes: int) -> int:
    return PAIRS - STAGES + max(classes - 1, 1) * (capacity + 1) * 2 * (NEXT + capacity + 1)


IMAQ = Learner(
    set_thresholds,
    learn,
    decide,
    note,
    parameters=ImaqParameters,
    words=_words,
    carry=carry,
    q_values=q_values,
    max_capacity=lambda classes: math.isqrt(_MOST_STATES_SQUARED // max(classes - 1, 1)) - 1,
)
