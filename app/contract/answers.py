"""The answers to decision requests."""

from typing import Any, Literal, NotRequired

from pydantic import ConfigDict, with_config
from typing_extensions import TypedDict

from app.contract.link_setting import LinkSetting
from app.contract.refusal import Refusal

Json = dict[str, Any]
FeedbackStatus = Literal["applied", "duplicate", "expired", "unknown"]
Outcome = Literal["renewed", "adopted", "freed", "spared", "ended", "checked"]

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
    busy: NotRequired[int]
    """Only for a counted call: the units in use just before it."""


@_documented
class Released(TypedDict):
    released: bool
    """False if the call wasn't held."""


class Recounted(TypedDict):
    """What one step of reconciling did with its call."""

    outcome: Outcome


@_documented
class Reconciled(TypedDict):
    renewed: int
    adopted: int
    """Listed, and not held until now."""
    freed: int
    spared: int
    """Not listed, but admitted since `as_of`."""
    busy: int
    busy_elsewhere: int | None
    """The units that other controllers hold. Null until a list's last part."""
    thresholds: dict[str, int]
    units: dict[str, int]
    """What a call of each class occupies."""
    unknown_call_types: list[str]
    """Listed, but not the cell's. Such a call is adopted as one unit of no class."""


@_documented
class Choice(_Decision):
    channel: int | str | None
    """Null if all of the slot's channels are taken."""
    offset: NotRequired[int]
    """Only when `offsets` were given."""
    setting: NotRequired[LinkSetting]
    """Only on a `lorawan-*` preset."""


class Reported(TypedDict):
    feedback: FeedbackStatus | None


Answer = Admission | Released | Recounted | Choice | Reported
Result = Answer | Refusal
