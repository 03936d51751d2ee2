"""The routes of cells."""

import asyncio
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from app.admission.config import CellConfig
from app.admission.requests import LiveCalls
from app.api import answers
from app.api.bodies import JsonRoute, MergePatch
from app.api.state import Reset, TheEngine
from app.api.tables import (
    ALSO_CSV,
    PAGE,
    Cursor,
    Format,
    Limit,
    QPage,
    Search,
    json_response,
    q_table_page,
    table,
)
from app.contract.answers import Reconciled
from app.contract.limits import Id
from app.contract.requests import Token
from app.engine.records.cell_record import StoredCell
from app.kernel.parameters import Strict

router = APIRouter(prefix="/cells", tags=["cells"], route_class=JsonRoute)

_QUICK_UNITS = 100  # a larger cell's table takes long enough to go to a thread


class Teacher(Strict):
    from_cell: Id


def _status(cell_id: str, cell: StoredCell) -> Response:
    return json_response({"id": cell_id} | cell.status())


@router.get("", response_model=list[answers.CellRow], responses=ALSO_CSV)
async def list_cells(
    request: Request,
    engine: TheEngine,
    search: Search = "",
    cursor: Cursor = "",
    limit: Limit = PAGE,
    format: Format = "json",
) -> Response:
    page = await engine.cells.page(cursor, limit, search)
    return table(request, page.rows, format, page.cursor, ["id"])


@router.put("/{cell_id}", response_model=answers.CellStatus)
async def put_cell(
    cell_id: Id, config: CellConfig, engine: TheEngine, reset: Reset = False
) -> Response:
    return _status(cell_id, await engine.cells.put(cell_id, config, reset))


@router.patch("/{cell_id}", response_model=answers.CellStatus)
async def patch_cell(
    cell_id: Id, changes: MergePatch, engine: TheEngine, reset: Reset = False
) -> Response:
    return _status(cell_id, await engine.cells.patch(cell_id, changes, reset))


@router.get("/{cell_id}", response_model=answers.CellStatus)
async def get_cell(cell_id: Id, engine: TheEngine) -> Response:
    return _status(cell_id, await engine.calls.current(cell_id))


@router.delete("/{cell_id}", status_code=204)
async def delete_cell(cell_id: Id, engine: TheEngine) -> None:
    await engine.cells.delete(cell_id)


@router.put("/{cell_id}/learned", response_model=answers.CellStatus)
async def teach_cell(cell_id: Id, teacher: Teacher, engine: TheEngine) -> Response:
    """Replace what the cell has learned by what another has. Its counts and calls stay."""
    return _status(cell_id, await engine.cells.teach(cell_id, teacher.from_cell))


@router.get("/{cell_id}/calls", response_model=list[answers.CallRow], responses=ALSO_CSV)
async def list_calls(
    cell_id: Id,
    request: Request,
    engine: TheEngine,
    controller: Token | None = None,
    cursor: Cursor = "",
    limit: Limit = PAGE,
    format: Format = "json",
) -> Response:
    page = await engine.calls.page(cell_id, controller, cursor, limit)
    return table(request, page.rows, format, page.cursor, list(answers.CallRow.model_fields))


@router.put("/{cell_id}/calls")
@router.post("/{cell_id}/calls", description="As PUT, which Kamailio's HTTP client can't send.")
async def reconcile_calls(cell_id: Id, live: LiveCalls, engine: TheEngine) -> Reconciled:
    return await engine.calls.reconcile(cell_id, live)


@router.get("/{cell_id}/q-table", response_model=list[answers.QRow], responses=ALSO_CSV)
async def q_table(
    cell_id: Id,
    request: Request,
    engine: TheEngine,
    page: Annotated[QPage, Query()],
) -> Response:
    cell = await engine.cells.get(cell_id)
    response = partial(q_table_page, request, cell, page)
    return response() if cell.config.capacity <= _QUICK_UNITS else await asyncio.to_thread(response)
