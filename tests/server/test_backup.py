"""Backups are whole, spare the last good copy, and restore without rewriting the past."""

import asyncio
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import count
from pathlib import Path

import pytest

from app.engine.maintenance.transfer import Copied, Transfer
from app.engine.records import envelope, keys
from app.server.backup import location
from app.store.location import open_store
from app.store.protocol import StoreError, Unavailable
from app.store.redis import RedisStore
from benchmarks.faulty_link import FaultyLink
from benchmarks.ledger import NETWORK, Ledger
from benchmarks.servers import RedisServer, wait_for
from simulator_client.server import Server
from tests.support.clients import patient_client
from tests.support.command_line import guardband
from tests.support.known_traffic import START, history, make_cell, play
from tests.support.read_only import read_only


def tables(client, ledger):
    return (
        [client.get("cells", each, "q-table") for each in ledger.cells],
        client.get("networks", NETWORK),
        list(client.rows("networks", NETWORK, "device-channels")),
        list(client.rows("cells")),
    )


def test_all_that_was_learned_moves_from_embedded_to_redis_and_back(tmp_path, own_redis):
    backup, on_redis = tmp_path / "backup.sqlite", ["--redis-url", own_redis.url]
    with Server(tmp_path / "a") as server:
        ledger = Ledger(server.url, devices=700)
        with ledger.under_load():
            ledger.wait_for_requests(3_000)
            guardband("backup", backup, "--data-dir", tmp_path / "a")
        late = ledger.client.choose_channel(NETWORK, "0")
        expected = tables(ledger.client, ledger)
        assert "exists" in guardband("backup", backup, "--data-dir", tmp_path / "a", succeeds=False)
        guardband("backup", backup, "--data-dir", tmp_path / "a", "--overwrite")
        after_backup = ledger.client.choose_channel(NETWORK, "0")

    with Server(tmp_path / "b", on_redis) as server, patient_client(server) as client:
        client.put_network(NETWORK, channels=[9])
        client.choose_channel(NETWORK, "stale")
        assert "already has network" in guardband("restore", backup, *on_redis, succeeds=False)
        assert client.get("cells") == []
        guardband("restore", backup, *on_redis, "--overwrite")
        assert tables(client, ledger) == expected
        assert after_backup.decision_id != client.choose_channel(NETWORK, "0").decision_id
        expected = tables(client, ledger)

    guardband("restore", own_redis.url, "--data-dir", tmp_path / "c")
    with Server(tmp_path / "c") as server, patient_client(server) as client:
        assert tables(client, ledger) == expected
        assert client.feedback(NETWORK, "0", **late.outcome(ack=True)) == "applied"


@pytest.fixture
def live(tmp_path, own_redis):
    with Server(tmp_path, ["--redis-url", own_redis.url]) as server:
        yield patient_client(server)


def copy(source, target, to_serve=False, meanwhile=None):
    """In this process. `meanwhile` is called once, when the first device has been listed."""

    async def run():
        stores = [await open_store(each, 30) for each in (source, target)]
        members, pending = stores[0].members, [meanwhile] if meanwhile else []

        async def interrupted(index, after, limit):
            page = await members(index, after, limit)
            if index.startswith(keys.devices("")) and pending:
                pending.pop()()
            return page

        stores[0].members = interrupted
        try:
            return await Transfer(*stores, overwrite=True, to_serve=to_serve).run()
        finally:
            for each in stores:
                await each.close()

    return asyncio.run(run())


