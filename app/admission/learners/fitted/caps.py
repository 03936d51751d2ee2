"""`max_blocking`, by Lagrange's method: (22) to (24) of docs/fitted.md."""

import math

from app.admission.learners.fitted.chain import Chain
from app.admission.learners.fitted.model import (
    arrival_rate,
    chance_refusals,
    erlang_b,
    excess_refusals,
    limited_share,
)
from app.admission.learners.fitted.state import plans_of
from app.admission.state import CellState
from app.admission.traffic.estimator import class_estimates
from app.kernel.jit import jitable

_BOOST_STEP = 0.2  # about what moves a threshold by one in a small cell
_AIM = 0.85  # of a cap, until the record shows that there is room to go closer
_ALLOWANCE = 0.92  # of a cap: refusals beyond it are a debt, which lowers the aim
_MOST_DEBT = 3.0  # so the aim falls twentyfold at most
_NEAR_LOWEST = 1.1  # the last tenth would shut every other class out
_MOST_BOOST = 1e5  # over the cap: by then no other weight counts


@jitable
def update_debt(cell: CellState, index: int, offered: float, refused: float) -> None:
    """(23): the account by which a cap is met even where the model is wrong."""
    plan, cap = plans_of(cell)[index], cell.classes[index].max_blocking
    if cap < 1:
        chance = chance_refusals(class_estimates(cell, index), cap, arrival_rate(cell, index))
        excess = (refused - _ALLOWANCE * cap * offered) / chance
        plan.debt = min(max(plan.debt + excess, -1.0), _MOST_DEBT)


@jitable
def _blocking_alone(cell: CellState, index: int) -> float:
    """With the cell to this class alone, but for the bounds."""
    own, units = cell.classes[index], cell.tally.capacity
    for other in range(0 if own.always_admit else len(cell.classes)):
        units -= cell.classes[other].reserved_units * (other != index)
    load = arrival_rate(cell, index) / class_estimates(cell, index).departure
    return max(erlang_b(load, units // own.units), limited_share(cell, index))


@jitable
def decay_boosts(cell: CellState) -> None:
    """Before a plan each boost falls a step, so that it lasts only while it is needed."""
    for index, plan in enumerate(plans_of(cell)):
        if cell.classes[index].max_blocking < 1:
            plan.boost = max(plan.boost - _BOOST_STEP, 0.0)


@jitable
def raise_boosts(cell: CellState, chain: Chain) -> bool:
    """(22) and (24), for the thresholds that the chain has evaluated. Gives whether any rose."""
    raised = False
    for index, plan in enumerate(plans_of(cell)):
        cap = cell.classes[index].max_blocking
        if cap >= 1:
            continue
        lowest = _blocking_alone(cell, index)
        blocking = max(chain.classes[index].blocking, limited_share(cell, index))
        burstiness = excess_refusals(class_estimates(cell, index), plan, arrival_rate(cell, index))
        aim = cap * min(_AIM * math.exp(-plan.debt), 1.0) / max(burstiness, 1.0)
        aim = max(aim, _NEAR_LOWEST * lowest if lowest > cap else min(_NEAR_LOWEST * lowest, cap))
        most = math.log(_MOST_BOOST / max(cap, 1e-12))
        exhausted = plan.boost >= most - _BOOST_STEP and blocking > aim
        plan.lowest_blocking = max(lowest, blocking * burstiness) if exhausted else lowest
        if plan.lowest_blocking > cap:
            plan.debt = min(plan.debt, 0.0)  # an overload is not repaid afterwards
        if blocking > aim and plan.boost < most:
            step = max(math.log(blocking / max(aim, 1e-30)) / 2, _BOOST_STEP)
            plan.boost, raised = min(plan.boost + step, most), True
    return raised
