"""`make soak`: exactly once, under load, through every fault in turn. Needs Linux."""

import os
import signal
import sys
import tempfile
import time
from collections.abc import Callable
from itertools import cycle
from pathlib import Path

import typer

from benchmarks.faulty_link import FaultyLink
from benchmarks.ledger import Ledger
from benchmarks.servers import RedisServer, wait_for, worker_ids
from simulator_client.server import Server


def _faults(server: Server, redis: RedisServer, link: FaultyLink) -> list[Callable[[], object]]:
    def kill_a_worker() -> None:
        os.kill(wait_for(lambda: worker_ids(server))[0], signal.SIGKILL)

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

    def kill_redis() -> None:
        redis.kill()
        redis.start()

    return [
        link.cut,
        stall,
        cut_before_the_reply,
        stall_before_the_reply,
        redis.admin.script_flush,
        kill_redis,
        kill_a_worker,
    ]


def soak(folder: Path, requests: int, faults: int) -> tuple[int, int]:
    """The requests acknowledged, and by how much the learned counts differ from theirs."""
    with (
        RedisServer(folder / "redis", "--appendonly", "yes", "--appendfsync", "always") as redis,
        FaultyLink(redis.port) as link,
        Server(folder, ["--workers", "2", "--redis-url", link.url]) as server,
    ):
        ledger, in_turn = Ledger(server.url), cycle(_faults(server, redis, link))
        with ledger.under_load():
            for number in range(1, faults + 1):
                ledger.wait_for_requests(requests * number // (faults + 1))
                next(in_turn)()
            ledger.wait_for_requests(requests)
        learned, acknowledged = ledger.learned(), ledger.acknowledged
    return ledger.requests, (learned - acknowledged).total() + (acknowledged - learned).total()


def main(requests: int = 1_000_000, faults: int = 100) -> None:
    with tempfile.TemporaryDirectory() as folder:
        acknowledged, difference = soak(Path(folder), requests, faults)
    print(f"{acknowledged:,} requests, {faults} faults: the learned counts differ by {difference}")
    sys.exit(bool(difference))


if __name__ == "__main__":
    typer.run(main)
