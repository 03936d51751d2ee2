"""The routes that read history: rankings, series, savings, and a cell as it was."""

import zlib
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any, Literal

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, ConfigDict, Field

from app.api import answers
from app.api.state import TheEngine
from app.api.tables import (
    ALSO_CSV,
    PAGE,
    Format,
    Limit,
    Offset,
    QPage,
    Search,
    json_response,
    q_table_page,
    table,
)
from app.contract import limits
from app.contract.limits import Id
from app.contract.refusal import Invalid, NotFound
from app.engine.records.cell_record import StoredCell
from app.history.backlog import DAY, MINUTE
from app.history.entries import Kind, Row
from app.history.history import History
from app.history.saving import saving
from app.history.series import Interval, cell_rows, network_rows, network_totals

if TYPE_CHECKING:
    from app.history.queries import Queries

router = APIRouter(tags=["history"])

_END_OF_TIME = 1e11  # anything later can only be milliseconds
_CHANNEL_ROWS = 5_000  # in a page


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


def _time(description: str) -> Any:
    return Query(ge=0, le=_END_OF_TIME, description=f"Unix seconds. {description}")


class Ranking(BaseModel):
    format: Format = "json"
    search: Search = ""
    order: Literal["worst", "id"] = "worst"
    cursor: Offset = 0
    limit: Limit = PAGE


