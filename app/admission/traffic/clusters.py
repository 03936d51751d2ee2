"""Rare calls that come together, as from the callers to one incident: (11) of docs/fitted.md."""

import math

from app.admission.learner import Call
from app.admission.state import CellState
from app.admission.traffic.state import CLUSTER_PLACES, Estimates, TrafficState
from app.kernel.jit import jitable

_RARE_SHARE = 0.05  # a commoner class finds a backlog by chance, as Poisson arrivals do
_MEMORY = 1_000.0  # calls of the class
_LEAK = 0.2  # of a call, at each other one: a cell from which nothing leaves shows no clusters


@jitable
def is_rare(cell: CellState, estimates: Estimates, index: int) -> bool:
    """Over hundreds of calls, so that one cluster doesn't make it common."""
    calls, unseen = 0.0, estimates.unseen * (index == cell.tally.protected)
    for each in cell.classes:
        calls += each.latest_offered
    return cell.classes[index].latest_offered + unseen * calls <= _RARE_SHARE * calls


@jitable
def place_call(cell: CellState, traffic: TrafficState, call: Call) -> None:
    """A call's place is the number of its kind for which a full cell would still owe room."""
    freed = max(cell.tally.left_busy - call.busy, 0)
    for index, own in enumerate(traffic.classes):
        units = cell.classes[index].units
        own.backlog = max(own.backlog - freed, 0.0)
        if index == call.call_class and is_rare(cell, traffic.estimates, index):
            place = min(math.ceil(own.backlog / units), CLUSTER_PLACES - 1)
            for each in range(CLUSTER_PLACES):
                own.places[each] *= 1 - 1 / _MEMORY
            own.places[place] += 1
            own.backlog = (place + 1) * units
        else:
            own.backlog = max(own.backlog - _LEAK * units, 0.0)
