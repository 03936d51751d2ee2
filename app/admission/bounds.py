"""What the capacity and the classes' bounds allow, whatever the learner."""

from app.admission.state import CellState
from app.kernel.jit import jitable


@jitable
def no_room(cell: CellState, call_class: int) -> int:
    """The lowest `busy` at which a call of this class doesn't fit."""
    return int(cell.tally.capacity - cell.classes[call_class].units) + 1


@jitable
def highest_threshold(cell: CellState, call_class: int) -> int:
    """It leaves free what the other classes have reserved and aren't known to hold."""
    threshold = no_room(cell, call_class)
    if not cell.classes[call_class].always_admit:
        for index, other in enumerate(cell.classes):
            if index != call_class:
                threshold -= max(int(other.reserved_units - other.held), 0)
    return max(threshold, 0)


@jitable
def bounded_threshold(cell: CellState, call_class: int) -> int:
    own, highest = cell.classes[call_class], highest_threshold(cell, call_class)
    return highest if own.always_admit else min(int(own.threshold), highest)


@jitable
def at_limit(cell: CellState, call_class: int) -> bool:
    own = cell.classes[call_class]
    return 0 <= own.max_units < own.held + own.units
