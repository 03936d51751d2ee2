"""`fitted`: estimate the traffic's rates, and solve the cell's Bellman equations for them.

It solves the average-cost equations (3) and (4) of El-Alfy, Yao and Heffes, and gives the same
kind of Q-table. The paper estimates a transition row for every state and action. This estimates
only a few rates, so every call informs every state, no call is refused to explore, and a change of
traffic, capacity or weights shows at once.

Bursty traffic is refused more often than a Poisson model expects. So each class's weight is scaled
by its real refusals over the predicted ones.

>>> from app.admission.gate import Gate
>>> gate = Gate(capacity=20, algorithm="fitted")
>>> for call in range(200):  # a busy cell, and every other call a handoff
...     _ = gate.admit(14 + call % 3, ("new", "handoff")[call % 2], at=10 * call)
>>> gate.admit(15), gate.admit(19), gate.admit(19, "handoff")
(True, False, True)
"""

from typing import Any

import numpy as np

from app.admission.bounds import no_room
from app.admission.learner import Call, Learner
from app.admission.learners.complete_sharing import COMPLETE_SHARING
from app.admission.learners.fitted.caps import cap_status, optimise_within_caps, owe
from app.admission.learners.fitted.chain import CALL_SIZE, LOSS_COST, REFUSED, evaluate
from app.admission.learners.fitted.estimation import BLOCK, estimate, record
from app.admission.learners.fitted.model import (
    adopt_estimates,
    cell_chain,
    state_of,
    state_units,
    threshold_of,
)
from app.admission.learners.fitted.shadow import note_difference, price_differences
from app.admission.learners.fitted.state import (
    BLOCKING,
    CALLS,
    HELD,
    MEMORIES,
    PLANNED_DEPARTURE,
    PREDICTED,
    REFUSALS,
    SAVING,
    SHADOW_LEFT,
    SINCE_PLAN,
    SPEED,
    STAGES,
    STEADY_DEPARTURE,
    STEADY_UNSEEN,
    UNSEEN,
    State,
    carry,
    layout,
    state_view,
)
from app.admission.state import CellState, ClassTally, Tally
from app.kernel.jit import Floats, Kernel, jitable
from app.kernel.state import Bytes, Rows, table

# A plan's work grows with the cell, and so does the number of calls in a holding time.
_STATES_PER_CALL = 4
_PLANS_TO_SETTLE = 5
_REFUSAL_MEMORY = 10_000.0  # calls of the class
_SHADOW_CALLS = 100.0


@jitable
def _plan(cell: CellState, state: State) -> None:
    adopt_estimates(cell, state)
    chain = cell_chain(cell, state)
    optimise_within_caps(cell, state, chain)
    price_differences(cell, state, chain)
    for index in range(len(state.classes)):
        cell.classes[index].threshold = threshold_of(cell, chain, index)
        state.classes[index, BLOCKING] = chain.classes[index, REFUSED]
    state.own[SINCE_PLAN] = 0


@jitable
def _account(cell: CellState, state: State, index: int, offered: float, refused: float) -> None:
    """Set refusals against the model's and the cap's, unless another policy caused them."""
    if state.own[SHADOW_LEFT] == 0 and state.own[PLANNED_DEPARTURE] > 0:
        row, kept = state.classes[index], max(1 - offered / _REFUSAL_MEMORY, 0.0)
        row[REFUSALS] = row[REFUSALS] * kept + refused
        row[PREDICTED] = row[PREDICTED] * kept + offered * row[BLOCKING]
        owe(cell, state, index, offered, refused)


@jitable
def learn(cell: CellState, call: Call) -> None:
    state, protected = state_view(cell), int(cell.tally.protected)
    own = state.own
    record(cell, state, call)
    own[SHADOW_LEFT] = _SHADOW_CALLS if cell.tally.in_shadow else max(own[SHADOW_LEFT] - 1, 0.0)
    if protected >= 0 and call.follows:
        refused = call.unseen_refusals
        if refused < 0:
            refused = own[UNSEEN] if call.busy >= no_room(cell, protected) else 0.0
        _account(cell, state, protected, own[UNSEEN], refused)
    own[SINCE_PLAN] += 1
    if state.sums[MEMORIES, CALLS] >= BLOCK:
        estimate(cell, state)
        states = cell.tally.capacity / state_units(cell)
        if own[SINCE_PLAN] >= min(states / _STATES_PER_CALL, own[STAGES] / 2):
            _plan(cell, state)


