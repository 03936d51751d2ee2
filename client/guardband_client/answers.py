"""The service's decisions, each able to write the feedback that names it."""

from dataclasses import dataclass, field
from typing import Any, Literal, Self, TypedDict

Json = dict[str, Any]
Channel = int | str
FeedbackStatus = Literal["applied", "duplicate", "expired", "unknown"]


class Setting(TypedDict):
    """What a LoRaWAN device is advised to use, in the terms of a LinkADRReq."""

    data_rate: int
    tx_power_index: int
    nb_trans: int


@dataclass(frozen=True)
class Decision:
    decision_id: str | None
    feedback: FeedbackStatus | None
    degraded: bool
    request: Json  # as it was sent, for `Client.resend`
    sent_at: float = field(compare=False)  # by `time.monotonic`

    @classmethod
    def of(cls, answer: Json) -> Self:
        """Passes over fields that a later service may add."""
        return cls(**{name: answer[name] for name in cls.__dataclass_fields__ if name in answer})


@dataclass(frozen=True)
class Admission(Decision):
    admit: bool
    reason: str
    threshold: int | None = None  # for going on alone in an outage
    busy: int | None = None  # of counted calls

    def stage(self, cost: float, sojourn: float) -> Json:
        """Feedback on the time from this new call to the next, to send with the next."""
        return {"decision_id": self.decision_id, "cost": cost, "sojourn": sojourn}


@dataclass(frozen=True)
class Choice(Decision):
    channel: Channel | None
    offset: int | None = None
    setting: Setting | None = None

    def outcome(self, **outcome: bool | int) -> Json:
        """Feedback on this choice: `ack`, or `plays` and `acks`, or `free` and `collision`."""
        return {"decision_id": self.decision_id, "channel": self.channel, **outcome}
