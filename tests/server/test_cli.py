"""Starting the service, and moving what it learned."""

import pytest

from app.engine.records import keys
from benchmarks.ledger import NETWORK, Ledger
from simulator_client.server import Server
from tests.conftest import patient_client
from tests.support.command_line import guardband, refusal


def test_it_refuses_to_listen_beyond_loopback_without_keys():
    assert "needs API keys" in refusal("--host", "0.0.0.0")


def test_it_refuses_a_short_key_without_showing_it():
    output = refusal("--admin-keys", "hunter2")
    assert "16 or more" in output
    assert "hunter2" not in output


def test_the_variable_that_kubernetes_injects_is_not_taken_for_the_port():
    settings = {"GUARDBAND_PORT": "tcp://127.0.0.1:80"}
    assert "needs API keys" in guardband("serve", "--host", "0.0.0.0", succeeds=False, **settings)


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


def test_a_backup_takes_what_is_sound_and_fails_on_the_rest(tmp_path, own_redis):
    with Server(tmp_path, ["--redis-url", own_redis.url]) as server:
        patient_client(server).put_cell("sound", capacity=5)
    own_redis.admin.set(keys.cell("broken"), b"rubbish")
    output = guardband("backup", tmp_path / "b", "--redis-url", own_redis.url, succeeds=False)
    assert "Copied 1 cells" in output
    assert "1 damaged records: ['gb:{c:broken}']" in output


@pytest.mark.parametrize(
    ("content", "cause"), [(None, "no store"), (b"text " * 99, "not a database")]
)
def test_restoring_what_is_not_a_backup_says_so(tmp_path, content, cause):
    if content:
        (tmp_path / "b").write_bytes(content)
    assert cause in guardband("restore", tmp_path / "b", "--data-dir", tmp_path, succeeds=False)
