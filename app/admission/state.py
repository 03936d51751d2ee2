"""A cell's state: its tally, a row for each class, its traffic, then what its learner keeps."""

from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.admission.traffic.state import TrafficState, traffic_size, traffic_view
from app.kernel.jit import Floats, jitable
from app.kernel.state import Bytes, Float32, Int16, Int32, Record, Rows, inlined, rows, size, view

SHARING, ADVICE = range(2)  # the policies that phantom cells follow
PHANTOMS = 4  # for each: their mean has little more noise than the refused calls' unknown lengths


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
    phantom_rng: Annotated[Floats, np.float64, 1]
    saving: float  # the cost avoided, against complete sharing
    shadow_saving: float  # the cost that following the advice would have avoided
    left_busy: Int32  # units in use just after the last call
    usual_gap: Float32  # seconds between requests that aren't simultaneous
    usual_refusals: Float32  # unseen ones, in one stage
    recent_calls: Float32
    minute: Int32  # of the last call's `at`
    in_shadow: bool  # the last call came with `taken`


class ClassTally(Record):
    weight: float
    offered: int
    blocked: int
    avoided: float  # refusals, against complete sharing
    max_blocking: Float32  # or 1
    units: Int32
    reserved_units: Int32
    max_units: Int32  # or -1
    threshold: Int32  # the learner's, before bounds: admit while `busy` is lower
    lowest_threshold: Int32  # after bounds, at any call of the tally's minute
    highest_threshold: Int32
    held: Int32  # units that it is known to hold; 0 unless the last call came with a split
    left_held: Int32  # the same, just after the last call
    surplus: Annotated[NDArray[np.int16], np.int16, 2, PHANTOMS]  # by policy: see `counterfactual`
    recent_offered: Float32
    recent_blocked: Float32
    recent_closed: Float32  # calls of any class that found the cell closed to this one
    latest_offered: Float32
    latest_blocked: Float32
    always_admit: bool


class CellState(NamedTuple):
    tally: Tally
    classes: Rows[ClassTally]
    learner: Bytes  # its parameters come first
    whole: Bytes


@jitable
def tally_size(classes: int) -> int:
    return size(Tally) + classes * size(ClassTally)


@jitable
def shared_size(classes: int) -> int:
    """Of the part that is the same for every learner."""
    return tally_size(classes) + traffic_size(classes)


@inlined
def cell_state(stored: Bytes) -> CellState:
    tally = view(Tally, stored, 0)
    classes = rows(ClassTally, stored, size(Tally), tally.classes)
    return CellState(tally, classes, stored[shared_size(len(classes)) :], stored)


@inlined
def traffic_state(cell: CellState) -> TrafficState:
    count = len(cell.classes)
    return traffic_view(cell.whole[tally_size(count) : shared_size(count)], count)
