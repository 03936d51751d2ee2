"""The cell as a Markov chain, and its Bellman equations: (12) to (17) of docs/fitted.md.

The true state is a count for each class. The chain keeps the busy units exactly, and for each of
them a quadratic in x, the work that the calls in progress still have to do. That tells a cell
full of long calls from one full of short ones. With one holding time x says nothing, and is left
out: calls of one size then give the exact birth-death chain.
"""

import math
from typing import Annotated, NamedTuple

import numpy as np

from app.admission.traffic.state import CLUSTER_PLACES
from app.kernel.jit import Floats, jitable
from app.kernel.state import Record, Rows

TERMS = 3  # 1, x and x²: a line can't show that a threshold steadies the count of long calls
_DISCOUNT = 1e-5  # of the slowest departure rate: it gives the equations one solution
_FLOOR = 1e-40  # keeps the far tails clear of subnormal numbers, which are slow
_RARE = 1e-9  # in states less likely than this, the solution says nothing of x
_LEAST_CARRIED = 0.02  # of a class's load: the reference must have room for a class that is shut
_STRIDE = 0.35  # standard deviations of `busy` by which one move may change a class's load
_SELDOM = 0.05  # a threshold rises through the emptiest states, up to this share of the time,
_SLIGHT = 0.015  # while that adds less than this share to the cost

Moments = tuple[float, float, float, float, float]


class ChainClass(Record):
    """Sizes and thresholds are in the chain's states."""

    arrivals: float
    departure: float  # the rate at which one call ends
    loss: float  # the cost of refusing one
    jump: int  # its size
    limit: int  # its threshold
    ceiling: int  # the highest that its bounds allow
    free: bool  # whether `limit` may move
    blocking: float
    places: Annotated[Floats, np.float64, CLUSTER_PLACES]  # its calls, by place in their cluster
    call_size: float  # a real call, as a part of one of the chain's
    load: float  # in calls, under the reference distribution
    work: float  # what one call adds to x


class Chain(NamedTuple):
    classes: Rows[ChainClass]
    below: float  # states under the first one, which a large cell's chain leaves out
    terms: int
    mean: Floats  # of the work, per state
    moments: Floats  # of x, the work less that mean, per state and power
    calls: Floats  # in progress, per state and class
    band: Floats  # the equations, per state and term, each around its own pivot
    values: Floats  # per state and term: the coefficients of h
    density: Floats  # and of the stationary distribution, over the reference
    shares: Floats  # of the time, per state


@jitable
def reach_of(classes: Rows[ChainClass]) -> int:
    """The longest move."""
    reach = 1
    for each in classes:
        for place in range(CLUSTER_PLACES):
            if each.places[place] > 0:
                reach = max(reach, each.jump * (place + 1))
    return reach


@jitable
def new_chain(classes: Rows[ChainClass], below: int, states: int, terms: int) -> Chain:
    width = 2 * (reach_of(classes) + 1) * terms - 1
    return Chain(
        classes,
        float(below),
        terms,
        np.empty(states),
        np.empty((states, 2 * TERMS - 1)),
        np.empty((states, len(classes))),
        np.empty((states * terms, width)),
        np.empty(states * terms),
        np.empty(states * terms),
        np.empty(states),
    )


@jitable
def _shifted(moments: Floats, state: int, shift: float) -> Moments:
    """The moments of x + shift, where x has mean 0."""
    second, third, fourth = moments[state, 2], moments[state, 3], moments[state, 4]
    square = shift * shift
    return (
        1.0,
        shift,
        second + square,
        third + shift * (3 * second + square),
        fourth + shift * (4 * third + shift * (6 * second + square)),
    )


@jitable
def _mixed(moments: Floats, state: int, power: int, shifted_power: int, shift: float) -> float:
    """The mean of x^power · (x + shift)^shifted_power."""
    mixed = moments[state, power + shifted_power]
    if shifted_power > 0:
        mixed += shifted_power * shift * moments[state, power + shifted_power - 1]
    if shifted_power > 1:
        mixed += shift * shift * moments[state, power]
    return float(mixed)


@jitable
def _set_work(classes: Rows[ChainClass]) -> None:
    """(12), scaled so that x has variance 1 and is uncorrelated with the busy units."""
    weight, usual, variance = 0.0, 0.0, _FLOOR
    for each in classes:
        each.load = each.arrivals / each.departure * max(1 - each.blocking, _LEAST_CARRIED)
        weight += each.load * each.jump**2
        usual += each.load * each.jump**2 / each.departure
    for each in classes:
        each.work = each.jump * (1 / each.departure - usual / weight)
        variance += each.load * each.work**2
    for each in classes:
        each.work /= math.sqrt(variance)


