"""In an outage, a worker answers by what other workers were told, for cells it never served too."""

import pytest

from benchmarks.servers import wait_for
from guardband_client import Client
from simulator_client.server import Server


@pytest.fixture
def clients(tmp_path, own_redis):
    options = ["--redis-url", own_redis.url]
    with Server(tmp_path / "a", options) as first, Server(tmp_path / "b", options) as second:
        yield Client(first.url, patient=True), Client(second.url, timeout=30)


def in_an_outage(redis, ask):
    redis.kill()
    try:
        return ask()
    finally:
        redis.start()


def test_a_change_reaches_a_replica_that_gets_no_traffic(own_redis, clients):
    told, idle = clients
    told.put_cell("a", capacity=100)
    told.put_cell("gone", capacity=100)
    assert idle.admit("a", 50).admit and idle.admit("gone", 50).admit
    told.patch_cell("a", capacity=10)
    told.delete("cells", "gone")
    told.put_cell("unserved", capacity=5)
    told.put_network("n", channels=[1, 2, 3])
    for device in "abcdef":
        for channel, acks in ((1, 2), (2, 19), (3, 5)):
            told.feedback("n", device, channel=channel, plays=20, acks=acks)

    def answers():
        calls = [{"cell_id": name, "busy": 50} for name in ("a", "unserved", "gone")]
        results = idle.http.post("/admit/batch", json={"requests": calls}).json()["results"]
        choice = idle.http.post("/choose-channel", json={"network_id": "n", "device_id": "d"})
        return [each.get("threshold") for each in results], choice.json().get("channel")

    # Notices are cleared by a worker that has had ten seconds to read them.
    assert own_redis.admin.exists("gb:changes")
    wait_for(lambda: not own_redis.admin.exists("gb:changes"))
    assert in_an_outage(own_redis, answers) == ([10, 5, None], 2)
