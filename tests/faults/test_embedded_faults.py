"""The embedded store on a small disk, a full one, and an old SQLite."""

import asyncio
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest

from app.store.embedded import EmbeddedStore
from app.store.protocol import ABSENT
from benchmarks.disk import Disk
from benchmarks.servers import wait_for
from guardband_client import Client
from simulator_client.server import Server
from tests.support.clients import patient_client, ready


def grow_until_degraded(server):
    client = Client(server.url, timeout=50)
    for batch in count():
        devices = [{"network_id": "n", "device_id": f"{batch}-{n}"} for n in range(100)]
        if client.choose_channel_batch(devices)[0]["degraded"]:
            return
        assert batch < 2_000


def test_a_small_store_stays_small_though_two_workers_keep_writing(tmp_path):
    def write(number):
        async def run():
            store, stamp, largest = await EmbeddedStore.open(tmp_path / "store"), ABSENT, 0
            for step in range(3_000):
                value = b"%08d" % step * 1_000
                assert not await store.commit([(str(number), stamp, value, (), ())])
                stamp = value[:8]
                largest = max(largest, sum(each.stat().st_size for each in tmp_path.iterdir()))
            await store.close()
            return largest

        return asyncio.run(run())

    with ThreadPoolExecutor() as pool:
        assert max(pool.map(write, range(2))) < 16e6


def test_it_recovers_unaided_once_a_full_disk_has_room(tmp_path):
    with (
        Disk(tmp_path / "disk", 32) as disk,
        Server(tmp_path, ["--data-dir", disk.folder]) as server,
    ):
        client = patient_client(server)
        client.put_network("n", channels=list(range(16)))
        client.feedback("n", "kept", channel=1, ack=True)
        with disk.full(server):
            grow_until_degraded(server)
            wait_for(lambda: not ready(client))
        assert client.feedback("n", "kept", channel=1, ack=True) == "applied"
        assert client.get("networks", "n", "devices", "kept")["plays"] == 2
        wait_for(lambda: ready(client))


def test_a_store_that_has_filled_its_own_disk_can_still_delete(tmp_path):
    with (
        Disk(tmp_path / "disk", 12) as disk,
        Server(tmp_path, ["--data-dir", disk.folder]) as server,
    ):
        if not disk.is_real:
            pytest.skip("it takes a real mount")
        client = patient_client(server)
        client.put_network("n", channels=list(range(16)))
        grow_until_degraded(server)
        client.delete("networks", "n")
        client.put_network("n", channels=list(range(16)))
        devices = [{"network_id": "n", "device_id": str(n)} for n in range(1_000)]
        assert len(client.choose_channel_batch(devices)) == 1_000
        wait_for(lambda: ready(client))


def test_a_store_whose_file_is_deleted_says_so(tmp_path):
    with Server(tmp_path) as server:
        (tmp_path / "store.sqlite").unlink()
        wait_for(lambda: not ready(patient_client(server)))
    assert "No such file" in server.log.read_text()


@pytest.mark.anyio
async def test_a_large_batch_keeps_to_an_old_sqlites_limit(tmp_path):
    store = await EmbeddedStore.open(tmp_path / "store")
    store._db.setlimit(sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER, 999)
    keys = list(map(str, range(2_500)))
    assert not await store.commit([(key, ABSENT, key.encode(), (), ()) for key in keys])
    assert await store.read(keys) == [key.encode() for key in keys]
    await store.close()
