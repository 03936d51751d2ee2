"""The shapes of what history's routes give, for the OpenAPI schema."""

from pydantic import BaseModel, ConfigDict, Field

from app.api import answers


class RankedCell(answers.CellRow):
    """As in `GET /cells`, and these."""

    cost_share: float | None = Field(description="Of the latest calls' weight, the share refused.")
    over_cap: bool = Field(description="A cap is broken or impossible.")


class RankedNetwork(answers.TotalsRow):
    algorithm: str
    channel_count: int
    recent_delivery: float | None
    updated_at: float | None


class _IntervalRow(BaseModel):
    at: float = Field(description="The time of the interval's last request.")
    since: float | None = Field(description="Null if the counts run from the very start.")
    began: float = Field(description="When its traffic began, to the minute or hour kept.")


class CellInterval(_IntervalRow):
    """Also, with each class's name after it: `threshold_`, `lowest_threshold_`,
    `highest_threshold_`, `offered_`, `blocked_`, `avoided_`, `blocking_`, `rate_`, `highest_rate_`
    and `cap_`.
    """

    model_config = ConfigDict(extra="allow")

    decisions: int
    cost: float
    saving: float | None = Field(description="The cost avoided, against complete sharing.")
    capacity: int
    threshold: int
    busy: int | None = Field(description="Of counted calls.")
    lapsed: int | None


class _Delivered(_IntervalRow):
    plays: int
    acks: int
    delivery: float | None


class ChannelInterval(_Delivered):
    channel: int | str


class NetworkInterval(_Delivered):
    airtime_seconds: float | None = Field(description="For LoRaWAN only, like `commands`.")
    commands: int | None


class PastQRow(answers.QRow):
    at: float = Field(description="The time of the last call that the table had learned from.")


class PastStatus(answers.CellStatus):
    at: float = Field(description="The time of the last call that the cell had seen.")


class ClassSaving(BaseModel):
    call_type: str
    offered: int | None
    blocked: int | None
    sharing_blocked: float | None = Field(description="The estimate for complete sharing.")


class Saving(BaseModel):
    decisions: int
    cost: float
    sharing_cost: float | None = Field(description="The estimate for complete sharing.")
    saving: float | None = Field(description="Null where none was estimated.")
    classes: list[ClassSaving]
