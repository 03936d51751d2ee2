"""How long the heaviest legal requests hold up another client, and what memory they take."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor

import httpx
import orjson

from app.contract import limits
from benchmarks.speed.rig import Service, service
from benchmarks.speed.wrk import API_KEY
from benchmarks.targets import Figure
from guardband_client import Json

_BATCH = range(limits.BATCH_REQUESTS)
_CHANNELS = list(range(limits.CHANNELS))

Batch = tuple[str, list[Json]]


def _wide_devices(server: Service) -> Batch:
    server.client.put_network("wide", channels=_CHANNELS, algorithm="stsba")
    fields = {"network_id": "wide", "feedback": {"channel": 1, "ack": True}}
    return "/choose-channel", [fields | {"device_id": str(n)} for n in _BATCH]


def _long_lists(server: Service) -> Batch:
    server.client.put_network("lists", channels=_CHANNELS)
    fields = {"network_id": "lists", "allowed": _CHANNELS[:1_000]}
    return "/choose-channel", [fields | {"device_id": str(n)} for n in _BATCH]


def _large_tables(server: Service) -> Batch:
    server.cells("imaq", len(_BATCH), capacity=200, algorithm="imaq")
    return "/admit", [{"cell_id": f"imaq-{n}", "busy": 150} for n in _BATCH]


def _large_cells(server: Service) -> Batch:
    classes = {f"c{n}": {"weight": 1 + n, "units": 1 + 3 * n} for n in range(limits.CLASSES)}
    server.cells("large", 10, capacity=limits.CAPACITY, classes=classes)
    return "/admit", [
        {"cell_id": f"large-{n % 10}", "busy": limits.CAPACITY - n % 97, "call_type": f"c{n % 13}"}
        for n in _BATCH
    ]


_CASES: dict[str, Callable[[Service], Batch]] = {
    "1,000 stsba devices of 1,024 channels": _wide_devices,
    "1,000 devices, each with 1,000 allowed": _long_lists,
    "1,000 imaq cells of 200 units": _large_tables,
    "cells of 100,000 units and 16 classes": _large_cells,
}


def _send(url: str, body: bytes) -> int:
    """Gives how many answers were errors or degraded. The second time, every record exists."""
    headers = {"Authorization": f"Bearer {API_KEY}"}
    answers = [httpx.post(url, content=body, headers=headers, timeout=120) for _ in range(2)]
    results = [each for answer in answers for each in answer.json()["results"]]
    return sum(each.get("degraded", True) for each in results)


def stalls() -> Iterator[Figure]:
    for name, prepare in _CASES.items():
        with service() as ours, ProcessPoolExecutor(1) as pool:
            ours.cells("small", 1)
            ours.network("small", 1)
            route, requests = prepare(ours)
            url, body = f"{ours.server.url}{route}/batch", orjson.dumps({"requests": requests})
            sent, waits = pool.submit(_send, url, body), [0.0]
            while not sent.done():
                started = time.perf_counter()
                if len(waits) % 2:
                    ours.client.admit("small-0", 1)
                else:
                    ours.client.choose_channel("small", "d")
                waits.append(time.perf_counter() - started)
            yield Figure(f"{name}: failed or degraded", sent.result(), at_most=0)
            yield Figure(f"{name}: another's longest wait, ms", max(waits) * 1_000, at_most=100)
            yield Figure(f"{name}: worker's peak MB", ours.resident_megabytes(), at_most=500)