class Period(BaseModel):
    start: Annotated[float, _time("The earliest `at`.")] = 0
    end: Annotated[float, _time("The latest `at`.")] = _END_OF_TIME
    last: Annotated[
        float | None,
        Query(gt=0, le=_END_OF_TIME, description="Or so many seconds, up to the latest traffic."),
    ] = None

    def bounds(self, queries: "Queries", kind: Kind, name: str) -> tuple[float, float]:
        if self.last is None:
            if self.start > self.end:
                raise Invalid("start: later than end")
            return self.start, self.end
        if (self.start, self.end) != (0, _END_OF_TIME):
            raise Invalid("last: give it, or start and end, but not both")
        # To the end of the minute, whose sample a request may be about to move on.
        end = (queries.latest_traffic(kind, name, self.last) // MINUTE + 1) * MINUTE - 0.001
        return max(end - self.last, 0), end


class Span(Period):
    format: Format = "json"
    step: Annotated[
        int, Query(ge=MINUTE, le=10**9, multiple_of=MINUTE, description="Seconds in an interval.")
    ] = MINUTE
    points: Annotated[
        int | None,
        Query(ge=2, le=limits.PAGE_ROWS, description="Lengthen `step` to give about so many."),
    ] = None
    cursor: Annotated[
        str, Query(max_length=64, pattern=r"^([0-9]+(\.[0-9]+)?(e-[0-9]+)?_[0-9a-f]+)?$")
    ] = ""
    limit: Annotated[Limit, Query(description="Intervals, not rows.")] = limits.PAGE_ROWS


Past = Annotated[float, _time("The last state kept at or before this.")]


class PastQPage(QPage):
    at: Past


@router.get("/overview/cells", response_model=list[RankedCell], responses=ALSO_CSV)
async def rank_cells(request: Request, ranking: Annotated[Ranking, Query()]) -> Response:
    """The active before the idle, then those over a cap, then by `cost_share`.

    `X-Total-Count` has how many match.
    """
    return await _ranked(request, "cells", ranking)


@router.get("/overview/networks", response_model=list[RankedNetwork], responses=ALSO_CSV)
async def rank_networks(request: Request, ranking: Annotated[Ranking, Query()]) -> Response:
    """The active before the idle, then the lowest `recent_delivery` first.

    `X-Total-Count` has how many match.
    """
    return await _ranked(request, "networks", ranking)


@router.get("/overview/saving", response_model=Saving)
async def total_saving(request: Request, period: Annotated[Period, Query()]) -> Response:
    """Summed over all cells. `last` ends at the latest traffic of any."""

    def response(queries: "Queries") -> Response:
        bounds = period.bounds(queries, "cells", queries.last_active_cell())
        return _of_period(json_response(saving(queries.intervals_of_all_cells(*bounds))), *bounds)

    return await _read(request, response)


@router.get("/cells/{cell_id}/history", response_model=list[CellInterval], responses=ALSO_CSV)
async def cell_history(
    cell_id: Id, request: Request, engine: TheEngine, span: Annotated[Span, Query()]
) -> Response:
    """Cost, blocking and thresholds: a row for each interval that had calls."""
    await engine.cells.get(cell_id)
    return await _series(request, "cells", cell_id, span, span.limit, cell_rows)


@router.get(
    "/networks/{network_id}/history", response_model=list[ChannelInterval], responses=ALSO_CSV
)
async def network_history(
    network_id: Id, request: Request, engine: TheEngine, span: Annotated[Span, Query()]
) -> Response:
    """Delivery: a row for each channel in each interval that had feedback."""
    view = await engine.networks.get(network_id)
    limit = min(span.limit, _CHANNEL_ROWS // view.plan.arms)
    return await _series(request, "networks", network_id, span, limit, network_rows)


@router.get(
    "/networks/{network_id}/history/totals",
    response_model=list[NetworkInterval],
    responses=ALSO_CSV,
)
async def network_history_totals(
    network_id: Id, request: Request, engine: TheEngine, span: Annotated[Span, Query()]
) -> Response:
    """A row for each interval, over all channels."""
    await engine.networks.get(network_id)
    return await _series(request, "networks", network_id, span, span.limit, network_totals)


@router.get("/cells/{cell_id}/history/saving", response_model=Saving)
async def cell_saving(
    cell_id: Id, request: Request, engine: TheEngine, period: Annotated[Period, Query()]
) -> Response:
    """Cost and refusals by class, beside the estimate for complete sharing."""
    await engine.cells.get(cell_id)

    def response(queries: "Queries") -> Response:
        bounds = period.bounds(queries, "cells", cell_id)
        intervals = queries.intervals("cells", cell_id, *bounds, DAY // MINUTE)
        return _of_period(json_response(saving(intervals)), *bounds)

    return await _read(request, response)


@router.get("/cells/{cell_id}/history/status", response_model=PastStatus)
async def past_status(cell_id: Id, request: Request, engine: TheEngine, at: Past) -> Response:
    """The cell as of a past time."""
    live = await engine.cells.get(cell_id)

    def response(queries: "Queries") -> Response:
        taken_at, cell = _as_of(queries, cell_id, live, at)
        return json_response({"id": cell_id, "at": taken_at} | cell.status())

    return await _read(request, response)


@router.get("/cells/{cell_id}/history/q-table", response_model=list[PastQRow], responses=ALSO_CSV)
async def past_q_table(
    cell_id: Id,
    request: Request,
    engine: TheEngine,
    page: Annotated[PastQPage, Query()],
) -> Response:
    """The Q-table as of a past time."""
    live = await engine.cells.get(cell_id)

    def response(queries: "Queries") -> Response:
        taken_at, cell = _as_of(queries, cell_id, live, page.at)
        return q_table_page(request, cell, page, at=taken_at)

    return await _read(request, response)


def _as_of(
    queries: "Queries", cell_id: str, live: StoredCell, at: float
) -> tuple[float, StoredCell]:
    live_at, snapshot = live.summary()["updated_at"], queries.snapshot(cell_id, at)
    if live_at is not None and (snapshot[0] if snapshot else 0) <= live_at <= at:
        return live_at, live
    if snapshot is None:
        raise NotFound("at: no state of this cell is kept from so early")
    return snapshot[0], StoredCell.unpack(zlib.decompress(snapshot[1]))


def _of_period(response: Response, start: float, end: float) -> Response:
    response.headers.update({"X-Start": repr(start), "X-End": repr(end)})
    return response


async def _read(request: Request, response: Callable[["Queries"], Response]) -> Response:
    history: History = request.app.state.history
    return await history.read(response)


async def _ranked(request: Request, kind: Kind, ranking: Ranking) -> Response:
    def response(queries: "Queries") -> Response:
        worst_first, end = ranking.order == "worst", ranking.cursor + ranking.limit
        rows, total = queries.ranked(
            kind, ranking.search, worst_first, ranking.cursor, ranking.limit
        )
        page = table(request, rows, ranking.format, str(end) if end < total else None, ["id"])
        page.headers["X-Total-Count"] = str(total)
        return page

    return await _read(request, response)


async def _series(
    request: Request,
    kind: Kind,
    name: str,
    span: Span,
    limit: int,
    rows_of: Callable[[Interval], list[Row]],
) -> Response:
    def response(queries: "Queries") -> Response:
        bounds = span.bounds(queries, kind, name)
        where, minutes = (kind, name, *bounds), span.step // MINUTE
        if span.points:
            minutes = max(minutes, queries.minutes_for(*where, min(span.points, max(limit, 2))))
        found = queries.intervals(*where, minutes, span.cursor, limit + 1)
        rows = [row for interval in found[:limit] for row in rows_of(interval)]
        cursor = found[limit - 1].cursor if len(found) > limit else None
        return _of_period(table(request, rows, span.format, cursor, ["at", "since"]), *bounds)

    return await _read(request, response)
