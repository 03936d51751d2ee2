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
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from app.admission.bounds import no_room
from app.admission.events import EXPLORING, RESERVED, ROOM
from app.admission.learner import Call, Learner
from app.admission.state import CellState
from app.admission.upgrades import imaq_1
from app.kernel.draws import uniform
from app.kernel.jit import Floats, jitable
from app.kernel.parameters import Parameters
from app.kernel.state import Record, Rows, copy_fields, inlined, rows, size, table, view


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


class Progress(Record):
    stages: float  # k
    greedy_cost: float  # the two sums of (12)
    greedy_seconds: float
    sweep: int  # the last pair that had a further update
    open_pair: int  # 1 + the pair that opened this stage, or 0 if the stage is spoilt
    open_greedy: bool
    open_cost: float  # the cell's total cost when it opened
    open_seconds: float


class Pair(Record):
    """A state and an action."""

    q: float
    visits: float
    mean_cost: float
    mean_sojourn: float


class Transition(Record):
    visits: float


class Model(NamedTuple):
    params: ImaqParameters
    progress: Progress
    pairs: Rows[Pair]  # by class, `busy` and action
    transitions: Rows[Transition]  # by pair and next `busy`


_EPSILON_GREEDY = ImaqParameters.choice("selection", "epsilon-greedy")
_BOLTZMANN = ImaqParameters.choice("selection", "boltzmann")

_MOST_STATES_SQUARED = 201 * 201  # 660 KB, all read and written for each batch
_LARGEST_Q = 1e30  # keeps the table finite where a large alpha makes it swing
_VISITS_CARRIED = 50.0  # what a pair's averages count for after the cell has changed


@jitable
def _pair_count(capacity: int, classes: int) -> int:
    return 2 * max(classes - 1, 1) * (capacity + 1)


def _layout(capacity: int, classes: int) -> list[tuple[type[Record], int]]:
    pairs = _pair_count(capacity, classes)
    return [(Progress, 1), (Pair, pairs), (Transition, pairs * (capacity + 1))]


@inlined
def _model(cell: CellState) -> Model:
    stored, pairs = cell.learner, _pair_count(int(cell.tally.capacity), len(cell.classes))
    start = size(ImaqParameters) + size(Progress)
    return Model(
        view(ImaqParameters, stored, 0),
        view(Progress, stored, size(ImaqParameters)),
        rows(Pair, stored, start, pairs),
        rows(
            Transition, stored, start + pairs * size(Pair), pairs * (int(cell.tally.capacity) + 1)
        ),
    )


@jitable
def _reject_pair(cell: CellState, call_class: int, busy: int) -> int:
    """The pair that admits comes next."""
    capacity = int(cell.tally.capacity)
    decided = call_class - 1 if 0 <= cell.tally.protected < call_class else call_class
    return 2 * (decided * (capacity + 1) + min(busy, capacity))


@jitable
def _value(cell: CellState, pairs: Rows[Pair], busy: int) -> float:
    """(9), averaged over the class of the next decision."""
    total, calls = 0.0, 0.0
    for index in range(len(cell.classes)):
        if index != cell.tally.protected:
            reject = _reject_pair(cell, index, busy)
            best = pairs[reject].q
            if busy < no_room(cell, index):
                best = min(best, pairs[reject + 1].q)
            total += best * cell.classes[index].offered
            calls += cell.classes[index].offered
    return total / max(calls, 1.0)


@jitable
def _update(cell: CellState, model: Model, pair: int, reference: float) -> None:
    params, progress, pairs, transitions = model
    states, future = cell.tally.capacity + 1, 0.0
    for busy in range(states):
        visits = transitions[pair * states + busy].visits
        if visits > 0:
            future += visits * _value(cell, pairs, busy)
    # ρτ by (12). Until time has been seen to pass, every stage counts as equally long.
    usual_cost = progress.greedy_cost / progress.stages
    if progress.greedy_seconds > 1e-9:
        usual_cost = progress.greedy_cost / progress.greedy_seconds * pairs[pair].mean_sojourn
    target = pairs[pair].mean_cost - usual_cost + future / pairs[pair].visits - reference
    alpha = params.alpha / (1 + params.alpha_decay * progress.stages)
    target = min(max(target, -_LARGEST_Q), _LARGEST_Q)
    pairs[pair].q += alpha * (target - pairs[pair].q)  # (11)