@jitable
def _set_reference(chain: Chain) -> None:
    """(13): Kaufman and Roberts's recursion for the loads that are carried, with x's moments."""
    classes, mean, moments, calls = chain.classes, chain.mean, chain.moments, chain.calls
    weights, reach = chain.shares, reach_of(classes)
    _set_work(classes)
    for state in range(len(weights)):
        weight, busy = 0.0, chain.below + state
        for index in range(len(classes)):
            each = classes[index]
            calls[state, index] = each.load * weights[state - each.jump] * (state >= each.jump)
            weight += calls[state, index] * each.jump / max(busy, 1.0)
        weights[state] = weight if state > 0 else 1.0
        mean[state], second, third, fourth = 0.0, 0.0, 0.0, 0.0
        if state == 0:
            second = chain.below / (chain.below + len(weights))
            fourth = 3 * second * second
        for index in range(len(classes)):
            each = classes[index]
            if state >= each.jump and weight > 0:
                calls[state, index] /= weight
                part = calls[state, index] * each.jump / busy
                mean[state] += part * (mean[state - each.jump] + each.work)
        for index in range(len(classes) if chain.terms > 1 else 0):
            each = classes[index]
            if state >= each.jump and weight > 0:
                part, before = calls[state, index] * each.jump / busy, state - each.jump
                shifted = _shifted(moments, before, mean[before] + each.work - mean[state])
                second += part * shifted[2]
                third += part * shifted[3]
                fourth += part * shifted[4]
        moments[state, 0], moments[state, 1], moments[state, 2] = 1.0, 0.0, second
        moments[state, 3], moments[state, 4] = third, fourth
        if weight > 0 and not 1e-50 < weight < 1e50:  # only their ratios matter
            for recent in range(max(state - reach, 0), state + 1):
                weights[recent] /= weight


@jitable
def _set_equations(chain: Chain, discount: float) -> None:
    """(14). Leaves each state's cost rate in `values`."""
    classes, band, moments, mean = chain.classes, chain.band, chain.moments, chain.mean
    terms, middle, costs, calls = chain.terms, band.shape[1] // 2, chain.values, chain.calls
    band.fill(0.0)
    for state in range(len(mean)):
        leaving, cost, first = discount, _FLOOR, state * terms
        for index in range(len(classes)):
            each = classes[index]
            limit, jump = min(each.limit, each.ceiling), each.jump
            for place in range(CLUSTER_PLACES):
                rate, after = each.arrivals * each.places[place], state + (place + 1) * jump
                if rate == 0:
                    break
                if after - jump >= limit:
                    cost += rate * each.loss
                    continue
                if after < limit and place + 1 < CLUSTER_PLACES:  # the larger clusters go further
                    rate -= each.arrivals * each.places[place + 1]
                leaving += rate
                shift = mean[state] + (place + 1) * each.work - mean[after]
                for i in range(terms):
                    for j in range(terms):
                        column = middle + (after - state) * terms + j - i
                        band[first + i, column] -= rate * _mixed(moments, state, i, j, shift)
            if state >= jump:
                rate, before = each.departure * calls[state, index], state - jump
                shift = mean[before] + each.work - mean[state]
                shifted = _shifted(moments, before, shift)
                for i in range(terms):
                    for j in range(terms):
                        column = middle - jump * terms + j - i
                        band[first + i, column] -= rate * _mixed(moments, before, j, i, shift)
                        band[first + i, middle + j - i] += rate * shifted[i + j]
        for i in range(terms):
            costs[first + i] = cost * moments[state, i]
            for j in range(terms):
                band[first + i, middle + j - i] += leaving * moments[state, i + j]
            if i > 0:  # x can't vary in the emptiest states
                band[first + i, middle] += discount


