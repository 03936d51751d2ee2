"""`fitted`: solve the cell's Bellman equations for the traffic that it has estimated.

It solves the average-cost equations (3) and (4) of El-Alfy, Yao and Heffes, and gives the same
kind of Q-table. The paper estimates a transition row for every state and action. This needs only
a few rates, so every call informs every state, no call is refused to explore, and a change of
traffic, capacity or weights shows at once. docs/fitted.md has the model.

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
from app.admission.learners.fitted.bursts import note_gap
from app.admission.learners.fitted.caps import update_debt
from app.admission.learners.fitted.model import offered_load
from app.admission.learners.fitted.plan import SOLVE, plan
from app.admission.learners.fitted.state import carry, layout, plans_of, schedule_of
from app.admission.state import CellState
from app.admission.traffic.estimator import estimates_of, is_stuck
from app.admission.traffic.rates import BLOCK
from app.admission.upgrades import fitted_1
from app.kernel.jit import Floats, jitable

_MICROSECONDS_A_CALL = 2.0  # spent on plans
_FALLEN = 0.85  # of the planned load: a surge has ended, and the next plan can't wait
_REFUSAL_MEMORY = 10_000.0  # calls of the class
_SHADOW_CALLS = 100.0  # for the cell to settle under the advice


@jitable
def _account(cell: CellState, index: int, offered: float, refused: float) -> None:
    """Set refusals against the model's and the cap's, unless another policy caused them."""
    if schedule_of(cell).calls_to_trust == 0 and not is_stuck(estimates_of(cell)):
        own, kept = plans_of(cell)[index], max(1 - offered / _REFUSAL_MEMORY, 0.0)
        own.refusals = own.refusals * kept + refused
        own.predicted = own.predicted * kept + offered * own.blocking
        update_debt(cell, index, offered, refused)


@jitable
def learn(cell: CellState, call: Call) -> None:
    schedule, estimates, tally = schedule_of(cell), estimates_of(cell), cell.tally
    schedule.calls_to_trust = (
        _SHADOW_CALLS if tally.in_shadow else max(schedule.calls_to_trust - 1, 0)
    )
    note_gap(cell, call)
    if tally.protected >= 0 and call.follows:
        refused = call.unseen_refusals
        if refused < 0:
            refused = estimates.unseen if call.busy >= no_room(cell, tally.protected) else 0.0
        _account(cell, tally.protected, estimates.unseen, refused)
    schedule.calls_to_plan -= 1
    if estimates.gaps % BLOCK == 0:
        load = offered_load(cell)
        if schedule.calls_to_plan <= 0 or load < _FALLEN * schedule.planned_load:
            calls = plan(cell, False) / _MICROSECONDS_A_CALL
            schedule.calls_to_plan = max(min(calls, estimates.gaps / 4), BLOCK)
            schedule.planned_load = load


@jitable
def note(cell: CellState, call: Call, advised: bool, admitted: bool) -> None:
    _account(cell, call.call_class, 1.0, 0.0 if admitted else 1.0)


def set_thresholds(cell: CellState) -> None:
    SOLVE(cell.whole, True, np.zeros((0, 0, 2)))


def q_values(cell: CellState) -> Floats:
    q = np.zeros((len(cell.classes), cell.tally.capacity + 1, 2))
    SOLVE(cell.whole.copy(), False, q)
    return q


def status(cell: CellState, names: list[str]) -> dict[str, Any]:
    known = estimates_of(cell).gaps >= BLOCK
    blocking = [float(each.blocking) if known else None for each in plans_of(cell)]
    return {"predicted_blocking": dict(zip(names, blocking, strict=True))}


FITTED = Learner(
    set_thresholds,
    learn,
    note=note,
    layout=layout,
    upgrades=[fitted_1.upgrade],
    carry=carry,
    q_values=q_values,
    status=status,
    lowest_blocking=lambda cell, index: float(plans_of(cell)[index].lowest_blocking),
)
