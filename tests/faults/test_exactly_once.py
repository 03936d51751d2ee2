import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from benchmarks.cluster import PASSWORD
from benchmarks.ledger import NETWORK, Ledger
from benchmarks.soak.run import soak
from benchmarks.soak.scenes import on_redis, on_the_embedded_store
from simulator_client.server import Server
from tests.support.clients import patient_client


def test_two_workers_on_one_device_count_exactly_and_a_restart_keeps_it(tmp_path, store_options):
    with (
        Server(tmp_path, store_options) as one,
        Server(tmp_path, ["--workers", "2", *store_options]) as two,
    ):
        ledger = Ledger(one.url, cells=1, devices=1)
        others = Ledger(two.url, cells=1, devices=1)
        with ledger.under_load(), others.under_load():
            ledger.wait_for_requests(5_000)
            others.wait_for_requests(5_000)
        acknowledged = ledger.acknowledged + others.acknowledged
    with Server(tmp_path, store_options) as restarted, patient_client(restarted) as client:
        assert ledger.learned(client) == acknowledged
        for row in client.get("networks", NETWORK, "channels"):
            assert row["plays"] == acknowledged["plays", "0", row["channel"]]


def test_a_slot_has_no_collision_though_its_devices_reach_different_workers(
    tmp_path, store_options
):
    with Server(tmp_path, store_options) as one, Server(tmp_path, store_options) as two:
        clients = [patient_client(each) for each in (one, two)]
        clients[0].put_network("n", channels=list(range(6)), algorithm="coordinated")

        def ask(device, slot):
            return clients[device % 2].choose_channel("n", str(device), slot=slot).channel

        with ThreadPoolExecutor(6) as pool:
            for slot in range(100):
                assert sorted(pool.map(ask, range(6), [slot] * 6)) == list(range(6))


@pytest.mark.parametrize("scene", [on_redis, on_the_embedded_store])
def test_every_fault_once_under_load(tmp_path, scene):
    outcome = soak(scene, tmp_path, requests=5_000, rounds=1)
    assert outcome.requests >= 5_000
    assert set(outcome.differences.values()) == {0}


def test_a_cluster_loses_nothing_to_a_resharding_or_to_a_failover_in_step(tmp_path, own_cluster):
    cluster = own_cluster
    with Server(tmp_path, ["--redis-url", cluster.url]) as server:
        first, second, third = cluster.nodes
        replica = cluster.add_replica(first)
        ledger = Ledger(server.url, cells=20, devices=200)
        with ledger.under_load(controllers=2):
            ledger.wait_for_requests(2_000)
            had = second.admin.dbsize()
            cluster.reshard(second, third, slots=500)
            ledger.wait_for_requests(ledger.requests + 1_000)
        assert had > 0
        assert third.admin.info("commandstats")["cmdstat_restore-asking"]["calls"] > 0
        assert ledger.learned() == ledger.acknowledged

        replica.wait_until_in_step(first)
        first.kill()
        with ledger.under_load(controllers=2):
            ledger.wait_for_requests(ledger.requests + 2_000)
        assert replica.admin.info("replication")["role"] == "master"
        assert ledger.learned() == ledger.acknowledged
    assert PASSWORD not in server.log.read_text()


def test_a_worker_finds_the_replica_of_a_primary_that_hangs(tmp_path, own_cluster):
    cluster = own_cluster
    with Server(tmp_path, ["--redis-url", cluster.url]) as server:
        primary = cluster.nodes[0]
        replica = cluster.add_replica(primary)
        ledger = Ledger(server.url, cells=20, devices=200)
        replica.wait_until_in_step(primary)
        primary.process.send_signal(signal.SIGSTOP)
        with ledger.under_load(controllers=2):
            ledger.wait_for_requests(1_000)
        assert ledger.learned() == ledger.acknowledged
