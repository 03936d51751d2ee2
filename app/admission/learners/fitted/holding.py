"""Which classes hold the busy units, and how fast each comes free compared with the others.

`busy_by_class` shows both. Without it, each fall in `busy` is shared among the classes that are
small enough to have caused it. A class's speed then shows in whether `busy` falls faster than usual
while that class holds more than usual. That takes calls of different sizes: with one size, the
shares are too vague.
"""

import math

from app.admission.bounds import no_room
from app.admission.learner import Call
from app.admission.learners.fitted.state import (
    DEPARTED,
    DEPARTURE,
    EXPECTED,
    EXPOSURE,
    FREED,
    FREED_VARIANCE,
    HAD_SPLIT,
    HELD,
    SPEED,
    STAGES,
    UNSEEN,
    USUALLY_HELD,
    State,
)
from app.admission.state import CellState
from app.kernel.jit import jitable

_SPEED_MEMORY = 10_000.0  # calls
_USUAL_MEMORY = 500.0
_PRIOR_DEPARTURES = 12.0
_MOST_UNSEEN = 0.02  # more unreported arrivals than this hide the departures


@jitable
def _learn_from_split(cell: CellState, state: State, call: Call) -> None:
    for index in range(len(state.classes)):
        row, units = state.classes[index], cell.classes[index].units
        row[DEPARTED] += (row[HELD] - cell.classes[index].held) / units
        if index == cell.tally.protected and call.busy < no_room(cell, index):
            row[DEPARTED] += state.own[UNSEEN]
        row[EXPECTED] += state.own[DEPARTURE] * cell.classes[index].held / units


@jitable
def _learn_from_total(state: State, call: Call) -> None:
    """One step of a regression, put as the departures that would have taught as much."""
    own, classes = state.own, state.classes
    held, usual, pace = 0.0, 1e-9, 0.0
    for index in range(len(classes)):
        held += classes[index, HELD]
        usual += classes[index, USUALLY_HELD]
        pace += classes[index, HELD] * classes[index, SPEED]
    freed, exposure = held - call.busy, pace * call.elapsed
    step = 1 / min(own[STAGES], _USUAL_MEMORY)
    own[FREED] += step * (freed - own[FREED])
    own[EXPOSURE] += step * (exposure - own[EXPOSURE])
    error = freed - own[FREED] * exposure / (own[EXPOSURE] + 1e-30)
    own[FREED_VARIANCE] += step * (error * error - own[FREED_VARIANCE])
    for index in range(len(classes)):
        row = classes[index]
        lever = own[DEPARTURE] * (row[HELD] - row[USUALLY_HELD] * held / usual)
        if own[STAGES] > _USUAL_MEMORY / 5 and usual > 0.1 * held:
            trust = row[SPEED] * lever / (own[FREED_VARIANCE] + 0.01)
            row[EXPECTED] += trust * lever
            row[DEPARTED] += trust * (lever * row[SPEED] + error)
        row[USUALLY_HELD] += step * (row[HELD] - row[USUALLY_HELD])


@jitable
def learn_speeds(cell: CellState, state: State, call: Call) -> None:
    if call.split:
        if state.own[HAD_SPLIT] > 0:
            _learn_from_split(cell, state, call)
    elif call.timed and call.elapsed > 0 and state.own[UNSEEN] < _MOST_UNSEEN:
        for index in range(1, len(state.classes)):
            if cell.classes[index].units != cell.classes[0].units:
                _learn_from_total(state, call)
                break


@jitable
def _blame(cell: CellState, state: State, index: int, fall: float) -> float:
    """How much of a fall goes to each of this class's units, in proportion."""
    units = cell.classes[index].units
    return float(state.classes[index, SPEED] * math.sqrt(units)) if units <= fall + 0.5 else 0.0


@jitable
def follow_holders(cell: CellState, state: State, call: Call) -> None:
    """Bring HELD up to this call."""
    classes, protected = state.classes, max(int(cell.tally.protected), 0)
    state.own[HAD_SPLIT] = call.split
    if call.split:
        for index in range(len(classes)):
            classes[index, HELD] = cell.classes[index].held
        return
    classes[protected, HELD] += state.own[UNSEEN] * cell.classes[protected].units
    fall, blamed, held = -float(call.busy), 1e-9, 0.0
    for index in range(len(classes)):
        fall += classes[index, HELD]
    for index in range(len(classes)):
        blamed += classes[index, HELD] * _blame(cell, state, index, fall)
    for index in range(len(classes)):
        kept = max(1 - fall * _blame(cell, state, index, fall) / blamed, 1e-3)
        classes[index, HELD] = classes[index, HELD] * kept + 1e-9
        held += classes[index, HELD]
    for index in range(len(classes)):
        classes[index, HELD] *= call.busy / held


@jitable
def update_speeds(state: State, calls: float) -> None:
    for index in range(len(state.classes)):
        row = state.classes[index]
        row[DEPARTED] *= 1 - calls / _SPEED_MEMORY
        row[EXPECTED] *= 1 - calls / _SPEED_MEMORY
        speed = (row[DEPARTED] + _PRIOR_DEPARTURES) / (row[EXPECTED] + _PRIOR_DEPARTURES)
        row[SPEED] = min(max(speed, 0.7 * row[SPEED], 1e-3), 1e3)
