"""The shapes of statuses, tables and batches, for the OpenAPI schema."""

from typing import Generic, TypeVar

from pydantic import BaseModel, ConfigDict, Field

Answer = TypeVar("Answer")


class ItemError(BaseModel):
    status: int
    detail: str


class Failed(BaseModel):
    error: ItemError


class Results(BaseModel, Generic[Answer]):
    results: list[Answer | Failed]


class _Open(BaseModel):
    model_config = ConfigDict(extra="allow")


class Listed(_Open):
    id: str
    error: str | None = Field(default=None, description="Only if its record can't be read.")


class CellRow(Listed):
    """Also, per class, `threshold_`, `blocking_`, `offered_`, `blocked_`, `avoided_`, `rate_`."""

    capacity: int | None = None
    algorithm: str | None = None
    threshold: int | None = None
    decisions: int | None = None
    cost: float | None = None
    saving: float | None = None
    busy: int | None = None
    lapsed: int | None = None
    updated_at: float | None = None


class CellStatus(_Open):
    """The configuration's fields, and these."""

    id: str
    threshold: int
    threshold_class: str = Field(description="The class whose threshold that is.")
    thresholds: dict[str, int] = Field(description="A class is admitted while `busy` is below.")
    rates: dict[str, float | None] = Field(description="Estimated arrivals a second.")
    blocking: dict[str, float | None]
    decisions: int
    saving: float = Field(description="The cost avoided, against complete sharing: an estimate.")
    avoided: dict[str, float] = Field(description="The refusals avoided, likewise.")
    unreported_handoffs: int
    busy: int | None = Field(description="Null, like the next two, until a call is counted.")
    busy_by_class: dict[str, int] | None
    calls: dict[str, int] | None = Field(description="`held`; in all `lapsed`, `freed`, `adopted`.")
    updated_at: float | None


class CallRow(BaseModel):
    call_id: str
    call_type: str | None
    units: int
    controller: str | None
    admitted_at: float
    expires_at: float = Field(description="When it lapses, unless it is renewed.")


class QRow(BaseModel):
    call_type: str
    busy: int
    q_admit: float | None = Field(description="Lower is better.")
    q_reject: float | None
    admit: bool
    visits: int


class TotalsRow(Listed):
    plays: int | None = None
    acks: int | None = None
    delivery: float | None = None


class Advice(TotalsRow):
    algorithm: str
    ranking: list[int | str]
    blacklist: list[int | str]
    blacklist_confidence: float


class NetworkStatus(Advice):
    """The configuration's fields, and these."""

    devices: int
    only_successes: bool = Field(description="The controller seems not to count its losses.")
    updated_at: float | None
    last_feedback_at: float | None


class ChannelRow(BaseModel):
    channel: int | str
    plays: int
    acks: int
    estimate: float
    low: float
    high: float
    rank: int
    blacklisted: bool
    reason: str | None = Field(description="Why it is blacklisted.")
    evidence_at: float | None = Field(description="Its latest report. Null if it is untried.")
    cost: float
    share: float = Field(description="Of a network's recent packets, or a device's recent advice.")
    devices: int | None = Field(default=None, description="A network's: those that are on it.")
    in_use: bool | None = Field(default=None, description="A device's: whether it is on it.")
