"""What following the advice would have saved a controller that went its own way.

A policy costs more than the best one by the sum, over its decisions, of Q(taken) − Q(best). The
Q-table exists only during a plan, so until the next one the calls that differed are kept as a
count, and the sums of their `busy` and its square.
"""

import math

from app.admission.bounds import no_room
from app.admission.learner import Call
from app.admission.learners.fitted.chain import CALL_SIZE, LOSS_COST, Chain
from app.admission.learners.fitted.model import state_of
from app.admission.learners.fitted.state import OVERRULED, SAVING, TURNED_AWAY, State
from app.admission.state import CellState
from app.kernel.jit import jitable


@jitable
def note_difference(state: State, call: Call, admitted: bool) -> None:
    row, column = state.classes[call.call_class], OVERRULED if admitted else TURNED_AWAY
    row[column] += 1
    row[column + 1] += call.busy
    row[column + 2] += call.busy * call.busy


@jitable
def _price(cell: CellState, chain: Chain, index: int, busy: float) -> float:
    below, last = float(int(busy)), no_room(cell, index) - 1.0
    low = chain.prices[index, state_of(cell, chain, index, min(below, last))]
    high = chain.prices[index, state_of(cell, chain, index, min(below + 1, last))]
    return float(low + (busy - below) * (high - low))


@jitable
def price_differences(cell: CellState, state: State, chain: Chain) -> None:
    """Prices are convex in `busy`, so take their mean a standard deviation to either side."""
    for index in range(len(state.classes)):
        row, modelled = state.classes[index], chain.classes[index]
        for column in (OVERRULED, TURNED_AWAY):
            calls = row[column]
            if calls > 0:
                mean = row[column + 1] / calls
                spread = math.sqrt(max(row[column + 2] / calls - mean * mean, 0.0))
                spread = min(spread, mean, abs(no_room(cell, index) - 1 - mean))
                price = _price(cell, chain, index, mean - spread) / 2
                price += _price(cell, chain, index, mean + spread) / 2
                excess = (price - modelled[LOSS_COST]) * modelled[CALL_SIZE] * calls
                state.own[SAVING] += excess if column == OVERRULED else -excess
                row[column] = row[column + 1] = row[column + 2] = 0.0
