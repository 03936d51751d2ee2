"""The route that gives a cell a warm start."""

from fastapi import APIRouter, Response

from app.api import answers
from app.api.bodies import JsonRoute
from app.api.state import TheEngine
from app.api.tables import json_response
from app.contract.limits import Id
from app.kernel.parameters import Strict

router = APIRouter(tags=["cells"], route_class=JsonRoute)


class Teacher(Strict):
    from_cell: Id


@router.put("/cells/{cell_id}/learned", response_model=answers.CellStatus)
async def teach_cell(cell_id: Id, teacher: Teacher, engine: TheEngine) -> Response:
    """Replace what the cell has learned by what another has. Its counts and calls stay."""
    cell = await engine.cells.teach(cell_id, teacher.from_cell)
    return json_response({"id": cell_id} | cell.status())
