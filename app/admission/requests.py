"""What a controller may say of a call."""

from typing import Annotated, Literal, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from app.contract import limits
from app.contract.requests import Repeatable, Token, strict

_Units = Annotated[int, Field(ge=0, le=10 * limits.CAPACITY)]
_Amount = Annotated[float, Field(ge=0, le=1e12)]


@strict
class Stage(TypedDict):
    """What happened since this cell's previous new call."""

    cost: _Amount
    """The weighted cost of all calls refused, that call included."""
    sojourn: _Amount
    """The seconds passed."""
    decision_id: NotRequired[Token | None]
    """Names that previous new call, so that a lost request is noticed."""


@strict
class AdmitRequest(Repeatable):
    cell_id: limits.Id
    busy: _Units
    """Units in use just before this call."""
    call_type: NotRequired[Token]
    """A class of the cell. Default: `new`."""
    busy_by_class: NotRequired[
        Annotated[dict[Token, _Units], Field(max_length=limits.CLASSES)] | None
    ]
    """`busy`, split by class."""
    feedback: NotRequired[Stage | None]
    taken: NotRequired[Literal["admit", "reject"] | None]
    """Shadow mode: what the controller will do whatever the answer."""