def test_the_last_good_copy_outlives_a_store_that_is_damaged_emptied_or_made_anew(
    tmp_path, own_redis, live
):
    good = tmp_path / "backups" / "good"

    def back_up(succeeds):
        options = ["--redis-url", own_redis.url, "--overwrite"]
        return guardband("backup", good, *options, succeeds=succeeds)

    live.put_cell("sound", capacity=5)
    back_up(True)
    content = good.read_bytes()

    own_redis.admin.set(keys.cell("broken"), b"rubbish")
    output = back_up(False)
    assert "good.incomplete\nCopied 1 cells" in output
    assert "1 damaged records: ['gb:{c:broken}']" in output
    own_redis.admin.flushall()
    assert "the source is empty" in back_up(False)
    assert good.read_bytes() == content

    live.put_cell("sound", capacity=5)
    assert "it is kept as" in back_up(True)
    [aside] = good.parent.glob("good.2*")
    assert aside.read_bytes() == content != good.read_bytes()


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_backup_leaves_the_older_one(tmp_path, own_redis, how):
    (good := tmp_path / "backups" / "good").parent.mkdir()
    good.write_text("older")
    with FaultyLink(own_redis.port) as link:
        link.delay = 1
        command = [sys.executable, "-m", "app", "backup", good, "--overwrite"]
        with subprocess.Popen([*command, "--redis-url", link.url]) as backup:
            wait_for(lambda: list(good.parent.glob("*/good-wal")), 60)
            backup.send_signal(how)
    assert backup.returncode
    assert good.read_text() == "older"
    assert how == signal.SIGKILL or list(good.parent.iterdir()) == [good]


def test_a_backup_misses_nothing_that_moves_between_shards(tmp_path, own_cluster):
    with Server(tmp_path, ["--redis-url", own_cluster.url]) as server:
        client = patient_client(server)
        for number in range(200):
            client.put_cell(str(number), capacity=2, algorithm="complete-sharing")
        client.put_network("n", channels=[1], algorithm="ucb")
        client.choose_channel_batch([{"network_id": "n", "device_id": str(n)} for n in range(2000)])
    with ThreadPoolExecutor() as pool:
        moves = [own_cluster.nodes[:2], own_cluster.nodes[:0:-1]]
        moving = pool.submit(lambda: [own_cluster.reshard(*each, slots=700) for each in moves])
        for number in count():
            copied = copy(own_cluster.url, tmp_path / f"backup-{number}")
            assert (copied.cells, copied.devices) == (200, 2_000)
            if moving.done():
                break
        moving.result()
    assert number > 0


def test_a_record_is_found_by_its_key_or_by_its_index_alone(tmp_path, own_redis, live, monkeypatch):
    live.put_cell("a", capacity=1)
    live.put_network("n", channels=[1])
    live.choose_channel("n", "d")

    async def missing_all(self, prefix):
        yield []

    with monkeypatch.context() as patch:
        patch.setattr(RedisStore, "scan", missing_all)
        assert copy(own_redis.url, tmp_path / "by-index") == Copied(1, 1, 1)
    own_redis.admin.delete(keys.CELLS, keys.NETWORKS, *own_redis.admin.keys(keys.devices("*")))
    assert copy(own_redis.url, tmp_path / "by-key") == Copied(1, 1, 1)


def test_a_backup_follows_or_fails_on_what_changes_under_it(tmp_path, own_redis, live):
    def widen():
        live.patch_network("n", channels=[1, 2])
        live.feedback("n", "d", channel=2, ack=True)

    live.put_network("n", channels=[1])
    live.choose_channel("n", "d")
    copy(own_redis.url, tmp_path / "widened", meanwhile=widen)
    reset = partial(live.put_network, "n", channels=[3], reset=True)
    assert copy(own_redis.url, tmp_path / "reset", meanwhile=reset) == Copied(0, 1, 0)

    copy(tmp_path / "widened", own_redis.url, to_serve=True)
    assert [row["acks"] for row in live.get("networks", "n", "devices", "d", "channels")] == [0, 1]
    own_redis.admin.incrby(keys.canary(0), 1_000)
    with pytest.raises(Unavailable, match="lost data"):
        copy(own_redis.url, tmp_path / "emptied", meanwhile=own_redis.admin.flushall)


@pytest.mark.parametrize("kind", ["c", "n", "d", "p"])
def test_a_later_releases_record_is_neither_copied_nor_replaced(tmp_path, own_redis, live, kind):
    live.put_cell("a", capacity=1)
    live.put_network("n", channels=[1])
    live.feedback("n", "d", channel=1, ack=True)
    copy(own_redis.url, tmp_path / "today")
    [key] = [each for each in own_redis.admin.keys(f"{keys.prefix(kind)}*") if b"/" not in each]
    own_redis.admin.set(key, later := envelope.seal(b"\x63\x00" + own_redis.admin.get(key)[10:]))

    with pytest.raises(envelope.TooNew):
        copy(own_redis.url, tmp_path / "later")
    if kind != "d":  # which is found by its network's pool
        with pytest.raises(envelope.TooNew):
            copy(tmp_path / "today", own_redis.url, to_serve=True)
        assert own_redis.admin.get(key) == later


