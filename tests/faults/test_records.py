"""Records that are damaged, too new, or left behind."""

import pytest

from app.engine.records import envelope, keys
from benchmarks.servers import wait_for
from guardband_client import Refused
from simulator_client.server import Server
from tests.support.clients import patient_client

DAMAGE = {
    "a flipped bit": lambda record: record[:-9] + bytes([record[-9] ^ 1]) + record[-8:],
    "cut short": lambda record: record[:5],
    "emptied": lambda record: b"",
}


@pytest.fixture
def redis(redis_server):
    return redis_server.admin


@pytest.fixture
def key_of(client, redis, name):
    for each in (name, f"{name}-sound"):
        client.put_cell(each, capacity=5)
        client.put_network(each, channels=[1])
        client.feedback(name, each, channel=1, ack=True)
    generation = next(redis.scan_iter(keys.device("*", name), 10_000)).decode().split(":")[2]
    return {
        "cell": keys.cell(name),
        "network": keys.network(name),
        "device": keys.device(generation, name),
        "pool": keys.pool(generation),
    }


def statuses(client, name):
    """Of a call and a packet of `name`, each in a batch beside a sound one."""
    both = (name, f"{name}-sound")
    results = client.admit_batch([{"cell_id": each, "busy": 0} for each in both], check=False)
    packets = [(name, name), (name, both[1]), (both[1], "d")]
    results += client.choose_channel_batch(
        [{"network_id": network, "device_id": device} for network, device in packets], check=False
    )
    return [each.get("error", {}).get("status", 200) for each in results]


FAILING = {
    "cell": [409, 200, 200, 200, 200],
    "device": [200, 200, 409, 200, 200],
    "network": [200, 200, 409, 409, 200],
}


def route_of(kind, name):
    return {"cell": ("cells",), "network": ("networks",)}.get(kind, ("networks", name, "devices"))


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("kind", FAILING)
def test_a_damaged_record_fails_alone_and_can_be_reset(client, redis, name, key_of, kind, damage):
    redis.set(key_of[kind], DAMAGE[damage](redis.get(key_of[kind])))
    assert statuses(client, name) == FAILING[kind]
    [row] = client.get(*route_of(kind, name), cursor=name[:-1], limit=1)
    assert (row["id"], "damaged" in row["error"]) == (name, True)
    {
        "cell": lambda: client.put_cell(name, capacity=5, reset=True),
        "network": lambda: client.put_network(name, channels=[1], reset=True),
        "device": lambda: client.delete("networks", name, "devices", name),
    }[kind]()
    assert statuses(client, name) == [200] * 5


def test_damaged_shared_statistics_start_again_and_fail_nobody(client, redis, name, key_of):
    redis.set(key_of["pool"], b"not a pool at all")
    client.feedback(name, name, channel=1, ack=True)
    assert client.get("networks", name)["plays"] == 1
    assert client.get("networks", name, "devices", name)["plays"] == 2


@pytest.mark.parametrize("kind", FAILING)
def test_a_record_of_a_newer_format_is_never_overwritten(client, redis, name, key_of, kind):
    newer = envelope.seal((envelope.FORMAT + 1).to_bytes(2, "little") + b"from the future")
    redis.set(key_of[kind], newer)
    assert statuses(client, name) == FAILING[kind]
    with pytest.raises(Refused, match=rf"409: .*format {envelope.FORMAT + 1}.*upgrade"):
        client.delete(*route_of(kind, name), name)
    if kind != "device":
        config = {"capacity": 5} if kind == "cell" else {"channels": [1]}
        assert client.http.put(f"/{kind}s/{name}?reset=true", json=config).status_code == 409
    assert redis.get(key_of[kind]) == newer


def test_nothing_learned_expires_and_a_deleted_networks_devices_go(client, redis, name, key_of):
    assert {redis.ttl(key) for key in key_of.values()} == {-1}
    client.delete("networks", name)
    wait_for(lambda: not redis.exists(key_of["device"]))


def test_a_damaged_networks_devices_go_once_it_is_reset(client, redis, name, key_of):
    redis.set(key_of["network"], b"rubbish")
    client.put_network(name, channels=[1], reset=True)
    wait_for(lambda: not redis.exists(key_of["device"]))


def test_deleting_a_network_frees_a_full_redis(tmp_path, own_redis):
    options = ["--redis-url", own_redis.url]
    with Server(tmp_path, options) as server, patient_client(server) as client:
        client.put_network("n", channels=[1])
        client.choose_channel_batch([{"network_id": "n", "device_id": str(n)} for n in range(500)])
        own_redis.admin.config_set("maxmemory", 1)
        client.delete("networks", "n")
        wait_for(lambda: not own_redis.admin.keys(keys.device("*", "*")))


def test_a_network_takes_no_more_devices_than_the_limit(tmp_path, store_options):
    options = ["--max-devices", "400", *store_options]
    with Server(tmp_path, options) as server, patient_client(server) as client:
        client.put_network("n", channels=[1])
        packets = [
            {"network_id": "n", "device_id": each} for each in ["a", *map(str, range(998)), "a"]
        ]
        results = client.choose_channel_batch(packets, check=False)
        assert ["error" in each for each in results] == [False] * 400 + [True] * 599 + [False]
        with pytest.raises(Refused, match=r"409: device_id: .*limit of devices"):
            client.choose_channel("n", "e")
        client.delete("networks", "n", "devices", "a")
        assert client.choose_channel("n", "e").channel == 1
