"""Complete sharing: admit every call that fits. It is what a cell does with no admission control.

>>> from app.admission.gate import Gate
>>> gate = Gate(capacity=20, algorithm="complete-sharing")
>>> gate.admit(19), gate.admit(20, "handoff")
(True, False)
"""

from app.admission.layout import Cell, no_room
from app.admission.learner import Learner


def set_thresholds(cell: Cell) -> None:
    for index in range(len(cell.thresholds)):
        cell.thresholds[index] = no_room(cell, index)


COMPLETE_SHARING = Learner(set_thresholds)
