"""A service of two workers on each kind of store, and what can go wrong there without loss."""

import os
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from benchmarks.cluster import Cluster
from benchmarks.disk import Disk
from benchmarks.faulty_link import FaultyLink
from benchmarks.servers import RedisServer, wait_for, worker_ids
from simulator_client.server import Server

_DURABLE = ("--appendonly", "yes", "--appendfsync", "always")


class Scene(NamedTuple):
    server: Server
    store_options: list[str]
    faults: list[Callable[[], object]]
    during_backups: Callable[[], object] | None = None


@contextmanager
def _serving(folder: Path, *store_options: str) -> Iterator[Scene]:
    def kill_a_worker() -> None:
        os.kill(wait_for(lambda: worker_ids(server))[0], signal.SIGKILL)

    with Server(folder, ["--workers", "2", *store_options]) as server:
        yield Scene(server, list(store_options), [kill_a_worker])


@contextmanager
def on_redis(folder: Path) -> Iterator[Scene]:
    """A primary and its replica, behind one address."""
    primary, replica = (RedisServer(folder / name, *_DURABLE) for name in "ab")

    def stall() -> None:
        link.stall()
        time.sleep(0.4)
        link.resume()

    def cut_before_the_reply() -> None:
        link.after_next_write("cut")
        wait_for(link.struck.is_set, 90)

    def stall_before_the_reply() -> None:
        link.after_next_write("stall")
        wait_for(link.struck.is_set, 90)
        stall()

    def slow_down() -> None:
        link.delay = 0.12
        time.sleep(1.5)
        link.delay = 0

    def run_out_of_memory() -> None:
        primary.admin.config_set("maxmemory", 1)
        time.sleep(0.4)
        primary.admin.config_set("maxmemory", 0)

    def kill_redis() -> None:
        # One that has just been a replica may still be writing its first append-only file.
        rewriting = ("aof_rewrite_in_progress", "aof_rewrite_scheduled")
        wait_for(lambda: not any(map(primary.admin.info("persistence").get, rewriting)))
        primary.kill()
        primary.start()

    def fail_over() -> None:
        nonlocal primary, replica
        primary.hand_over(replica)
        primary, replica = replica, primary
        link.port = primary.port

    with (
        primary,
        replica,
        FaultyLink(primary.port) as link,
        _serving(folder, "--redis-url", link.url) as scene,
    ):
        replica.follow(primary)
        scene.faults.extend([link.cut, stall, cut_before_the_reply, stall_before_the_reply])
        scene.faults.extend([kill_redis, slow_down, run_out_of_memory, fail_over])
        yield scene


@contextmanager
def on_a_cluster(folder: Path) -> Iterator[Scene]:
    def fail_over() -> None:
        primary, replica = shard
        replica.wait_until_in_step(primary)
        cluster.promote(replica)
        shard.reverse()

    def reshard() -> None:
        others.reverse()
        cluster.reshard(others[0], others[1], slots=500)

    with Cluster(folder / "cluster") as cluster:
        first, *others = cluster.nodes
        shard = [first, cluster.add_replica(first)]
        with _serving(folder, "--redis-url", cluster.url) as scene:
            scene.faults.append(fail_over)
            yield scene._replace(during_backups=reshard)


@contextmanager
def on_the_embedded_store(folder: Path) -> Iterator[Scene]:
    def fill_the_disk() -> None:
        wait_for(lambda: len(worker_ids(scene.server)) == 2)
        with disk.full(scene.server):
            time.sleep(2)

    with (
        Disk(folder / "disk", 256) as disk,
        _serving(folder, "--data-dir", str(disk.folder)) as scene,
    ):
        scene.faults.insert(0, fill_the_disk)
        yield scene
