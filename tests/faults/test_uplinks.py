import asyncio

import pytest

from app.channels.config import NetworkConfig
from app.engine.engine import Engine, EngineOptions
from app.engine.observer import Observer
from app.engine.records import keys
from app.store.location import open_store
from benchmarks.servers import wait_for
from guardband_client import Client
from simulator_client.server import Server


def uplink(network, device, f_cnt):
    frame = {"f_cnt": f_cnt, "data_rate": 3, "snr": -11.0, "shadow": True}
    return {"network_id": network, "device_id": device, "uplink": frame}


@pytest.mark.anyio
async def test_a_frame_that_reaches_two_workers_at_once_counts_once(redis_server, name):
    stores = [await open_store(redis_server.url, deadline=30) for _ in range(2)]
    engines = [Engine(store, EngineOptions(), Observer()) for store in stores]
    await engines[0].networks.put(name, NetworkConfig(preset="lorawan-eu868"), False)
    for f_cnt in range(0, 60, 2):
        batches = [[uplink(name, "shared", f_cnt), uplink(name, own, f_cnt)] for own in "ab"]
        answers = await asyncio.gather(*map(lambda e, batch: e.choose(batch), engines, batches))
        assert sorted(each[0]["feedback"] for each in answers) == ["applied", "duplicate"]
    view = await engines[0].networks.get(name)
    status = view.status()
    assert (status["plays"], status["acks"], status["lorawan"]["heard_devices"]) == (177, 90, 3)
    assert await stores[0].count(keys.weak_links(view.stored.generation)) == 3
    for store in stores:
        await store.close()


def test_in_an_outage_a_far_device_is_not_given_what_suits_the_others(tmp_path, own_redis):
    with Server(tmp_path, ["--redis-url", own_redis.url]) as server, Client(server.url) as client:
        client.put_network("n", preset="lorawan-eu868")
        for f_cnt in range(20):
            client.choose_channel("n", "near", uplink={"f_cnt": f_cnt, "data_rate": 5, "snr": 9})
        own_redis.kill()
        far = {"network_id": "n", "device_id": "far"}
        far["uplink"] = {"f_cnt": 7, "data_rate": 1, "snr": -14, "nb_trans": 2}
        answer = client.http.post("/choose-channel", json=far, timeout=30).json()
        own_redis.start()
    assert (answer["degraded"], answer["feedback"]) == (True, "unknown")
    assert answer["setting"] == {"data_rate": 1, "tx_power_index": 0, "nb_trans": 2}


def test_a_deleted_networks_weak_links_go(client, redis_server, name):
    before = set(redis_server.admin.keys(keys.weak_links("*")))
    client.put_network(name, preset="lorawan-eu868")
    client.choose_channel_batch([uplink(name, "weak", f_cnt) for f_cnt in (0, 9)])
    [index] = set(redis_server.admin.keys(keys.weak_links("*"))) - before
    client.delete("networks", name)
    wait_for(lambda: not redis_server.admin.exists(index))
