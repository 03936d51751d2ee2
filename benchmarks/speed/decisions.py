"""The decision routes: their rate, their tail latency, and whether the rate lasts."""

import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import cycle

from benchmarks.peers.environment import peers_python
from benchmarks.speed import wrk
from benchmarks.speed.rig import Service, batched, lone, plain_server, service
from benchmarks.speed.turns import SECONDS, in_turns, rate_figure, usual_loads
from benchmarks.speed.wrk import API_KEY
from benchmarks.targets import Figure
from guardband_client import Client


def routes() -> Iterator[Figure]:
    """Against the ceiling and the peer."""
    with service() as ours, plain_server("benchmarks.speed.ceiling:app") as ceiling:
        assert ours.redis is not None
        fleet = ours.network("fleet", 5_000)
        ours.fill(fleet)
        loads = usual_loads(ours) | {
            "10,000 cells": ours.cells("many", 10_000),
            "5,000 devices": fleet,
            "the same": replace(fleet, route="/feedback"),
        }
        settings = {"PEER_REDIS_URL": ours.redis.url}
        with plain_server("benchmarks.speed.river_service:app", peers_python(), settings) as url:
            peer = in_turns({"peer": partial(wrk.run, url, loads["100 devices"])})["peer"]
        yield rate_figure("the River peer", peer)
        for label, traffic in loads.items():
            name = f"{traffic.route}, {label}"
            got = in_turns(
                {
                    "ceiling": partial(wrk.run, ceiling, traffic),
                    "single": partial(ours.measure, traffic),
                    "batched": partial(ours.measure, batched(traffic)),
                    "ceiling alone": partial(wrk.run, ceiling, lone(traffic)),
                    "alone": partial(ours.measure, lone(traffic)),
                }
            )
            top, single = got["ceiling"].rate, got["single"].rate
            yield from (
                rate_figure(f"{name}: {way}", got[way]) for way in ("ceiling", "single", "batched")
            )
            yield Figure(f"{name}: single over the ceiling", single / top, at_least=0.9)
            yield Figure(f"{name}: single over the peer", single / peer.rate, at_least=10)
            yield Figure(f"{name}: batched over the ceiling", got["batched"].rate / top, at_least=6)
            yield Figure(f"{name}: one connection, median ms", got["alone"].median * 1_000)
            slower = got["alone"].median / got["ceiling alone"].median
            yield Figure(f"{name}: that median over the ceiling's", slower, at_most=4)
        wide = ours.network("wide", 100, 256)
        for way, shaped in (("single", wide), ("batched", batched(wide))):
            yield rate_figure(
                f"/choose-channel, 256 channels: {way}", ours.measure(shaped, SECONDS)
            )


@contextmanager
def _dashboard_open(server: Service) -> Iterator[None]:
    """Reads what the dashboard's three views do, each every two seconds as they do."""
    views = [
        ("overview", "cells"),
        ("overview", "networks"),
        ("cells", "hot-0"),
        ("cells", "hot-0", "history"),
        ("networks", "few", "history"),
        ("cells", "hot-0", "q-table"),
        ("networks", "few", "channels"),
        ("networks", "few", "device-channels"),
    ]
    closed = threading.Event()

    def read() -> None:
        with Client(server.server.url, api_key=API_KEY) as client:
            for view in cycle(views):
                if closed.wait(2 / len(views)):
                    return
                client.get(*view)

    with ThreadPoolExecutor(1) as pool:
        reader = pool.submit(read)
        try:
            yield
        finally:
            closed.set()
            reader.result()


def tail() -> Iterator[Figure]:
    """Latency at half of full load, while history is written and a dashboard reads."""
    with service() as ours:
        loads = usual_loads(ours) | {"10,000 cells": ours.cells("many", 10_000)}
        for label, traffic in loads.items():
            full = ours.measure(traffic, 2 * SECONDS).rate
            # A connection's cycle is its pause plus about 2 ms for the answer.
            halved = replace(traffic, pause_ms=traffic.connections / (full / 2) * 1_000 - 2)
            with _dashboard_open(ours):
                got = wrk.run(ours.server.url, halved, 5 * SECONDS)
            yield Figure(f"{label}: share of full load", got.rate / full, at_least=0.48)
            yield Figure(f"{label}: median ms", got.median * 1_000)
            yield Figure(f"{label}: p99 ms", got.p99 * 1_000, at_most=10)


def sustained() -> Iterator[Figure]:
    """Batches for longer than the retry window, so that receipts pile up and then expire."""
    with service() as ours:
        assert ours.redis is not None
        traffic = batched(ours.cells("many", 10_000))
        first = ours.measure(traffic, 10).rate
        ours.measure(traffic, 115)
        last = ours.measure(traffic, 10).rate
        memory, receipts = ours.redis.admin.info("memory")["used_memory"], ours.redis.admin.dbsize()
        yield Figure("10,000 cells, batched: after two minutes over at first", last / first)
        yield Figure("Redis bytes a receipt", memory / receipts)
        yield Figure("worker's peak MB", ours.resident_megabytes(), at_most=400)