@jitable
def note(cell: CellState, call: Call, advised: bool, admitted: bool) -> None:
    state = state_view(cell)
    if admitted:
        state.classes[call.call_class, HELD] += cell.classes[call.call_class].units
    if admitted != advised and call.busy < no_room(cell, call.call_class):
        note_difference(state, call, admitted)
    _account(cell, state, call.call_class, 1.0, 0.0 if admitted else 1.0)


def _settle(tally: Rows[Tally], classes: Rows[ClassTally], own: Bytes) -> None:
    cell = CellState(tally[0], classes, own)
    for _ in range(_PLANS_TO_SETTLE):
        _plan(cell, state_view(cell))


def _tabulate(tally: Rows[Tally], classes: Rows[ClassTally], own: Bytes, q: Floats) -> None:
    """(8), relative to an empty cell."""
    cell = CellState(tally[0], classes, own)
    chain = cell_chain(cell, state_view(cell))
    evaluate(chain)
    for index in range(len(q)):
        size = chain.classes[index, CALL_SIZE]
        for busy in range(q.shape[1]):
            where = state_of(cell, chain, index, float(busy))
            value = chain.values[where] - chain.values[0]
            q[index, busy, 0] = value + chain.classes[index, LOSS_COST] * size
            if busy < no_room(cell, index):
                q[index, busy, 1] = value + chain.prices[index, where] * size


_CELL = (Tally, ClassTally, "u1[::1]")
_SETTLE = Kernel(_settle, *_CELL)
_TABULATE = Kernel(_tabulate, *_CELL, "f8[:,:,::1]")


def set_thresholds(cell: CellState) -> None:
    """Until it has seen some calls, it admits all that fit."""
    state = state_view(cell)
    COMPLETE_SHARING.set_thresholds(cell)
    state.classes[state.classes[:, SPEED] == 0, SPEED] = 1
    if state.own[PLANNED_DEPARTURE] > 0:
        _SETTLE(np.array([cell.tally]), cell.classes, cell.learner)


def q_values(cell: CellState) -> Floats:
    q = np.zeros((len(cell.classes), int(cell.tally.capacity) + 1, 2))
    if state_view(cell).own[PLANNED_DEPARTURE] > 0:
        _TABULATE(np.array([cell.tally]), cell.classes, cell.learner.copy(), q)
    else:
        q[..., 0] = table(ClassTally, cell.classes)["weight"][:, np.newaxis]
    return q


def status(cell: CellState, names: list[str]) -> dict[str, Any]:
    state = state_view(cell)
    known = state.own[PLANNED_DEPARTURE] > 0
    rates = state.own[STEADY_DEPARTURE] * state.classes[:, SPEED] * cell.tally.latest_calls
    seconds = float(cell.tally.latest_seconds)
    return {
        "holding_seconds": {
            name: seconds / rate if rate > 0 and seconds > 0 else None
            for name, rate in zip(names, rates.tolist(), strict=True)
        },
        "predicted_blocking": {
            name: blocking if known else None
            for name, blocking in zip(names, state.classes[:, BLOCKING].tolist(), strict=True)
        },
        "caps": {
            name: cap_status(cell, state, index)
            for index, name in enumerate(names)
            if cell.classes[index].max_blocking < 1
        },
        "estimated_saving": float(state.own[SAVING]),
    }


FITTED = Learner(
    set_thresholds,
    learn,
    note=note,
    layout=layout,
    carry=carry,
    q_values=q_values,
    unseen_share=lambda cell: float(state_view(cell).own[STEADY_UNSEEN]),
    status=status,
    meets_caps=True,
)
