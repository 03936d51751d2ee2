"""The optional fields of each request. docs/api.md says what they mean."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, Required, TypedDict

from guardband_client.answers import Channel


class Repeatable(TypedDict, total=False):
    request_id: str | None
    at: float | None


class AdmitFields(Repeatable, total=False):
    call_id: str | None
    controller: str | None
    busy_by_class: Mapping[str, int] | None
    feedback: Mapping[str, Any] | None  # from `Admission.stage`
    taken: Literal["admit", "reject"] | None


class ReconcileFields(TypedDict, total=False):
    controller: str | None
    as_of: float | None  # Unix seconds, from just before the list was made
    more: bool
    at: float | None


class Uplink(TypedDict, total=False):
    """One LoRaWAN frame that was heard."""

    f_cnt: Required[int]
    data_rate: Required[int]
    snr: float | None
    tx_power_index: int | None
    nb_trans: int | None
    session: str | None
    size: int | None
    shadow: bool


class ChooseFields(Repeatable, total=False):
    feedback: Mapping[str, Any] | None  # from `Choice.outcome`
    uplink: Uplink | None
    allowed: Sequence[Channel] | None
    asn: int | None
    offsets: Sequence[int] | None
    slot: int | None


class FeedbackFields(Repeatable, total=False):
    decision_id: str | None
    channel: Channel | None
    ack: bool | None
    plays: int | None
    acks: int | None
    free: bool | None
    collision: bool | None
