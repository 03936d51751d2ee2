"""What a cell learner is given, and what it must provide."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from app.admission.layout import Cell
from app.kernel.jit import Floats, jitable
from app.kernel.parameters import Parameters

REASONS = ("room", "full", "reserved", "exploring")
ROOM, FULL, RESERVED, EXPLORING = range(4)


class Call(NamedTuple):
    """A call, and what happened between the one before and it."""

    call_class: int
    busy: int
    elapsed: float  # seconds since the call before
    follows: bool  # false for a cell's first call, after a lost request, and with a wild cost
    timed: bool  # it follows, and not after a silence
    unseen_refusals: float  # of the protected class, by the feedback; -1 without any
    shadowed: bool  # it came with `taken`
    split: Floats  # `busy_by_class`; empty when not given


@jitable
def learn_nothing(cell: Cell, call: Call) -> None:
    """For the fixed policies."""


@jitable
def by_threshold(cell: Cell, call: Call) -> tuple[bool, int]:
    if call.busy < cell.thresholds[call.call_class]:
        return True, ROOM
    return False, RESERVED


@jitable
def note_nothing(cell: Cell, call: Call, advised: bool, admitted: bool) -> None:
    """For the fixed policies."""


@dataclass(frozen=True)
class Learner:
    """For each call the kernel runs `learn`, `decide` if the call fits, then `note`.

    Those three are `jitable`. The rest serves changes of configuration and the tables.
    """

    set_thresholds: Callable[[Cell], None]  # after any change of configuration
    learn: Callable[[Cell, Call], None] = learn_nothing
    decide: Callable[[Cell, Call], tuple[bool, int]] = by_threshold  # whether to admit, and why
    note: Callable[[Cell, Call, bool, bool], None] = note_nothing  # the advice, and what was done
    parameters: type[Parameters] = Parameters
    # How many words it keeps after its parameters, given capacity and classes. They start at zero.
    words: Callable[[int, int], int] = lambda capacity, classes: 0
    # Fills a new cell from an old one, given each new class's old index or -1.
    carry: Callable[[Cell, Cell, list[int]], None] = lambda old, new, origins: None
    # Q[class, busy, admit]: lower is better.
    q_values: Callable[[Cell], Floats | None] = lambda cell: None
    # Unreported handoffs for each reported call, where it estimates them.
    unseen_share: Callable[[Cell], float | None] = lambda cell: None
    # More fields for the cell's status, given the names of the classes.
    status: Callable[[Cell, list[str]], dict[str, Any]] = lambda cell, names: {}
    max_capacity: Callable[[int], int] | None = None  # given the number of classes
    meets_caps: bool = False
