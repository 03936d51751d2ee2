"""Which Redis the service takes into use, and what it says of the others."""

import asyncio
import re
import subprocess
from pathlib import Path

import pytest

from app.server.durability import take_into_use
from app.store.protocol import StoreError
from app.store.redis_fitness import NEEDED_TO_READ, NEEDED_TO_WRITE
from benchmarks.servers import RedisServer, wait_for
from simulator_client.server import Server, free_port
from tests.support.clients import patient_client
from tests.support.command_line import guardband, refusal

ROOT = Path(__file__).parents[2]
CAREFUL = {"GUARDBAND_ACCEPT_DATA_LOSS": ""}


def cause_of_refusal(url):
    try:
        asyncio.run(take_into_use(url, accept_data_loss=False))
    except StoreError as error:
        return str(error)
    return None


def as_user(redis, rules):
    redis.admin.execute_command("ACL", "SETUSER", "guardband", "on", ">secret", *rules.split())
    return redis.url.replace("//", "//guardband:secret@")


def test_a_redis_that_would_forget_is_begun_on_only_by_choice(tmp_path):
    with RedisServer(tmp_path / "redis") as redis:
        options = ["--redis-url", redis.url]
        assert re.search("appendonly yes.*replica.*--accept-data-loss", refusal(*options))
        assert not redis.admin.dbsize()
        with Server(tmp_path, [*options, "--accept-data-loss"], CAREFUL) as server:
            patient_client(server).put_cell("a", capacity=1)
        with Server(tmp_path, options, CAREFUL) as server:
            assert patient_client(server).admit("a", 0).admit
        assert "a crash would lose data" in server.log.read_text()


def test_a_replica_makes_its_primary_fit_and_is_itself_refused(tmp_path):
    with RedisServer(tmp_path / "primary") as primary, RedisServer(tmp_path / "replica") as replica:
        replica.follow(primary)
        assert cause_of_refusal(primary.url) is None
        assert "this is a replica" in cause_of_refusal(replica.url)


def test_every_shard_of_a_cluster_must_keep_its_data(own_cluster):
    for node in own_cluster.nodes:
        assert "--accept-data-loss" in cause_of_refusal(own_cluster.url)
        node.admin.config_set("appendonly", "yes")
    assert cause_of_refusal(own_cluster.url) is None


def test_a_redis_that_may_evict_is_refused(own_redis):
    own_redis.admin.config_set("maxmemory-policy", "volatile-lru")
    assert "volatile-lru. Set it to noeviction" in cause_of_refusal(own_redis.url)


@pytest.mark.parametrize("password", ["wrong-secret", "wrong-secret/x", "wrong-secret#x"])
def test_a_refusal_shows_no_password(tmp_path, password):
    with RedisServer(tmp_path, password="right") as redis:
        output = refusal("--redis-url", redis.url.replace("right", password))
    assert "can't use Redis" in output
    assert "secret" not in output


def test_a_sentinel_is_named(tmp_path):
    url = f"redis://127.0.0.1:{(port := free_port())}"
    (config := tmp_path / "sentinel.conf").write_text(f"bind 127.0.0.1\nport {port}\n")
    with subprocess.Popen(["redis-server", config, "--sentinel"], cwd=tmp_path) as sentinel:
        try:
            wait_for(lambda: "this is a Sentinel" in cause_of_refusal(url))
        finally:
            sentinel.kill()


@pytest.mark.parametrize(
    ("rules", "cause"),
    [
        ("~* +@all -@dangerous", None),
        ("~* +@all -eval", "+eval"),
        ("~* +@all -getrange -zadd", "+getrange +zadd,"),
        ("~other:* +@all", "~gb:*"),
    ],
)
def test_what_an_acl_lacks_is_named(own_redis, rules, cause):
    found = cause_of_refusal(as_user(own_redis, rules))
    assert cause in found if cause else found is None


def test_every_command_in_the_source_is_checked_for():
    source = "".join(each.read_text() for each in (ROOT / "app/store").glob("*.lua"))
    source += (ROOT / "app/store/redis.py").read_text()
    used = set(re.findall(r"""(?:call\('|[(\[]")([A-Z]{3,})['"]""", source))
    assert used == {"EVAL", *(each.split()[0] for each in NEEDED_TO_READ + NEEDED_TO_WRITE)}


def test_the_manuals_smallest_acl_is_enough(tmp_path, own_redis):
    [rules] = re.findall(
        r"ACL SETUSER guardband on \S+ (.*)", (ROOT / "docs/stores.md").read_text()
    )
    options = ["--redis-url", as_user(own_redis, rules)]
    with Server(tmp_path, options, CAREFUL) as server, patient_client(server) as client:
        client.put_cell("a", capacity=2)
        client.put_network("n", channels=[1])
        assert client.admit("a", 0).admit
        assert client.feedback("n", "d", channel=1, ack=True) == "applied"
        guardband("backup", tmp_path / "backup", *options)
        client.delete("cells", "a")
        assert client.get("cells") == []
    denied = {each["object"] for each in own_redis.admin.acl_log()}
    assert denied <= {"client|setinfo"}  # which redis-py tries, and does without
