"""Whatever a release stored opens whole, from either store, a backup or history.

Configuration and counts must be exact. What was learned must only be close, so that a learner
can be retuned.
"""

import subprocess
import sys

import pytest

from benchmarks.servers import RedisServer
from simulator_client.server import Server
from tests.formats.release import RELEASES, Release
from tests.support.clients import patient_client

CELL_FIELDS = "capacity algorithm params classes seed decisions cost offered blocked updated_at"
NETWORK_FIELDS = "preset channels algorithm params costs idle_seconds seed plays acks devices"


@pytest.fixture(scope="module", params=RELEASES, ids=lambda each: each.name)
def fixtures(request):
    return request.param


@pytest.fixture(scope="module", params=["embedded", "redis", "backup"])
def source(request):
    return request.param


@pytest.fixture(scope="module")
def release(fixtures, source, tmp_path_factory):
    return Release(fixtures, tmp_path_factory.mktemp(source))


@pytest.fixture(scope="module")
def client(release, source):
    with RedisServer(release.folder / "redis", "--appendonly", "yes") as redis:
        options = [] if source == "embedded" else ["--redis-url", redis.url]
        if source == "redis":
            release.copy_store_to(redis.admin)
        if source == "backup":
            command = [sys.executable, "-m", "app", "restore", release.backup, *options]
            subprocess.run(command, check=True)
        with Server(release.folder, options) as server, patient_client(server) as client:
            yield client


@pytest.fixture
def then_and_now(release, client):
    def both(route):
        return release.shown[route], client.http.get(route).raise_for_status().json()

    return both


def within(now, then):
    """`now`, less any fields that have been added since."""
    if isinstance(then, dict):
        return {name: within(now[name], each) for name, each in then.items()}
    if isinstance(then, list):
        return [within(*pair) for pair in zip(now, then, strict=True)]
    return now


def assert_same(then, now, fields):
    then = [{name: row[name] for name in fields.split()} for row in then]
    assert within(now, then) == then


def assert_same_q_table(then, now):
    assert_same(then, now, "call_type busy visits")
    differing = sum(old["admit"] != new["admit"] for old, new in zip(then, now, strict=True))
    assert differing <= len({row["call_type"] for row in then})
    assert [row["q_admit"] is None for row in now] == [row["q_admit"] is None for row in then]


def test_cells_keep_their_configuration_counts_and_policy(release, then_and_now):
    for name in release.cells:
        then, now = then_and_now(f"/cells/{name}")
        assert_same([then], [now], CELL_FIELDS)
        assert now["thresholds"] == pytest.approx(then["thresholds"], abs=1)
        for learned in {"rates", "blocking", "holding_seconds", "shadow"} & then.keys():
            for part, value in (then.get(learned) or {}).items():
                assert value is None or now[learned][part] == pytest.approx(value, rel=0.1)
        assert_same_q_table(*then_and_now(f"/cells/{name}/q-table"))


def test_networks_and_devices_keep_their_configuration_counts_and_beliefs(release, then_and_now):
    for name, devices in release.networks.items():
        then, now = then_and_now(f"/networks/{name}")
        assert_same([then], [now], NETWORK_FIELDS)
        assert_same(*then_and_now(f"/networks/{name}/channels"), "channel plays acks")
        for device in devices:
            then, now = then_and_now(f"/networks/{name}/devices/{device}")
            assert_same([then], [now], "plays acks last_seen")
            assert all(now[each] == then[each] for each in {"seat", "remaining"} & then.keys())
            then, now = then_and_now(f"/networks/{name}/devices/{device}/channels")
            assert_same(then, now, "channel plays acks")
            for old, new in zip(then, now, strict=True):
                if old["plays"] >= 20 and name not in ("took-up-lora", "left-lora"):
                    assert new["estimate"] == pytest.approx(old["estimate"], abs=0.1)


def test_history_keeps_its_counts_and_q_tables(release, then_and_now):
    for route in release.shown:
        if "/history/q-table" in route:
            then, now = then_and_now(route)
            assert_same_q_table(then, now)
            assert now[0]["at"] == then[0]["at"]
        elif route.endswith("/history"):
            fields = (
                "at decisions cost threshold" if "/cells/" in route else "at channel plays acks"
            )
            assert_same(*then_and_now(route), fields)


def test_open_decisions_and_receipts_are_honoured(release, source, client):
    for name, last in release.cells.items():
        if last and source != "backup":  # which holds no receipts
            [again] = client.admit_batch([last["request"]])
            assert within(again, last["answer"]) == last["answer"]
        if last and last["request"]["call_type"] == "new":
            stage = {"decision_id": last["answer"]["decision_id"], "cost": 0, "sojourn": 12}
            at = last["request"]["at"] + 12
            assert client.admit(name, 3, feedback=stage, at=at).feedback == "applied"
    for name, devices in release.networks.items():
        for device, decisions in devices.items():
            if source != "backup":
                [again] = client.choose_channel_batch([decisions["last"]["request"]])
                assert again == decisions["last"]["answer"]
            statuses = {
                kind: client.feedback(
                    name, device, decision_id=each["answer"]["decision_id"], ack=True
                )
                for kind, each in decisions.items()
            }
            assert statuses == {"answered": "duplicate", "open": "applied", "last": "applied"}


def test_everything_can_be_changed_and_deleted(release, client):
    for name in release.cells:
        decisions = client.get("cells", name)["decisions"]
        assert client.patch_cell(name, capacity=25)["decisions"] == decisions
        client.delete("cells", name)
    for name, devices in release.networks.items():
        client.delete("networks", name, "devices", next(iter(devices)))
        assert client.patch_network(name, seed=2)["devices"] == len(devices) - 1
        client.delete("networks", name)
    assert client.get("cells") == client.get("networks") == []
