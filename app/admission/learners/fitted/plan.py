"""Policy iteration on the cell's chain, within its caps and a bound on the time."""

import math

from app.admission.bounds import no_room
from app.admission.learners.fitted.caps import decay_boosts, raise_boosts
from app.admission.learners.fitted.chain import Chain, evaluate, improve, value_after
from app.admission.learners.fitted.model import (
    cell_chain,
    limited_share,
    set_losses,
    state_microseconds,
    state_of,
    threshold_of,
)
from app.admission.learners.fitted.state import plans_of
from app.admission.state import CellState, cell_state
from app.kernel.jit import Floats, Kernel, jitable
from app.kernel.state import Bytes

_MOVES = 3  # for one set of weights; the next plan goes on from there
_EVALUATIONS = 12  # in one plan
_SETTLING_PLANS = 12  # from complete sharing, as after a change of configuration
_LEVELLED_PLANS = 2  # the first of those: a levelled chain takes long strides safely
_SETTLING_MICROSECONDS = 3_000.0  # after which only one plan on the true chain may still start


@jitable
def _adopt(cell: CellState, chain: Chain) -> None:
    for index, each in enumerate(plans_of(cell)):
        limited = limited_share(cell, index)
        each.blocking = limited + (1 - limited) * chain.classes[index].blocking


@jitable
def plan(cell: CellState, levelled: bool) -> float:
    """It ends on thresholds that it has evaluated. Gives about how many microseconds it took."""
    decay_boosts(cell)
    chain, moves, evaluations = cell_chain(cell, levelled), 0, 0
    for evaluations in range(1, _EVALUATIONS + 1):
        cost = evaluate(chain)
        if not math.isfinite(cost):
            return 0.0
        if evaluations == _EVALUATIONS:
            break
        if moves < _MOVES and improve(chain, cost):
            moves += 1
        elif raise_boosts(cell, chain):
            moves = 0
            set_losses(cell, chain)
        else:
            break
    _adopt(cell, chain)
    for index, each in enumerate(cell.classes):
        each.threshold = threshold_of(cell, chain, index)
    return evaluations * len(chain.shares) * state_microseconds(chain.classes, chain.terms)


@jitable
def _tabulate(cell: CellState, chain: Chain, q: Floats) -> None:
    """(8) of El-Alfy, Yao and Heffes, relative to the chain's emptiest state."""
    empty = value_after(chain, 0, 0, 0.0)
    for index in range(len(q)):
        each, state = chain.classes[index], -1
        value = price = 0.0
        for row in range(q.shape[1]):
            if state != state_of(cell, chain, index, row):
                state = state_of(cell, chain, index, row)
                value = price = value_after(chain, state, 0, 0.0) - empty
                if state + each.jump < len(chain.shares):
                    price = value_after(chain, state, each.jump, each.work) - empty - value
            q[index, row, 0] = value + each.loss * each.call_size
            q[index, row, 1] = value + price * each.call_size


def _solve(state: Bytes, replan: bool, q: Floats) -> None:
    """Find the thresholds afresh, or only evaluate the present ones. Then fill `q`."""
    cell, spent = cell_state(state), 0.0
    if replan:
        for index, each in enumerate(cell.classes):
            each.threshold = no_room(cell, index)
        for done in range(_SETTLING_PLANS):
            if done == _LEVELLED_PLANS or spent < _SETTLING_MICROSECONDS:
                spent += plan(cell, done < _LEVELLED_PLANS)
    chain = cell_chain(cell, False)
    for _ in range(_MOVES):  # the reference follows the blocking
        evaluate(chain)
    _adopt(cell, chain)
    _tabulate(cell, chain, q)


SOLVE = Kernel(_solve, "u1[::1]", "b1", "f8[:,:,::1]", threaded=True)