@jitable
def _solve(band: Floats, values: Floats, density: Floats, discount: float) -> None:
    """Gaussian elimination, for the values and, transposed, for the density from an empty cell."""
    size, middle = len(band), band.shape[1] // 2
    density.fill(_FLOOR)
    density[0] = discount
    for row in range(size):
        span, inverse = min(middle, size - 1 - row), 1 / band[row, middle]
        band[row, middle] = inverse
        density[row] *= inverse
        for down in range(1, span + 1):
            density[row + down] -= density[row] * band[row, middle + down]
            factor = band[row + down, middle - down] * inverse
            if factor != 0:
                band[row + down, middle - down] = factor
                values[row + down] -= factor * values[row]
                for ahead in range(1, span + 1):
                    band[row + down, middle - down + ahead] -= factor * band[row, middle + ahead]
    for row in range(size - 1, -1, -1):
        value, share = values[row], density[row]
        for ahead in range(1, min(middle, size - 1 - row) + 1):
            value -= band[row, middle + ahead] * values[row + ahead]
            share -= band[row + ahead, middle - ahead] * density[row + ahead]
        values[row], density[row] = value * band[row, middle], share


@jitable
def evaluate(chain: Chain) -> float:
    """The values and each class's blocking, (15), under the present thresholds. Gives the cost."""
    classes, shares, density, terms = chain.classes, chain.shares, chain.density, chain.terms
    slowest, traffic, total, cost = math.inf, 0.0, 0.0, 0.0
    for each in classes:
        slowest, traffic = min(slowest, each.departure), traffic + each.arrivals
    discount = _DISCOUNT * max(slowest, _DISCOUNT * traffic)
    shares.fill(0.0)
    _set_reference(chain)
    _set_equations(chain, discount)
    _solve(chain.band, chain.values, density, discount)
    for state in range(len(shares)):
        share, first = 0.0, state * terms
        for term in range(terms):
            share += density[first + term] * chain.moments[state, term]
        for term in range(terms):  # from here on, the density given the state
            density[first + term] = density[first + term] / share if share > _RARE else term == 0
        shares[state] = share if share > _FLOOR else _FLOOR
        total += shares[state]
    shares /= total
    for each in classes:
        each.blocking, limit = 0.0, min(each.limit, each.ceiling)
        for place in range(CLUSTER_PLACES):
            if each.places[place] > 0:
                each.blocking += (
                    each.places[place] * shares[max(limit - place * each.jump, 0) :].sum()
                )
        each.blocking = min(each.blocking, 1.0)
        cost += each.arrivals * each.loss * each.blocking
    return cost


@jitable
def value_after(chain: Chain, state: int, jump: int, work: float) -> float:
    """The mean of h, once a call of this size and work has joined those of `state`."""
    terms, after, value = chain.terms, state + jump, 0.0
    shift = chain.mean[state] + work - chain.mean[after]
    for i in range(terms):
        for j in range(terms):
            weight = chain.density[state * terms + i] * _mixed(chain.moments, state, i, j, shift)
            value += weight * chain.values[after * terms + j]
    return value


@jitable
def _gain(chain: Chain, each: ChainClass, state: int) -> float:
    """(16): the cost a unit of time saved by admitting this class in this state."""
    price = value_after(chain, state, each.jump, each.work) - value_after(chain, state, 0, 0.0)
    return float(each.arrivals * chain.shares[state] * (each.loss - price))


@jitable
def improve(chain: Chain, cost: float) -> bool:
    """(17), held to one threshold for each class. Gives whether any has moved."""
    shares, moved = chain.shares, False
    for each in chain.classes:
        if not each.free:
            continue
        top, low, high = len(shares) - each.jump, 0, len(shares) - each.jump
        if chain.terms > 1:  # the prices hold only near the present loads
            load = each.arrivals / each.departure * each.jump
            stride = _STRIDE * math.sqrt(chain.below + len(shares)) / load
            low, high = max(min(each.limit, each.ceiling) - 1, 0), min(each.limit + 1, top)
            lowered, raised = shares[low], shares[high - 1]
            while low > 0 and lowered + shares[low - 1] < stride:
                low, lowered = low - 1, lowered + shares[low - 1]
            while high < top and raised + shares[high] < stride:
                high, raised = high + 1, raised + shares[high]
        limit, gain, emptier, allowance = low, 0.0, shares[:low].sum(), _SLIGHT * cost
        for state in range(low, high):
            gain += _gain(chain, each, state)
            emptier += shares[state]
            if gain >= 0 or (emptier < _SELDOM and gain >= -allowance):
                limit, gain, allowance = state + 1, 0.0, allowance + min(gain, 0.0)
        moved = moved or limit != each.limit
        each.limit = limit
    return moved
