"""The routes that read history: rankings, series, savings, and a cell as it was."""

import zlib
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Literal

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel

from app.api.history_answers import (
    CellInterval,
    ChannelInterval,
    NetworkInterval,
    PastQRow,
    PastStatus,
    RankedCell,
    RankedNetwork,
    Saving,
)
from app.api.period import Past, Period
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
from app.contract.durations import DAY, MINUTE
from app.contract.limits import Id
from app.contract.refusal import NotFound
from app.engine.records.cell_record import StoredCell
from app.history.entries import Kind, Row
from app.history.history import History
from app.history.saving import saving
from app.history.series import Interval, cell_rows, network_rows, network_totals

if TYPE_CHECKING:
    from app.history.queries import Queries

router = APIRouter(tags=["history"])

_CHANNEL_ROWS = 5_000  # in a page


class Ranking(BaseModel):
    format: Format = "json"
    search: Search = ""
    order: Literal["worst", "id"] = "worst"
    cursor: Offset = 0
    limit: Limit = PAGE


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
