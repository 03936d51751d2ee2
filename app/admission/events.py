"""What goes into a cell's kernel, and what comes out."""

from app.contract.feedback import NO_DECISION
from app.kernel.state import Int16, Int32, Record

# An ENDED counted call teaches its holding time. ADJUSTED moves the count, and teaches nothing.
ARRIVED, ENDED, ADJUSTED = range(3)

REASONS = ("room", "full", "reserved", "exploring", "limit")
ROOM, FULL, RESERVED, EXPLORING, LIMIT = range(5)


class Event(Record):
    """-1 stands for a field that wasn't given."""

    cell: Int32 = 0  # as `Batch.add_cell` numbered it
    kind: Int16 = ARRIVED
    call_class: Int16
    at: float
    busy: Int32 = 0
    split: Int32 = -1  # the units held by class, as `Batch.add_split` numbered them
    counted: bool = False  # the split is the service's own count: it gives `busy`, and moves
    taken: Int16 = -1  # 1 to admit, 0 to reject
    units: Int32 = 0  # those that an ENDED call frees, or that ADJUSTED adds
    held_seconds: float = 0  # of an ENDED call
    cost: float = -1  # the feedback's, like the next two
    sojourn: float = -1
    stage_id: float = NO_DECISION


class Decision(Record):
    admit: bool
    holds: bool  # whether the call goes ahead, which `taken` settles in shadow mode
    reason: Int16
    feedback: Int16
    threshold: Int32
    busy: Int32  # just before the call
    decision_id: int
