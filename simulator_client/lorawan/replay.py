"""A log's uplinks, through the service in shadow: each device's delivery, and the advice."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from guardband_client import BATCH_LIMIT, Client, Json
from simulator_client.lorawan.event_log import Heard
from simulator_client.report import Advance
from simulator_client.server import unique_name


@contextmanager
def temporary_network(client: Client, preset: str, **params: Any) -> Iterator[str]:
    network_id = unique_name("lorawan")
    client.put_network(network_id, preset=preset, params=params)
    try:
        yield network_id
    finally:
        client.delete("networks", network_id)


def replay(
    client: Client,
    network_id: str,
    frames: Sequence[Heard],
    advance: Advance = lambda frames: None,
) -> Iterator[Json]:
    """The answer to each frame. One that the service refuses has an `error`."""
    for start in range(0, len(frames), BATCH_LIMIT):
        requests = [
            {"network_id": network_id, "device_id": device_id, "at": at}
            | {"uplink": {**uplink, "shadow": True}}
            for device_id, at, uplink in frames[start : start + BATCH_LIMIT]
        ]
        yield from client.choose_channel_batch(requests, check=False)
        advance(len(requests))
