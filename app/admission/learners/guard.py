"""The guard channel policy (Hong and Rappaport, 1986): keep the last units for handoffs.

It learns nothing, and is the baseline of El-Alfy, Yao and Heffes. The threshold holds back
every class but the protected one.

>>> from app.admission.gate import Gate
>>> gate = Gate(capacity=20, algorithm="guard", params={"threshold": 18})
>>> gate.admit(17), gate.admit(18), gate.admit(18, "handoff")
(True, False, True)
"""

from pydantic import Field

from app.admission.layout import PROTECTED, Cell, no_room
from app.admission.learner import Learner
from app.contract import limits
from app.kernel.parameters import Parameters


class GuardParameters(Parameters):
    threshold: int = Field(
        ge=0, le=limits.CAPACITY, description="Admit a new call while fewer units are busy."
    )


def set_thresholds(cell: Cell) -> None:
    for index in range(len(cell.thresholds)):
        cell.thresholds[index] = no_room(cell, index)
        if index != cell.tally[PROTECTED]:
            cell.thresholds[index] = min(cell.thresholds[index], cell.own[0])


GUARD = Learner(set_thresholds, parameters=GuardParameters)
