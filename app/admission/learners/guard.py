"""The guard channel policy (Hong and Rappaport, 1986): keep the last units for handoffs.

It learns nothing, and is the baseline of El-Alfy, Yao and Heffes. The threshold holds back
every class but the protected one.

>>> from app.admission.gate import Gate
>>> gate = Gate(capacity=20, algorithm="guard", params={"threshold": 18})
>>> gate.admit(17), gate.admit(18), gate.admit(18, "handoff")
(True, False, True)
"""

from pydantic import Field

from app.admission.bounds import no_room
from app.admission.learner import Learner
from app.admission.state import CellState
from app.contract import limits
from app.kernel.parameters import Parameters
from app.kernel.state import view


class GuardParameters(Parameters):
    threshold: int = Field(
        ge=0, le=limits.CAPACITY, description="Admit a new call while fewer units are busy."
    )


def set_thresholds(cell: CellState) -> None:
    guard = int(view(GuardParameters, cell.learner, 0).threshold)
    for index, each in enumerate(cell.classes):
        room = no_room(cell, index)
        each.threshold = room if index == cell.tally.protected else min(room, guard)


GUARD = Learner(set_thresholds, parameters=GuardParameters)
