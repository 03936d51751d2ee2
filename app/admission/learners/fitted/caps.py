"""`max_blocking`, by Lagrange's method: raise a class's weight until its cap is met."""

import math

from app.admission.learners.fitted.chain import REFUSED, Chain, optimise
from app.admission.learners.fitted.model import chance_refusals, set_costs, surprise
from app.admission.learners.fitted.state import (
    BLOCKING,
    BOOST,
    DEBT,
    LOWEST_BLOCKING,
    PLANNED_DEPARTURE,
    PLANNED_SPEED,
    RATE,
    State,
)
from app.admission.state import CellState
from app.kernel.jit import jitable

_TRIES = 5  # in one plan
_BOOST_STEP = 0.2
_AIM = 0.85  # of a cap, until the record shows that there is room to go closer
_ALLOWANCE = 0.92  # of a cap: refusals beyond it are a debt, which lowers the aim
_MOST_DEBT = 3.0
_NEAR_LOWEST = 1.1  # the last tenth would shut every other class out


@jitable
def owe(cell: CellState, state: State, index: int, offered: float, refused: float) -> None:
    """Keep the account by which a cap is met even where the model is wrong."""
    row, cap = state.classes[index], cell.classes[index].max_blocking
    if cap < 1:
        excess = (refused - _ALLOWANCE * cap * offered) / chance_refusals(state, index, cap)
        row[DEBT] = min(max(row[DEBT] + excess, -1.0), _MOST_DEBT)


@jitable
def _blocking_alone(cell: CellState, state: State, index: int) -> float:
    """Erlang's B formula, with the cell to this class alone."""
    row, blocking = state.classes[index], 1.0
    load = row[RATE] / (row[PLANNED_SPEED] * state.own[PLANNED_DEPARTURE])
    for calls in range(1, int(cell.tally.capacity / cell.classes[index].units) + 1):
        blocking = load * blocking / (calls + load * blocking)
        if blocking < 1e-30:
            return 0.0
    return float(blocking)


@jitable
def _most_boost(cap: float) -> float:
    return math.log(1e5 / max(cap, 1e-12))


@jitable
def _excess(cell: CellState, state: State, index: int, blocking: float) -> float:
    """The blocking to be expected, given the model's, over what is aimed at."""
    row, cap = state.classes[index], cell.classes[index].max_blocking
    aim = cap * min(_AIM * math.exp(-row[DEBT]), 1.0) / max(surprise(state, index), 1.0)
    near_lowest = _NEAR_LOWEST * row[LOWEST_BLOCKING]
    if row[LOWEST_BLOCKING] <= cap:
        near_lowest = min(near_lowest, cap)
    return float(blocking / max(aim, near_lowest, 1e-30))


@jitable
def optimise_within_caps(cell: CellState, state: State, chain: Chain) -> None:
    """Each boost ebbs a step first, so that it lasts only while it is needed."""
    classes = state.classes
    for index in range(len(classes)):
        row = classes[index]
        if cell.classes[index].max_blocking < 1:
            row[BOOST] = max(row[BOOST] - _BOOST_STEP, 0.0)
            row[LOWEST_BLOCKING] = _blocking_alone(cell, state, index)
            if row[LOWEST_BLOCKING] > cell.classes[index].max_blocking:
                row[DEBT] = min(row[DEBT], 0.0)  # an overload is not repaid afterwards
    for tries in range(_TRIES + 1):
        set_costs(cell, state, chain)
        optimise(chain)
        raised = False
        for index in range(len(classes)):
            cap = cell.classes[index].max_blocking
            if cap < 1 and tries < _TRIES and classes[index, BOOST] < _most_boost(cap):
                excess = _excess(cell, state, index, chain.classes[index, REFUSED])
                if excess > 1:
                    classes[index, BOOST] += max(math.log(excess) / 2, _BOOST_STEP)
                    raised = True
        if not raised:
            return


def cap_status(cell: CellState, state: State, index: int) -> dict[str, float | bool]:
    """A cap is infeasible if its own class's load breaks it, or other caps leave no room for it."""
    row, cap = state.classes[index].tolist(), float(cell.classes[index].max_blocking)
    expected = row[BLOCKING] * (surprise(state, index) if state.own[PLANNED_DEPARTURE] else 1)
    exhausted = row[BOOST] >= _most_boost(cap) or row[DEBT] >= 0.9 * _MOST_DEBT
    return {
        "max_blocking": cap,
        "feasible": row[LOWEST_BLOCKING] <= cap and not (exhausted and expected > cap),
        "lowest_blocking": row[LOWEST_BLOCKING],
    }
