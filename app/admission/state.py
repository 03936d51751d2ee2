"""A cell's state: its tally, a row for each class, then its learner's parameters and estimates."""

from typing import Annotated, NamedTuple

import numpy as np

from app.kernel.jit import Floats, jitable
from app.kernel.state import Bytes, Float32, Int16, Int32, Record, Rows, inlined, rows, size, view


class Tally(Record):
    """`recent` counts cover thousands of calls, and `latest` ones hundreds."""

    capacity: Int32
    classes: Int16
    protected: Int16  # the class that plays the paper's handoffs, or -1 in a cell of one class
    rng: Annotated[Floats, np.float64, 1]
    next_id: int
    decisions: int
    cost: float  # of all refused calls
    seen_at: float  # the last request's `at`
    clock: float  # the latest `at` that is believed
    stage_id: int  # a stage runs from one new call to the next; this decision opened it
    stage_cost: float
    stage_seconds: float
    feedbacks: int
    unexplained: int  # units by which `busy` rose with no reported call
    unseen_refusals: int  # of the protected class, known only from feedback
    shadowed: int  # calls that came with `taken`
    differed: int  # those where the advice was otherwise
    left_busy: Int32  # units in use just after the last call
    usual_gap: Float32  # seconds between requests that aren't simultaneous
    usual_refusals: Float32  # unseen ones, in one stage
    recent_calls: Float32
    latest_calls: Float32
    latest_seconds: Float32
    in_shadow: bool  # the last call came with `taken`


class ClassTally(Record):
    weight: float
    offered: int
    blocked: int
    max_blocking: Float32  # or 1
    units: Int32
    reserved_units: Int32
    max_units: Int32  # or -1
    threshold: Int32  # the learner's, before bounds: admit while `busy` is lower
    held: Int32  # units that it is known to hold; 0 unless the last call came with a split
    recent_offered: Float32
    recent_blocked: Float32
    recent_closed: Float32  # calls of any class that found the cell closed to this one
    latest_offered: Float32
    always_admit: bool


class CellState(NamedTuple):
    tally: Tally
    classes: Rows[ClassTally]
    learner: Bytes  # its parameters come first


@jitable
def tally_size(classes: int) -> int:
    return size(Tally) + classes * size(ClassTally)


@inlined
def cell_state(stored: Bytes) -> CellState:
    tally = view(Tally, stored, 0)
    classes = rows(ClassTally, stored, size(Tally), tally.classes)
    return CellState(tally, classes, stored[tally_size(tally.classes) :])
