"""What a controller may say of a packet."""

from typing import Annotated, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from app.channels.config import Channel
from app.channels.lorawan.uplink import Uplink
from app.contract import limits
from app.contract.requests import Repeatable, Token, strict

_Several = Field(min_length=1, max_length=limits.CHANNELS, fail_fast=True)


@strict
class Outcome(TypedDict):
    """Give `decision_id`, `channel` or both, and `ack` or else `plays` and `acks`."""

    decision_id: NotRequired[Token | None]
    channel: NotRequired[Channel | None]
    """The channel really used."""
    ack: NotRequired[bool | None]
    plays: NotRequired[Annotated[int, Field(ge=1, le=limits.PLAYS)] | None]
    acks: NotRequired[Annotated[int, Field(ge=0, le=limits.PLAYS)] | None]
    free: NotRequired[bool | None]
    """For multi-player learners: whether the channel was sensed free."""
    collision: NotRequired[bool | None]


@strict
class _FromDevice(Repeatable):
    network_id: limits.Id
    device_id: limits.Id


@strict
class ChooseRequest(_FromDevice):
    feedback: NotRequired[Outcome | None]
    uplink: NotRequired[Uplink | None]
    """On a `lorawan-*` preset, it takes the place of `feedback`."""
    allowed: NotRequired[Annotated[list[Channel], _Several] | None]
    """The channels that this request may use. Default: all."""
    asn: NotRequired[Annotated[int, Field(ge=0, lt=2**40)] | None]
    """TSCH: the absolute slot number. With `offsets`, it takes the place of `allowed`."""
    offsets: NotRequired[Annotated[list[Annotated[int, Field(ge=0, lt=2**16)]], _Several] | None]
    slot: NotRequired[Annotated[int, Field(ge=0, lt=2**63)] | None]
    """For `coordinated`: devices that give the same slot get different channels."""


@strict
class FeedbackRequest(_FromDevice, Outcome):
    pass


# Set on a validated `FeedbackRequest`, which shares a queue with the choices to keep their order.
FEEDBACK_ONLY = "feedback_only"
