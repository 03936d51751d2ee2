"""A long batch is worked on in parts, and lets others in between."""

import asyncio

import pytest

from app.admission.config import CellConfig
from app.channels.config import NetworkConfig
from app.engine.engine import Engine, EngineOptions
from app.engine.observer import Observer
from app.store.embedded import EmbeddedStore

MOST_BYTES = 8e6


class MeteredStore(EmbeddedStore):
    largest_read = 0

    async def read(self, keys):
        values = await super().read(keys)
        self.largest_read = max(self.largest_read, sum(len(each or b"") for each in values))
        return values


@pytest.fixture
async def store(tmp_path):
    store = await MeteredStore.open(tmp_path / "store.sqlite")
    yield store
    await store.close()


@pytest.mark.anyio
async def test_a_batch_of_large_devices_lets_a_small_request_go_first(store):
    engine = Engine(store, EngineOptions(), Observer())
    wide = NetworkConfig(channels=list(range(1_024)), algorithm="stsba")
    await engine.networks.put("wide", wide, reset=False)
    await engine.networks.put("small", NetworkConfig(channels=[1]), reset=False)
    feedback = {"channel": 5, "ack": True}
    requests = [
        {"network_id": "wide", "device_id": str(n % 60), "feedback": feedback} for n in range(120)
    ]

    long = asyncio.ensure_future(engine.choose(requests))
    await asyncio.sleep(0)
    await engine.choose([{"network_id": "small", "device_id": "d"}])
    assert not long.done()
    answers = await long
    assert {each["feedback"] for each in answers} == {"applied"}
    ids = [int(each["decision_id"], 16) for each in answers]
    assert [second - first for first, second in zip(ids, ids[60:], strict=False)] == [1] * 60
    assert store.largest_read < MOST_BYTES


@pytest.mark.anyio
async def test_large_cells_that_a_worker_has_not_seen_are_read_a_few_at_a_time(store):
    other, engine = (Engine(store, EngineOptions(), Observer()) for _ in range(2))
    for number in range(100):
        await other.cells.put(str(number), CellConfig(capacity=200, algorithm="imaq"), reset=False)
    answers = await engine.admit([{"cell_id": str(number), "busy": 1} for number in range(100)])
    assert not any(each["degraded"] for each in answers)
    assert store.largest_read < 3 * MOST_BYTES
