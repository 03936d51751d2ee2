"""The cell as a Markov chain on its busy units, and the Bellman equations (3) solved on it.

With calls of one size and one holding time this is the exact birth-death chain. Otherwise the
classes are taken to share the busy units in fixed proportions. Time is in mean holding times.
"""

from typing import NamedTuple

import numpy as np

from app.kernel.jit import Floats, jitable

# A class's row. JUMP and LIMIT are its units and its threshold, in the chain's states. LEAVING is
# one call's departure rate, and OCCUPYING the whole class's, for each state that is busy. CALL_SIZE
# is a real call as a part of one of the chain's.
ARRIVALS, LEAVING, OCCUPYING, JUMP, LOSS_COST, LIMIT, REFUSED, CALL_SIZE, CHAIN_COLUMNS = range(9)

# Too slight to change a decision, and it gives every chain's equations one solution.
_DISCOUNT = 1e-5
_FLOOR = 1e-40  # keeps the far tails clear of subnormal numbers, which are slow
_ROUNDS = 4  # of policy iteration in one plan; the next plan goes on from there


class Chain(NamedTuple):
    classes: Floats
    band: Floats  # scratch: per state, the rates to its neighbours, around its own pivot
    slack: Floats  # scratch
    values: Floats  # h, per state
    shares: Floats  # of the time, per state
    prices: Floats  # per class and state, the later cost that admitting a call causes


@jitable
def new_chain(classes: Floats, states: int) -> Chain:
    reach = 1
    for index in range(len(classes)):
        reach = max(reach, int(classes[index, JUMP]))
    scratch = np.empty((3 + len(classes), states))
    band = np.empty((states, 2 * reach + 1))
    return Chain(classes, band, scratch[0], scratch[1], scratch[2], scratch[3:])


@jitable
def _solve(chain: Chain, held: int, ending: float, costs: Floats) -> None:
    """Expected costs, while one more call holds `held` states and ends at rate `ending`.

    `costs` comes with each state's value after that end, and leaves with the result. Elimination
    is that of Grassmann, Taksar and Heyman (1985), which never subtracts.
    """
    classes, band, slack = chain.classes, chain.band, chain.slack
    states, reach = len(band) - held, band.shape[1] // 2
    for state in range(states):
        for column in range(band.shape[1]):
            band[state, column] = 0.0
        cost = ending * costs[state] + _FLOOR
        for index in range(len(classes)):
            jump = int(classes[index, JUMP])
            if state + held < classes[index, LIMIT]:
                band[state, reach + jump] += classes[index, ARRIVALS]
            else:
                cost += classes[index, ARRIVALS] * classes[index, LOSS_COST]
            band[state, reach - min(jump, state)] += classes[index, OCCUPYING] * state
        leak = ending + _DISCOUNT
        for back in range(min(reach, state), 0, -1):
            factor = band[state, reach - back] * band[state - back, reach]
            band[state, reach - back] = factor
            for ahead in range(1, reach + 1):
                band[state, reach - back + ahead] += factor * band[state - back, reach + ahead]
            leak += factor * slack[state - back]
            cost += factor * costs[state - back]
        slack[state], costs[state] = leak, cost
        for ahead in range(1, reach + 1):
            leak += band[state, reach + ahead]
        band[state, reach] = 1 / leak
    for state in range(states - 1, -1, -1):
        cost = costs[state]
        for ahead in range(1, min(reach, states - 1 - state) + 1):
            cost += band[state, reach + ahead] * costs[state + ahead]
        costs[state] = cost * band[state, reach]


@jitable
def _time_shares(chain: Chain) -> None:
    """The transposed equations, by the elimination that `_solve` left, from an empty cell."""
    band, shares = chain.band, chain.shares
    states, reach = len(band), band.shape[1] // 2
    for state in range(states):
        share = _DISCOUNT if state == 0 else _FLOOR
        for back in range(1, min(reach, state) + 1):
            share += shares[state - back] * band[state - back, reach + back]
        shares[state] = share * band[state, reach]
    for state in range(states - 1, -1, -1):
        for ahead in range(1, min(reach, states - 1 - state) + 1):
            shares[state] += shares[state + ahead] * band[state + ahead, reach - ahead]


@jitable
def evaluate(chain: Chain) -> None:
    """The values, blocking and prices under the present thresholds."""
    classes, values, prices = chain.classes, chain.values, chain.prices
    states, alike = len(values), True
    for state in range(states):
        values[state] = 0.0
    _solve(chain, 0, 0.0, values)
    _time_shares(chain)
    for index in range(len(classes)):
        refused = 0.0
        for state in range(int(classes[index, LIMIT]), states):
            refused += chain.shares[state]
        classes[index, REFUSED] = min(refused, 1.0)
        alike = alike and classes[index, JUMP] == 1 and abs(classes[index, LEAVING] - 1) < 1e-9
    for index in range(len(classes)):
        jump, price = int(classes[index, JUMP]), prices[index]
        for state in range(states - jump):
            price[state] = values[state + jump] if alike else values[state]
        if not alike:  # the call stays for its own class's holding time
            _solve(chain, jump, classes[index, LEAVING], price)
        for state in range(states - jump):
            price[state] -= values[state]


@jitable
def improve(chain: Chain) -> bool:
    """(4), held to one threshold for each class. Gives whether any has moved."""
    classes, moved = chain.classes, False
    for index in range(len(classes)):
        limit, gain = 0, 0.0
        for state in range(len(chain.values) - int(classes[index, JUMP])):
            gain += chain.shares[state] * (classes[index, LOSS_COST] - chain.prices[index, state])
            if gain >= 0:
                limit, gain = state + 1, 0.0
        moved = moved or limit != classes[index, LIMIT]
        classes[index, LIMIT] = limit
    return moved


@jitable
def optimise(chain: Chain) -> None:
    """Policy iteration from the present thresholds, which ends with those it leaves evaluated."""
    for done in range(_ROUNDS + 1):
        evaluate(chain)
        if done == _ROUNDS or not improve(chain):
            return