@jitable
def _update_many(cell: CellState, model: Model, first: int) -> None:
    (params, progress, pairs, _), commonest = model, 0
    for pair in range(len(pairs)):
        if pairs[pair].visits > pairs[commonest].visits:
            commonest = pair
    reference, pair = commonest // 2 % (cell.tally.capacity + 1), first
    for done in range(int(params.updates)):
        if done > 0:
            pair = (progress.sweep + 1) % len(pairs)
            while pairs[pair].visits == 0:  # ends at `first`, if no sooner
                pair = (pair + 1) % len(pairs)
            progress.sweep = pair
        _update(cell, model, pair, _value(cell, pairs, reference))


@jitable
def set_thresholds(cell: CellState) -> None:
    """The greedy policy need not have a threshold: take the one that agrees with it most often."""
    pairs = _model(cell).pairs
    for index in range(len(cell.classes)):
        threshold, lead = no_room(cell, index), 0.0
        if index != cell.tally.protected:
            for busy in range(threshold - 1, -1, -1):
                reject = _reject_pair(cell, index, busy)
                visits = pairs[reject].visits + pairs[reject + 1].visits
                lead += visits if pairs[reject].q < pairs[reject + 1].q else -visits
                if lead > 0:
                    threshold, lead = busy, 0.0
        cell.classes[index].threshold = threshold


@jitable
def learn(cell: CellState, call: Call) -> None:
    params, progress, pairs, transitions = model = _model(cell)
    progress.open_seconds += call.elapsed
    if not call.timed:
        progress.open_pair = 0
    if call.call_class == cell.tally.protected or progress.open_pair == 0:
        return
    pair, states = progress.open_pair - 1, cell.tally.capacity + 1
    cost, sojourn = cell.tally.cost - progress.open_cost, progress.open_seconds
    progress.stages += 1
    pairs[pair].visits += 1
    transitions[pair * states + min(call.busy, states - 1)].visits += 1  # (5)
    pairs[pair].mean_cost += (cost - pairs[pair].mean_cost) / pairs[pair].visits  # (6)
    pairs[pair].mean_sojourn += (sojourn - pairs[pair].mean_sojourn) / pairs[pair].visits  # (7)
    progress.greedy_cost += cost * progress.open_greedy
    progress.greedy_seconds += sojourn * progress.open_greedy
    if params.updates == 1:
        _update(cell, model, pair, 0.0)
    else:
        _update_many(cell, model, pair)
    set_thresholds(cell)


@jitable
def _regret_of_admitting(cell: CellState, call: Call) -> float:
    pairs, reject = _model(cell).pairs, _reject_pair(cell, call.call_class, call.busy)
    return float(pairs[reject + 1].q - pairs[reject].q)


@jitable
def decide(cell: CellState, call: Call) -> tuple[bool, int]:
    if call.call_class == cell.tally.protected:
        return True, ROOM
    params, progress, _, _ = _model(cell)
    rng, regret = cell.tally.rng, _regret_of_admitting(cell, call)
    admit = greedy = regret <= 0
    cooling = 1 + params.exploration_decay * progress.stages
    if params.selection == _EPSILON_GREEDY and uniform(rng) < params.epsilon / cooling:
        admit = uniform(rng) < 0.5
    elif params.selection == _BOLTZMANN:
        admit = uniform(rng) < 1 / (1 + math.exp(min(regret * cooling / params.temperature, 700.0)))
    if admit != greedy:
        return admit, EXPLORING
    return admit, ROOM if admit else RESERVED