def test_a_restore_rewrites_no_history_and_repeats_no_decision_id(tmp_path, own_redis, live):
    def traffic(minutes):
        play(live, "c", minutes)
        for minute in minutes:
            at = START + 60 * minute
            live.feedback("n", "d", channel=1, plays=10, acks=minute, at=at)
            history(live, "networks", "n", 10 * (minute + 1))
        return {live.admit("ids", 0).decision_id, live.choose_channel("ids", "d").decision_id}

    make_cell(live, "c")
    make_cell(live, "ids")
    for name in ("n", "ids"):
        live.put_network(name, channels=[1])
    given = traffic([0, 1])
    copy(own_redis.url, tmp_path / "backup")
    given |= traffic([2, 3])
    before = history(live, "cells", "c", 20)
    for minute in (4, 5):
        copy(tmp_path / "backup", own_redis.url, to_serve=True)
        wait_for(lambda: not own_redis.admin.exists(keys.ORIGINS))
        wait_for(lambda: live.get("overview", "cells", search="c")[0]["decisions"] == 10)
        new = traffic([minute])
        assert not new & given
        given |= new
        history(live, "cells", "c", 5 * (minute + 1))

    after = history(live, "cells", "c", 30)
    assert after[:4] == before
    assert [(row["decisions"], row["blocked_new"]) for row in after] == [(5, 1)] * 6
    assert [row["acks"] for row in history(live, "networks", "n", 60)] == list(range(6))


def test_counted_calls_and_weak_links_are_restored_from_a_read_only_file(tmp_path, own_redis, live):
    live.put_cell("trunk", capacity=9)
    for call in "abc":
        live.admit("trunk", call_id=call)
    live.put_network("meters", preset="lorawan-eu868")
    for frame in range(0, 200, 5):
        live.choose_channel("meters", "m", uplink={"f_cnt": frame, "data_rate": 0, "snr": -19})
    calls, links = live.get("cells", "trunk", "calls"), live.get("networks", "meters", "links")
    copy(own_redis.url, backup := tmp_path / "backups" / "monday")
    live.release("trunk", "a")
    live.admit("trunk", call_id="d")

    with read_only(backup.parent):
        guardband("restore", backup, "--redis-url", own_redis.url, "--overwrite")
    assert live.get("networks", "meters", "links") == links != []
    assert live.get("cells", "trunk", "calls") == calls
    assert [live.release("trunk", call) for call in "ad"] == [True, False]
    assert live.get("cells", "trunk")["busy"] == 2


def test_a_backup_may_come_from_a_replica_and_goes_to_no_redis_that_would_forget(
    tmp_path, own_redis, live
):
    live.put_cell("a", capacity=1)
    with RedisServer(tmp_path / "replica") as replica, RedisServer(tmp_path / "new") as new:
        replica.follow(own_redis)
        arguments = ["restore", replica.url, "--redis-url", new.url]
        assert "--accept-data-loss" in guardband(*arguments, succeeds=False)
        assert "Copied 1 cells" in guardband(*arguments, "--accept-data-loss")


@pytest.mark.parametrize(
    "text",
    [
        "redis:/:secret@cache",
        "redis//:secret@cache",
        ":secret@cache",
        "REDIS:cache",
        "cache:6379/0",
    ],
)
def test_a_mistyped_url_is_not_taken_for_a_file(text):
    with pytest.raises(StoreError, match="mistyped URL") as raised:
        location(text)
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize("text", ["redis/monday", "2027-01-04T15:30:00.sqlite", "./cache:6379"])
def test_a_files_name_may_resemble_one(text):
    assert location(text) == Path(text)


@pytest.mark.parametrize(
    ("content", "cause"), [(None, "no store"), (b"text " * 99, "not a database")]
)
def test_restoring_what_is_not_a_backup_says_so(tmp_path, content, cause):
    if content:
        (tmp_path / "b").write_bytes(content)
    assert cause in guardband("restore", tmp_path / "b", "--data-dir", tmp_path, succeeds=False)
