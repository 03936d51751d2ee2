"""What became of a request's feedback, as kernels report it."""

from app.contract.answers import FeedbackStatus

NO_FEEDBACK, APPLIED, DUPLICATE, EXPIRED = range(4)

STATUS_NAMES: tuple[FeedbackStatus | None, ...] = (
    None,
    "applied",
    "duplicate",
    "expired",
    "unknown",
)

# In a kernel's column of decision ids. Real ones are positive.
NO_DECISION, FOREIGN_DECISION = -1.0, 0.0


def decision_number(decision_id: str | None) -> float:
    if decision_id is None:
        return NO_DECISION
    try:
        number = int(decision_id, 16)
    except ValueError:
        return FOREIGN_DECISION
    return number if number > 0 else FOREIGN_DECISION
