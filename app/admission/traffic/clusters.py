"""Rare calls that come together, as from the callers to one incident: (11) of docs/fitted.md."""

import math

from app.admission.learner import Call
from app.admission.state import CellState
from app.admission.traffic.state import CLUSTER_PLACES, RARE_SHARE, TrafficState
from app.kernel.jit import jitable

_MEMORY = 1_000.0  # calls of the class
_LEAK = 0.2  # of a call, at each other one: a cell from which nothing leaves shows no clusters


@jitable
def place_call(cell: CellState, traffic: TrafficState, call: Call) -> None:
    """A call's place is the number of its kind for which a full cell would still owe room."""
    freed = max(cell.tally.left_busy - call.busy, 0)
    for index, own in enumerate(traffic.classes):
        units = cell.classes[index].units
        own.backlog = max(own.backlog - freed, 0.0)
        if index == call.call_class and own.share < RARE_SHARE:
            place = min(math.ceil(own.backlog / units), CLUSTER_PLACES - 1)
            for each in range(CLUSTER_PLACES):
                own.places[each] *= 1 - 1 / _MEMORY
            own.places[place] += 1
            own.backlog = (place + 1) * units
        else:
            own.backlog = max(own.backlog - _LEAK * units, 0.0)
