"""A Redis that changes places, slows down, refuses writes or forgets, under a running service."""

import os
import re
import signal

import pytest

from benchmarks.faulty_link import FaultyLink
from benchmarks.servers import RedisServer, metrics, wait_for, worker_ids
from guardband_client import Client
from simulator_client.server import Server
from tests.support.clients import patient_client, ready

CELLS = [str(number) for number in range(12)]  # enough for every shard


def decides(client):
    calls = [{"cell_id": cell, "busy": 0} for cell in CELLS]
    results = client.http.post("/admit/batch", json={"requests": calls}).json()["results"]
    return all(each.get("degraded") is False for each in results)


def served(server):
    client = patient_client(server)
    for cell in CELLS:
        client.put_cell(cell, capacity=5)
    return client


@pytest.mark.parametrize("old_primary", ["follows", "hangs"])
def test_it_finds_the_new_primary_behind_one_address(tmp_path, own_redis, old_primary):
    with (
        RedisServer(tmp_path / "replica") as replica,
        FaultyLink(own_redis.port) as link,
        Server(tmp_path, ["--redis-url", link.url]) as server,
    ):
        client = served(server)
        replica.follow(own_redis)
        if old_primary == "follows":
            own_redis.hand_over(replica)
        else:
            own_redis.process.send_signal(signal.SIGSTOP)
            replica.admin.replicaof("no", "one")
        assert not decides(client)
        assert not ready(client)
        link.port = replica.port
        wait_for(lambda: decides(client), 10)


def test_it_recovers_from_a_cluster_that_was_down_and_so_does_a_new_worker(tmp_path, own_cluster):
    seed, other, _ = own_cluster.nodes
    replica = own_cluster.add_replica(seed)
    replica.admin.config_set("cluster-replica-no-failover", "yes")
    with Server(tmp_path, ["--redis-url", own_cluster.url, "--workers", "2"]) as server:
        client = served(server)
        client.http.headers["Connection"] = "close"
        replica.wait_until_in_step(seed)
        seed.kill()
        wait_for(lambda: b"state:fail" in other.admin.execute_command("CLUSTER", "INFO"))
        assert not decides(client)
        assert not ready(client)
        own_cluster.promote(replica, "TAKEOVER")
        wait_for(lambda: all(decides(client) for _ in range(10)), 15)
        for worker in worker_ids(server):
            os.kill(worker, signal.SIGKILL)
        assert not client.admit("0", 0).degraded


def test_a_steadily_slow_redis_is_waited_for(tmp_path, own_redis):
    with FaultyLink(own_redis.port) as link, Server(tmp_path, ["--redis-url", link.url]) as server:
        client = served(server)
        link.delay = 0.2
        assert Client(server.url, timeout=20).admit("0", 0).degraded
        wait_for(lambda: all(decides(client) for _ in range(5)))
        assert ready(client)


def test_it_is_not_ready_while_redis_refuses_writes(tmp_path, own_redis):
    with Server(tmp_path, ["--redis-url", own_redis.url]) as server:
        client = served(server)
        for setting, cause in (("maxmemory", "maxmemory"), ("min-replicas-to-write", "NOREPLICAS")):
            own_redis.admin.config_set(setting, 1)
            assert not decides(client)
            assert not ready(client)
            own_redis.admin.config_set(setting, 0)
            wait_for(lambda: ready(client))
            assert cause in server.log.read_text()


@pytest.mark.parametrize("comes_back", ["empty", "with an old snapshot"])
def test_a_redis_that_comes_back_with_less_is_reported(tmp_path, comes_back):
    with RedisServer(tmp_path) as redis, Server(tmp_path, ["--redis-url", redis.url]) as server:
        if comes_back != "empty":
            redis.admin.save()
        client = served(server)
        wait_for(lambda: ready(client))
        assert metrics(client.http)["guardband_store_losses_total"] == 0
        redis.kill()
        redis.start()
        wait_for(lambda: metrics(client.http)["guardband_store_losses_total"] == 1)
    assert re.search(r'the store has lost data.*"level": "error"', server.log.read_text())


def test_one_shard_that_forgets_is_reported_and_a_reshard_is_not(tmp_path, own_cluster):
    with Server(tmp_path, ["--redis-url", own_cluster.url]) as server:
        client = served(server)
        own_cluster.reshard(*own_cluster.nodes[:2], slots=600)
        wait_for(lambda: ready(client))
        assert metrics(client.http)["guardband_store_losses_total"] == 0
        own_cluster.nodes[2].admin.flushall()
        wait_for(lambda: metrics(client.http)["guardband_store_losses_total"] == 1)
