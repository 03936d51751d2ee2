"""A request and its answer, as a kernel takes and gives them."""

from app.contract.feedback import NO_DECISION
from app.kernel.state import Int16, Int32, Record

NO_CHOICE, ANY_ARM = -1, 0


class RequestRow(Record):
    # Rows of the kernel's other arguments.
    device: Int32 = 0
    mask: Int32 = ANY_ARM
    board: Int32 = 0

    tag: int = 1  # a positive hash of the device's id, for slotted learners
    at: float = 0
    wants_beliefs: bool = False

    # Its feedback, if `plays` isn't 0. Where -1 is the default, it means "not given".
    decision: float = NO_DECISION
    arm: Int32 = -1  # by the time a learner sees it, the arm that was used
    plays: float = 0
    acks: float = 0
    free: Int16 = -1
    collision: Int16 = -1
    note: float = 0  # what `choose` returned with this arm; 0 if it wasn't the advice


Outcome = RequestRow


class AnswerRow(Record):
    decision: int
    arm: Int32  # -1 without a choice
    feedback: Int32
