"""What a cell learner is given, and what it must provide."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from app.admission.events import RESERVED, ROOM
from app.admission.state import CellState
from app.kernel.jit import Floats, jitable
from app.kernel.parameters import Parameters
from app.kernel.state import Record


class Call(NamedTuple):
    """A call, and what happened between the one before and it."""

    call_class: int
    busy: int
    elapsed: float  # seconds since the call before
    follows: bool  # false for a cell's first call, after a lost request, and with a wild cost
    timed: bool  # it follows, and not after a silence
    unseen_refusals: float  # of the protected class, by the feedback; -1 without any
    split: bool  # each class's `held` is known
    counted: bool  # and by the service's own count


@jitable
def learn_nothing(cell: CellState, call: Call) -> None:
    """For the fixed policies."""


@jitable
def by_threshold(cell: CellState, call: Call) -> tuple[bool, int]:
    if call.busy < cell.classes[call.call_class].threshold:
        return True, ROOM
    return False, RESERVED


@jitable
def note_nothing(cell: CellState, call: Call, advised: bool, admitted: bool) -> None:
    """For the fixed policies."""


@dataclass(frozen=True)
class Learner:
    """For each call the kernel runs `learn`, `decide` if the bounds leave a choice, then `note`.

    Those three are `jitable`. The rest serves changes of configuration and the tables.
    """

    set_thresholds: Callable[[CellState], None]  # after any change of configuration
    learn: Callable[[CellState, Call], None] = learn_nothing
    decide: Callable[[CellState, Call], tuple[bool, int]] = by_threshold  # to admit, and why
    note: Callable[[CellState, Call, bool, bool], None] = note_nothing  # advised, and done
    parameters: type[Parameters] = Parameters
    # What it keeps after its parameters, given capacity and classes: so many of each record.
    # They start at zero.
    layout: Callable[[int, int], Sequence[tuple[type[Record], int]]] = lambda capacity, classes: ()
    # One for each earlier version of that layout. It fills a new cell from such bytes.
    upgrades: Sequence[Callable[[bytes, CellState], None]] = ()
    # Fills a new cell from an old one, given each new class's old index or -1.
    carry: Callable[[CellState, CellState, list[int]], None] = lambda old, new, origins: None
    # Q[class, busy, admit]: lower is better.
    q_values: Callable[[CellState], Floats | None] = lambda cell: None
    # More fields for the cell's status, given the names of the classes.
    status: Callable[[CellState, list[str]], dict[str, Any]] = lambda cell, names: {}
    max_capacity: Callable[[int], int] | None = None  # given the number of classes
    # The lowest that a capped class can reach. Only a learner that gives it can aim at a cap.
    lowest_blocking: Callable[[CellState, int], float] | None = None

    @property
    def version(self) -> int:
        return len(self.upgrades) + 1

    def size(self, capacity: int, classes: int) -> int:
        """In bytes, rounded up so that the next cell of a batch is aligned."""
        used = sum(kind.dtype.itemsize * count for kind, count in self.layout(capacity, classes))
        used += self.parameters.dtype.itemsize
        return used + -used % 8
