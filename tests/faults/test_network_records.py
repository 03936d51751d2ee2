"""Pools under racing workers, and devices and pools that can't be read."""

import asyncio
import struct

import numpy as np
import pytest

from app.channels.config import NetworkConfig
from app.channels.state import column
from app.engine.engine import Engine, EngineOptions
from app.engine.observer import Observer
from app.engine.records import envelope, keys
from app.store.location import open_store

pytestmark = pytest.mark.anyio


class Conflicts(Observer):
    count = 0

    def batch_done(self, requests, conflicts):
        self.count += conflicts


@pytest.fixture
async def workers(request, redis_server):
    url = request.getfixturevalue(getattr(request, "param", "redis_server")).url
    stores, conflicts = [await open_store(url, deadline=30) for _ in range(2)], Conflicts()
    yield [Engine(store, EngineOptions(), conflicts) for store in stores], conflicts
    for store in stores:
        await store.close()


def report(network, device, channel=1):
    fields = {"channel": channel, "ack": True, "feedback_only": True}
    return {"network_id": network, "device_id": device} | fields


@pytest.mark.parametrize("workers", ["redis_server", "cluster"], indirect=True)
async def test_racing_reports_count_once_in_the_pool(workers, name):
    engines, conflicts = workers
    config = NetworkConfig(channels=[1, 2], algorithm="coordinated")
    await engines[0].networks.put(name, config, False)
    for _ in range(50):
        batches = [[report(name, "shared"), report(name, own, 2)] for own in "ab"]
        await asyncio.gather(*(e.choose(each) for e, each in zip(engines, batches, strict=True)))
    arms = (await engines[0].networks.get(name)).network.pool.arms
    assert conflicts.count > 10
    assert column(arms, "acked").tolist() == column(arms, "acks").tolist() == [100, 100]


def resealed(change):
    return lambda record: envelope.seal(change(record)[8:])


def with_header(place, value):
    return resealed(lambda record: record[:place] + struct.pack("<H", value) + record[place + 2 :])


DAMAGE = {
    "too short": resealed(lambda record: record[:-8]),
    "too long": resealed(lambda record: record + bytes(8)),
    "no header": resealed(lambda record: record[:11]),
    "not what its format says": with_header(8, 1),
    "version 0": with_header(14, 0),
}
LATER = {"format": with_header(8, 3), "learner": with_header(12, 1), "version": with_header(14, 9)}


@pytest.fixture
async def stored(workers, name):
    engine = workers[0][0]
    view = await engine.networks.put(name, NetworkConfig(channels=[1, 2]), False)
    await engine.choose([report(name, "d")])
    return engine, keys.device(view.stored.generation, "d"), view.stored.pool_key


@pytest.mark.parametrize("change", DAMAGE | LATER)
async def test_an_unreadable_device_fails_alone(stored, redis_server, name, change):
    (engine, key, _), redis = stored, redis_server.admin
    redis.set(key, record := (DAMAGE | LATER)[change](redis.get(key)))
    failed, sound = await engine.choose([report(name, "d"), report(name, "e")])
    assert isinstance(failed, envelope.TooNew if change in LATER else envelope.Damaged)
    assert sound == {"feedback": "applied"}
    assert redis.get(key) == record
    if change in LATER:
        with pytest.raises(envelope.TooNew):
            await engine.networks.delete_device(name, "d")
    else:
        await engine.networks.delete_device(name, "d")


@pytest.mark.parametrize("later", LATER)
@pytest.mark.parametrize("as_delta", [False, True])
async def test_a_later_pool_is_never_overwritten_or_deleted(
    stored, redis_server, name, later, as_delta
):
    (engine, _, key), redis = stored, redis_server.admin
    redis.set(key, record := redis.get(key) * as_delta + LATER[later](redis.get(key)))
    [refused] = await engine.choose([report(name, "d")])
    assert isinstance(refused, envelope.TooNew)
    with pytest.raises(envelope.TooNew):
        await engine.networks.delete(name)
    with pytest.raises(envelope.TooNew):
        await engine.networks.put(name, NetworkConfig(channels=[1]), True)
    assert redis.get(key) == record


async def test_votes_are_not_handed_to_another_model(stored, name):
    engine = stored[0]
    await engine.choose([report(name, str(n % 5), 1 + n % 2) for n in range(50)])
    view = await engine.networks.put(name, NetworkConfig(preset="lora-eu868"), False)
    assert view.summary()["plays"] == 51
    assert not np.any(view.network.pool.own.votes)
