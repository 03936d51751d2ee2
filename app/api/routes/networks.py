"""The routes of networks and their devices."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from app.api import answers
from app.api.bodies import JsonRoute, MergePatch
from app.api.state import Reset, TheEngine
from app.api.tables import ALSO_CSV, PAGE, Cursor, Format, Limit, Search, json_response, table
from app.channels.config import NetworkConfig
from app.channels.ranking import CONFIDENCE
from app.contract.limits import Id
from app.engine.engine import Engine
from app.engine.networks.channel_table import channel_table
from app.engine.networks.network_view import DeviceView, NetworkView
from app.engine.records.listing import Rows

router = APIRouter(prefix="/networks", tags=["networks"], route_class=JsonRoute)

Confidence = Annotated[
    float, Query(ge=0.5, le=0.9999, description="Of the intervals and the blacklist.")
]


async def _status(engine: Engine, network_id: str, view: NetworkView) -> Response:
    devices = await engine.networks.device_count(view)
    return json_response({"id": network_id} | view.status() | {"devices": devices})


@router.get("", response_model=list[answers.TotalsRow], responses=ALSO_CSV)
async def list_networks(
    request: Request,
    engine: TheEngine,
    cursor: Cursor = "",
    limit: Limit = PAGE,
    search: Search = "",
    format: Format = "json",
) -> Response:
    page = await engine.networks.page(cursor, limit, search)
    return table(request, page.rows, format, page.cursor, ["id"])


@router.put("/{network_id}", response_model=answers.NetworkStatus)
async def put_network(
    network_id: Id, config: NetworkConfig, engine: TheEngine, reset: Reset = False
) -> Response:
    return await _status(engine, network_id, await engine.networks.put(network_id, config, reset))


@router.patch("/{network_id}", response_model=answers.NetworkStatus)
async def patch_network(
    network_id: Id, changes: MergePatch, engine: TheEngine, reset: Reset = False
) -> Response:
    view = await engine.networks.patch(network_id, changes, reset)
    return await _status(engine, network_id, view)


@router.get("/{network_id}", response_model=answers.NetworkStatus)
async def get_network(network_id: Id, engine: TheEngine) -> Response:
    return await _status(engine, network_id, await engine.networks.get(network_id))


@router.delete("/{network_id}", status_code=204)
async def delete_network(network_id: Id, engine: TheEngine) -> None:
    await engine.networks.delete(network_id)


@router.get("/{network_id}/channels", response_model=list[answers.ChannelRow], responses=ALSO_CSV)
async def network_channels(
    network_id: Id,
    request: Request,
    engine: TheEngine,
    confidence: Confidence = CONFIDENCE,
    format: Format = "json",
) -> Response:
    return table(request, await channel_table(engine.networks, network_id, confidence), format)


@router.get("/{network_id}/devices", response_model=list[answers.TotalsRow], responses=ALSO_CSV)
async def list_devices(
    network_id: Id,
    request: Request,
    engine: TheEngine,
    cursor: Cursor = "",
    limit: Limit = PAGE,
    search: Search = "",
    format: Format = "json",
) -> Response:
    def rows_of(device: DeviceView) -> Rows:
        return [device.summary()]

    page = await engine.networks.device_page(network_id, rows_of, cursor, limit, search)
    return table(request, page.rows, format, page.cursor, ["id"])


@router.get("/{network_id}/links", response_model=list[answers.TotalsRow], responses=ALSO_CSV)
async def weak_links(
    network_id: Id,
    request: Request,
    engine: TheEngine,
    cursor: Cursor = "",
    limit: Limit = PAGE,
    format: Format = "json",
) -> Response:
    """A LoRaWAN network's weak links, the worst first. Those below the delivery target lead."""
    page = await engine.networks.link_page(network_id, cursor, limit)
    return table(request, page.rows, format, page.cursor, ["id"])


@router.get(
    "/{network_id}/device-channels", response_model=list[answers.Listed], responses=ALSO_CSV
)
async def device_by_channel(
    network_id: Id,
    request: Request,
    engine: TheEngine,
    cursor: Cursor = "",
    limit: Annotated[int, Query(ge=1, le=PAGE, description="Devices, not rows.")] = 25,
    format: Format = "json",
) -> Response:
    """Many devices' channel tables as one, with the device in `id`."""
    page = await engine.networks.device_page(network_id, DeviceView.channels, cursor, limit)
    return table(request, page.rows, format, page.cursor, ["id"])


@router.get("/{network_id}/devices/{device_id}", response_model=answers.Advice)
async def get_device(network_id: Id, device_id: Id, engine: TheEngine) -> Response:
    device = await engine.networks.device(network_id, device_id)
    return json_response({"id": device_id} | device.status())


@router.delete("/{network_id}/devices/{device_id}", status_code=204)
async def delete_device(network_id: Id, device_id: Id, engine: TheEngine) -> None:
    await engine.networks.delete_device(network_id, device_id)


@router.get(
    "/{network_id}/devices/{device_id}/channels",
    response_model=list[answers.ChannelRow],
    responses=ALSO_CSV,
)
async def device_channels(
    network_id: Id,
    device_id: Id,
    request: Request,
    engine: TheEngine,
    confidence: Confidence = CONFIDENCE,
    format: Format = "json",
) -> Response:
    device = await engine.networks.device(network_id, device_id)
    return table(request, device.channels(confidence), format)
