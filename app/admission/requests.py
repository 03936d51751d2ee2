"""What a controller may say of a call."""

from typing import Annotated, Literal, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from app.contract import limits
from app.contract.requests import Repeatable, Time, Token, strict

_Units = Annotated[int, Field(ge=0, le=limits.BUSY)]
_Amount = Annotated[float, Field(ge=0, le=1e12)]
_CallId = Annotated[str, Field(min_length=1, max_length=limits.CALL_ID_CHARACTERS)]

# Set on a request that isn't an arrival. The last three are the steps of reconciling.
OPERATION = "operation"
RELEASE, RENEW, FREE, CHECK = range(4)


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
    busy: NotRequired[_Units | None]
    """Units in use just before this call. Give this or `call_id`."""
    call_id: NotRequired[_CallId | None]
    """Any text that names this call. The service then keeps the count, until `/release`."""
    controller: NotRequired[Token | None]
    """With `call_id`: whose call it is, where several controllers share the cell."""
    call_type: NotRequired[Token]
    """A class of the cell. Default: `new`."""
    busy_by_class: NotRequired[
        Annotated[dict[Token, _Units], Field(max_length=limits.CLASSES)] | None
    ]
    """`busy`, split by class."""
    feedback: NotRequired[Stage | None]
    taken: NotRequired[Literal["admit", "reject"] | None]
    """Shadow mode: what the controller will do whatever the answer."""


@strict
class ReleaseRequest(Repeatable):
    cell_id: limits.Id
    call_id: _CallId


@strict
class LiveCall(TypedDict):
    call_id: _CallId
    call_type: NotRequired[Token]
    """Used if the call isn't held. Default: `new`."""


@strict
class LiveCalls(TypedDict):
    """All the calls that one controller has on a cell."""

    calls: Annotated[list[_CallId | LiveCall], Field(max_length=limits.CAPACITY, fail_fast=True)]
    controller: NotRequired[Token | None]
    """As in its `/admit` requests."""
    as_of: NotRequired[Time | None]
    """From before the list was made: no call admitted since is freed. Default: 5 seconds ago."""
    more: NotRequired[bool]
    """More of the list follows, with the same `as_of`. Only its last part frees anything."""
    at: NotRequired[Time | None]
    """For simulated time. Default: the server's clock."""
