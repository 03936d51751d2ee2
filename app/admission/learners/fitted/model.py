"""The chain that stands for a cell, from its estimated rates."""

import math

import numpy as np

from app.admission.bounds import no_room
from app.admission.learners.fitted.chain import (
    ARRIVALS,
    CALL_SIZE,
    CHAIN_COLUMNS,
    JUMP,
    LEAVING,
    LIMIT,
    LOSS_COST,
    OCCUPYING,
    Chain,
    new_chain,
)
from app.admission.learners.fitted.state import (
    BLOCKING,
    BOOST,
    DEPARTURE,
    PLANNED_DEPARTURE,
    PLANNED_SPEED,
    PREDICTED,
    RATE,
    REFUSALS,
    REPORTED,
    SHARE,
    SPEED,
    UNSEEN,
    State,
)
from app.admission.state import CellState
from app.kernel.jit import jitable

_LONGEST_JUMP = 8  # states; the work grows as its square
_PRIOR_REFUSALS = 20.0
_PRIOR_HOLDING_TIMES = 20.0

# A chain on the total can't tell which calls hold the units. Given their true holding times, it
# reserves too much against slow classes. Given equal ones at the same loads, it trusts the total
# too far. Over random cells, going this far from the first to the second cost least.
_LEVELLING = 0.7


@jitable
def adopt_estimates(cell: CellState, state: State) -> None:
    own, classes = state.own, state.classes
    carried, held = 0.0, 0.0
    for index in range(len(classes)):
        row = classes[index]
        row[RATE] = row[REPORTED] + (own[UNSEEN] if index == cell.tally.protected else 0.0)
        flow = row[RATE] * cell.classes[index].units * max(1 - row[BLOCKING], 0.01) + 1e-12
        row[SHARE] = flow / row[SPEED]
        carried += flow
        held += row[SHARE]
    for index in range(len(classes)):
        classes[index, SHARE] /= held
        classes[index, PLANNED_SPEED] = classes[index, SPEED] * held / carried
    own[PLANNED_DEPARTURE] = own[DEPARTURE] * carried / held


@jitable
def chance_refusals(state: State, index: int, blocking: float) -> float:
    """How many refusals say little, at this blocking. They come in clusters in a large cell."""
    calls = state.classes[index, RATE] * _PRIOR_HOLDING_TIMES / state.own[PLANNED_DEPARTURE]
    return float(_PRIOR_REFUSALS + blocking * calls)


@jitable
def surprise(state: State, index: int) -> float:
    """Refusals over the model's forecast of them: above 1 where arrivals are bursty."""
    row = state.classes[index]
    prior = chance_refusals(state, index, row[BLOCKING])
    return float((row[REFUSALS] + prior) / (row[PREDICTED] + prior))


@jitable
def set_costs(cell: CellState, state: State, chain: Chain) -> None:
    heaviest = 1e-9
    for index in range(len(cell.classes)):
        heaviest = max(heaviest, cell.classes[index].weight)
    for index in range(len(cell.classes)):
        # The floor gives idle units even to calls that weigh nothing.
        weight = max(cell.classes[index].weight, 1e-6 * heaviest)
        weight *= surprise(state, index) * math.exp(state.classes[index, BOOST])
        chain.classes[index, LOSS_COST] = weight / chain.classes[index, CALL_SIZE]


@jitable
def state_units(cell: CellState) -> float:
    """How many units one state of the chain stands for."""
    common, largest = 0, 1
    for index in range(len(cell.classes)):
        units = int(cell.classes[index].units)
        common, largest = math.gcd(common, units), max(largest, units)
    return max(float(common), largest / _LONGEST_JUMP)


@jitable
def state_of(cell: CellState, chain: Chain, index: int, busy: float) -> int:
    """Counted from the state where the class no longer fits, as that is what prices depend on."""
    states = len(chain.values)
    free = math.ceil((no_room(cell, index) - busy) / state_units(cell) - 1e-9)
    return min(max(states - int(chain.classes[index, JUMP]) - free, 0), states - 1)


@jitable
def threshold_of(cell: CellState, chain: Chain, index: int) -> int:
    row = chain.classes[index]
    reserve = (len(chain.values) - row[JUMP] - row[LIMIT]) * state_units(cell)
    return max(no_room(cell, index) - int(reserve + 1e-9), 0) if row[LIMIT] > 0 else 0


@jitable
def cell_chain(cell: CellState, state: State) -> Chain:
    step, classes = state_units(cell), np.zeros((len(cell.classes), CHAIN_COLUMNS))
    top = int(cell.tally.capacity / step + 1e-9)
    for index in range(len(classes)):
        row, known, units = classes[index], state.classes[index], cell.classes[index].units
        row[JUMP] = min(max(int(units / step + 0.5), 1), top)
        slowing = math.exp(_LEVELLING * math.log(known[PLANNED_SPEED]))
        row[CALL_SIZE] = units / (step * row[JUMP] * slowing)
        row[ARRIVALS] = known[RATE] * row[CALL_SIZE] / state.own[PLANNED_DEPARTURE]
        row[LEAVING] = known[PLANNED_SPEED] / slowing
        row[OCCUPYING] = row[LEAVING] * known[SHARE] / row[JUMP]
    chain = new_chain(classes, top + 1)
    for index in range(len(classes)):
        classes[index, LIMIT] = state_of(cell, chain, index, cell.classes[index].threshold)
    set_costs(cell, state, chain)
    return chain
