"""Complete sharing: admit every call that fits. It is what a cell does with no admission control.

>>> from app.admission.gate import Gate
>>> gate = Gate(capacity=20, algorithm="complete-sharing")
>>> gate.admit(19), gate.admit(20, "handoff")
(True, False)
"""

from app.admission.bounds import no_room
from app.admission.learner import Learner
from app.admission.state import CellState


def set_thresholds(cell: CellState) -> None:
    for index, each in enumerate(cell.classes):
        each.threshold = no_room(cell, index)


COMPLETE_SHARING = Learner(set_thresholds)
