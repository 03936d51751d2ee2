"""A device's latest decisions, newest first, so that late feedback counts once, on its arm."""

from typing import Annotated

import numpy as np

from app.channels.request_row import Outcome
from app.contract.feedback import APPLIED, DUPLICATE, EXPIRED, NO_DECISION
from app.kernel.jit import jitable
from app.kernel.state import Float32, Int16, Record, Rows

HELD = 16
_ANSWERED_KEPT = 4  # to tell a duplicate; the other 12 places can all be open decisions
_SERIALS = 1 << 32


class Decision(Record):
    serial: Annotated[int, np.uint32]  # the low bits of its id
    note: Float32  # the learner's
    arm: Int16
    made: bool
    answered: bool


@jitable
def remember(decisions: Rows[Decision], number: int, arm: int, note: float) -> None:
    oldest_open, oldest_answered, answered = 0, 0, 0
    for place in range(HELD):
        if decisions[place].answered:
            oldest_answered, answered = place, answered + 1
        else:
            oldest_open = place
    full = decisions[HELD - 1].made
    for place in range(
        oldest_answered if full and answered > _ANSWERED_KEPT else oldest_open, 0, -1
    ):
        decisions[place] = decisions[place - 1]  # type: ignore[index]
    new = decisions[0]
    new.serial, new.note, new.arm, new.made, new.answered = (
        number % _SERIALS,
        note,
        arm,
        True,
        False,
    )


@jitable
def credit(decisions: Rows[Decision], next_number: int, outcome: Outcome) -> int:
    """Close the decision that an outcome is about, and fill in its arm and note. Gives its status.

    An outcome that names only a channel is about the newest open decision for it, if any.
    """
    named = outcome.decision != NO_DECISION
    if named and not 0 < next_number - outcome.decision < _SERIALS:
        return EXPIRED
    serial = int(outcome.decision) % _SERIALS
    for place in range(HELD):
        each = decisions[place]
        meant = each.serial == serial if named else each.arm == outcome.arm and not each.answered
        if each.made and meant:
            if each.answered:
                return DUPLICATE
            each.answered = True
            if outcome.arm < 0 or outcome.arm == each.arm:
                outcome.arm, outcome.note = each.arm, each.note
            return APPLIED
    return EXPIRED if named else APPLIED
