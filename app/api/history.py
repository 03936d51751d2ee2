"""The routes that read history: rankings, series, and past Q-tables."""

import zlib
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any, Literal

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, ConfigDict, Field

from app.api import answers
from app.api.state import TheEngine
from app.api.tables import ALSO_CSV, PAGE, Format, Limit, Offset, QLimit, q_table_page, table
from app.contract import limits
from app.contract.limits import Id
from app.contract.refusal import Invalid, NotFound
from app.engine.records.cell_record import StoredCell
from app.history.backlog import MINUTE
from app.history.entries import Kind, Row
from app.history.history import History
from app.history.series import Interval, cell_rows, network_rows

if TYPE_CHECKING:
    from app.history.queries import Queries

router = APIRouter(tags=["history"])

_END_OF_TIME = 1e11  # anything later can only be milliseconds
_CHANNEL_ROWS = 5_000  # in a page


class RankedCell(answers.CellRow):
    """As in `GET /cells`, and these."""

    cost_share: float | None = Field(description="Of recent calls' weight, the share refused.")
    over_cap: bool = Field(description="A class's blocking is over 1.25 times its `max_blocking`.")


class RankedNetwork(answers.TotalsRow):
    algorithm: str
    channel_count: int
    recent_delivery: float | None
    updated_at: float | None


class _IntervalRow(BaseModel):
    at: float = Field(description="The time of the interval's last request.")
    since: float | None = Field(description="Null if the counts run from the very start.")


class CellInterval(_IntervalRow):
    """Also, per class, `threshold_`, `offered_`, `blocked_`, `blocking_`, `rate_` and `cap_`."""

    model_config = ConfigDict(extra="allow")

    decisions: int
    cost: float
    capacity: int
    threshold: int


class ChannelInterval(_IntervalRow):
    channel: int | str
    plays: int
    acks: int
    delivery: float | None


class PastQRow(answers.QRow):
    at: float = Field(description="The time of the last call that the table had learned from.")


def _time(description: str) -> Any:
    return Query(ge=0, le=_END_OF_TIME, description=f"Unix seconds. {description}")


class _Options(BaseModel):
    # A misspelt bound would otherwise give all of history as if it were the range.
    model_config = ConfigDict(extra="forbid")

    format: Format = "json"


class Ranking(_Options):
    search: Annotated[
        str,
        Query(
            max_length=limits.ID_CHARACTERS,
            pattern=r"^[^\x00-\x1f\x7f]*$",
            description="A part of the id, in any letter case.",
        ),
    ] = ""
    order: Literal["worst", "id"] = "worst"
    cursor: Offset = 0
    limit: Limit = PAGE


class Span(_Options):
    start: Annotated[float, _time("The earliest `at`.")] = 0
    end: Annotated[float, _time("The latest `at`.")] = _END_OF_TIME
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


@router.get("/overview/cells", response_model=list[RankedCell], responses=ALSO_CSV)
async def rank_cells(request: Request, ranking: Annotated[Ranking, Query()]) -> Response:
    """Those over a cap first, then by `cost_share`. `X-Total-Count` has how many match."""
    return await _ranked(request, "cells", ranking)


@router.get("/overview/networks", response_model=list[RankedNetwork], responses=ALSO_CSV)
async def rank_networks(request: Request, ranking: Annotated[Ranking, Query()]) -> Response:
    """The lowest `recent_delivery` first. `X-Total-Count` has how many match."""
    return await _ranked(request, "networks", ranking)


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


@router.get("/cells/{cell_id}/history/q-table", response_model=list[PastQRow], responses=ALSO_CSV)
async def past_q_table(
    cell_id: Id,
    request: Request,
    engine: TheEngine,
    at: Annotated[float, _time("The table is the last one kept at or before this.")],
    cursor: Offset = 0,
    limit: QLimit = limits.Q_TABLE_ROWS,
    format: Format = "json",
) -> Response:
    """The Q-table as of a past time."""
    live = await engine.cells.get(cell_id)
    live_at = live.summary()["updated_at"]

    def response(queries: "Queries") -> Response:
        if live_at is not None and live_at <= at:
            taken_at, cell = live_at, live
        elif snapshot := queries.snapshot(cell_id, at):
            taken_at, cell = snapshot[0], StoredCell.unpack(zlib.decompress(snapshot[1]))
        else:
            raise NotFound("at: no Q-table of this cell is kept from so early")
        return q_table_page(request, cell, cursor, limit, format, at=taken_at)

    return await _read(request, response)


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
    if span.start > span.end:
        raise Invalid("start: later than end")

    def response(queries: "Queries") -> Response:
        where, minutes = (kind, name, span.start, span.end), span.step // MINUTE
        if span.points:
            minutes = max(minutes, queries.minutes_for(*where, min(span.points, max(limit, 2))))
        found = queries.intervals(*where, minutes, span.cursor, limit + 1)
        rows = [row for interval in found[:limit] for row in rows_of(interval)]
        cursor = found[limit - 1].cursor if len(found) > limit else None
        return table(request, rows, span.format, cursor, ["at", "since"])

    return await _read(request, response)
