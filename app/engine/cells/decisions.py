"""Running a batch's events through the kernels, and turning what comes out into answers."""

from collections.abc import Callable

from app.admission.batch import Batch
from app.admission.events import REASONS, Event
from app.admission.registry import FIXED_THRESHOLDS
from app.contract.answers import Admission
from app.contract.feedback import STATUS_NAMES

UNANSWERED = -1  # the position of an event that isn't an arrival

_FIELDS = ("admit", "reason", "threshold", "decision_id", "feedback")


class Decisions:
    def __init__(self) -> None:
        self.batch = Batch()
        self.answers: dict[int, Admission] = {}  # by position
        # By a counted call's position, what to tell of its answer and of whether it goes ahead.
        self.awaited: dict[int, Callable[[Admission, bool], None]] = {}

    def run(self) -> None:
        """Decide what has been added since the last run."""
        answers, awaited = self.answers, self.awaited
        for positions, decisions in self.batch.run():
            columns = (decisions[name].tolist() for name in _FIELDS)
            for position, admit, reason, threshold, decision_id, feedback in zip(
                positions, *columns, strict=True
            ):
                answers[position] = {
                    "admit": admit,
                    "reason": REASONS[reason],
                    "threshold": threshold,
                    "decision_id": f"{decision_id:x}",
                    "feedback": STATUS_NAMES[feedback],
                    "degraded": False,
                }
            if awaited:
                columns = (decisions[name].tolist() for name in ("busy", "holds"))
                for position, busy, holds in zip(positions, *columns, strict=True):
                    if tell := awaited.pop(position, None):
                        answers[position]["busy"] = busy
                        tell(answers[position], holds)
        answers.pop(UNANSWERED, None)

    def by_thresholds(self, policy: bytes | bytearray, event: Event) -> Admission:
        """What a cell's thresholds and bounds say of one arrival. Nothing is learned."""
        event.cell = self.batch.add_cell(policy)
        self.batch.add(FIXED_THRESHOLDS, 0, event)
        self.run()
        return self.answers[0] | {"decision_id": None}
