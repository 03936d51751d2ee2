"""The route that says how many units a cell needs."""

import re
from collections.abc import Iterable
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response

from app.admission.config import CellConfig
from app.admission.planning.plan import Plan, Planner, flat_rows
from app.admission.planning.traffic import steady_traffic
from app.admission.traffic.estimator import Traffic
from app.api.period import Period
from app.api.state import TheEngine
from app.api.tables import ALSO_CSV, Format, json_response, table
from app.contract import limits
from app.contract.limits import Id
from app.contract.refusal import Conflict, Invalid
from app.history.busy_hour import busy_hour
from app.history.history import History

router = APIRouter(tags=["cells"])

_CAP = re.compile(r"(.+?):([\d.eE-]+)(?:,|$)")


def _capacity(description: str) -> object:
    return Query(ge=1, le=limits.CAPACITY, description=description)


class Planning(Period):
    """The period is that in which the busy hour is sought."""

    traffic: Literal["present", "busy-hour"] = "present"
    load_factor: Annotated[float, Query(gt=0, le=1_000, description="On every class's rate.")] = 1
    min_capacity: Annotated[int | None, _capacity("Default: below the present and the least.")] = (
        None
    )
    max_capacity: Annotated[int | None, _capacity("Default: above them.")] = None
    max_blocking: Annotated[
        str,
        Query(
            max_length=2_000,
            description="Caps in place of the cell's: `new:0.02,handoff:0.001`, or `0.02` for all.",
        ),
    ] = ""
    format: Format = "json"


def _caps(text: str, classes: Iterable[str]) -> dict[str, float]:
    named = _CAP.findall(text) if not _CAP.sub("", text) else [(name, text) for name in classes]
    try:
        caps = {name: float(cap) for name, cap in named}
        if all(0 < cap <= 1 for cap in caps.values()):
            return caps
    except ValueError:
        pass
    raise Invalid(
        "max_blocking: should be shares above 0 and up to 1, as in new:0.02,handoff:0.001"
    )


async def _busy_hour(
    history: History, cell_id: str, config: CellConfig, present: Traffic, period: Period
) -> tuple[float, Traffic]:
    """Its rates, with the holding times of the present."""
    classes = zip(config.classes.items(), present.holding_seconds, strict=True)
    unit_seconds = {name: each.units * seconds for (name, each), seconds in classes}
    found = await history.read(
        lambda queries: busy_hour(
            queries, cell_id, unit_seconds, *period.bounds(queries, "cells", cell_id)
        )
    )
    if found is None:
        raise Conflict("traffic: history has no calls of this cell in that period")
    start, rates = found
    return start, present._replace(rates=tuple(rates.values()))


@router.get("/cells/{cell_id}/planning", response_model=Plan, responses=ALSO_CSV)
async def planning(
    cell_id: Id, request: Request, engine: TheEngine, options: Annotated[Planning, Query()]
) -> Response:
    """Blocking and thresholds over a range of capacities, and the least that meets every cap."""
    cell, start = await engine.cells.get(cell_id), None
    caps = _caps(options.max_blocking, cell.config.classes)
    if (traffic := steady_traffic(cell.state)) is None:
        raise Conflict("cell_id: the cell has seen too few calls to plan from")
    if options.traffic == "busy-hour":
        history = request.app.state.history
        start, traffic = await _busy_hour(history, cell_id, cell.config, traffic, options)
    planner = Planner(cell.config, traffic, options.load_factor, caps)
    plan = await engine.plans.make(
        lambda: planner.plan(options.min_capacity, options.max_capacity, start)
    )
    return (
        table(request, flat_rows(plan), "csv") if options.format == "csv" else json_response(plan)
    )