@jitable
def note(cell: CellState, call: Call, advised: bool, admitted: bool) -> None:
    if call.call_class == cell.tally.protected:
        return
    progress, fits = _model(cell).progress, call.busy < no_room(cell, call.call_class)
    progress.open_pair = 1 + _reject_pair(cell, call.call_class, call.busy) + int(admitted)
    if admitted and not fits:  # not an action of the paper's
        progress.open_pair = 0
    progress.open_greedy = not fits or admitted == (_regret_of_admitting(cell, call) <= 0)
    progress.open_cost, progress.open_seconds = cell.tally.cost, 0.0


def _tables(cell: CellState) -> dict[int, tuple[NDArray[Any], Floats]]:
    """By class, views of its pairs and their transitions, indexed by `busy` and action."""
    decided = [index for index in range(len(cell.classes)) if index != cell.tally.protected]
    model, shape = _model(cell), (len(decided), cell.tally.capacity + 1, 2)
    pairs = table(Pair, model.pairs).reshape(shape)
    transitions = table(Transition, model.transitions)["visits"].reshape(*shape, -1)
    return dict(zip(decided, zip(pairs, transitions, strict=True), strict=True))


def carry(old: CellState, new: CellState, origins: list[int]) -> None:
    """States are matched by their free units, and mean costs are priced at the new weights."""
    before, progress = _tables(old), _model(new).progress
    copy_fields(_model(old).progress, progress)
    progress.open_pair = 0
    growth = int(new.tally.capacity - old.tally.capacity)
    gained, lost = slice(max(growth, 0), None), slice(max(-growth, 0), None)
    was, now = (float(cell.classes[cell.tally.protected].weight) for cell in (old, new))
    old_cost = new_cost = 0.0
    for index, (all_pairs, all_transitions) in _tables(new).items():
        if origins[index] not in before:
            continue
        pairs, transitions = all_pairs[gained], all_transitions[gained]
        kept, kept_transitions = before[origins[index]][0][lost], before[origins[index]][1][lost]
        pairs[...] = kept
        for busy in range(old.tally.capacity + 1):
            transitions[..., max(busy + growth, 0)] += kept_transitions[..., busy]
        pairs["mean_cost"][:, 0] -= old.classes[origins[index]].weight
        pairs["mean_cost"] *= now / was if was > 1e-9 else 1
        pairs["mean_cost"][:, 0] += new.classes[index].weight
        old_cost += np.vdot(kept["visits"], kept["mean_cost"])
        new_cost += np.vdot(pairs["visits"], pairs["mean_cost"])
        if growth:
            scale = _VISITS_CARRIED / np.maximum(pairs["visits"], _VISITS_CARRIED)
            pairs["visits"] *= scale
            transitions *= scale[..., np.newaxis]
    if old_cost > 1e-9:
        progress.greedy_cost *= new_cost / old_cost
    if growth:
        carried = min(table(Pair, _model(new).pairs)["visits"].sum() / max(progress.stages, 1), 1)
        progress.greedy_cost *= carried
        progress.greedy_seconds *= carried


def q_values(cell: CellState) -> Floats:
    values = np.full((len(cell.classes), cell.tally.capacity + 1, 2), math.nan)
    for index, (pairs, _) in _tables(cell).items():
        values[index] = pairs["q"]
    return values


def _from_version_1(stored: bytes, cell: CellState) -> None:
    model, (totals, pairs, transitions) = _model(cell), imaq_1.read(stored, cell.tally.capacity)
    copy_fields(totals, model.progress)
    copy_fields(pairs, table(Pair, model.pairs))
    table(Transition, model.transitions)["visits"] = transitions.ravel()


IMAQ = Learner(
    set_thresholds,
    learn,
    decide,
    note,
    parameters=ImaqParameters,
    layout=_layout,
    upgrades=[_from_version_1],
    carry=carry,
    q_values=q_values,
    max_capacity=lambda classes: math.isqrt(_MOST_STATES_SQUARED // max(classes - 1, 1)) - 1,
)
