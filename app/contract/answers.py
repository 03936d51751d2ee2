"""The answers to decision requests."""

from typing import Literal, NotRequired

from pydantic import ConfigDict, with_config
from typing_extensions import TypedDict

from app.contract.refusal import Refusal

FeedbackStatus = Literal["applied", "duplicate", "expired", "unknown"]

_documented = with_config(ConfigDict(use_attribute_docstrings=True))


@_documented
class _Decision(TypedDict):
    decision_id: str | None
    feedback: FeedbackStatus | None
    """`unknown`: send it again, with its request id."""
    degraded: bool
    """Made without the store, from the last known policy."""


@_documented
class Admission(_Decision):
    admit: bool
    reason: str
    threshold: int
    """This class is admitted while `busy` is lower."""


@_documented
class Choice(_Decision):
    channel: int | str | None
    """Null if all of the slot's channels are taken."""
    offset: NotRequired[int]
    """Only when `offsets` were given."""


class Reported(TypedDict):
    feedback: FeedbackStatus | None


Answer = Admission | Choice | Reported
Result = Answer | Refusal
