"""Counted calls beside calls with `busy`, and with many held beside few."""

import time
from collections.abc import Iterator
from functools import partial

from app.contract import limits
from benchmarks.speed import wrk
from benchmarks.speed.rig import Service, service
from benchmarks.speed.turns import in_turns
from benchmarks.speed.wrk import Measured, Traffic
from benchmarks.targets import Figure

FEW, MANY = 20, 10_000
_CONNECTIONS = 16  # fewer than FEW, so that a release seldom overtakes its admit


def _fill(ours: Service, cell_id: str, calls: int) -> list[str]:
    ours.client.put_cell(cell_id, capacity=limits.CAPACITY)
    ids = [str(number) for number in range(calls)]
    ours.client.admit_batch([{"cell_id": cell_id, "call_id": each} for each in ids])
    return ids


def _run(ours: Service, kind: str, held: int, batch: int, seconds: int) -> Measured:
    """On a cell of its own, since clearing one away would disturb the next run."""
    cell_id = f"{kind}-{time.monotonic_ns()}"
    _fill(ours, cell_id, held)
    connections = 4 if batch else _CONNECTIONS
    lag = connections * batch or FEW
    traffic = Traffic("/admit", cell_id, 1, lag, batch, connections, script="counted_calls.lua")
    measured = wrk.run(ours.server.url, traffic, seconds)
    decided = ours.client.get("cells", cell_id)["decisions"] - held
    if decided < measured.decisions * (0.45 if kind == "turns" else 1):
        raise RuntimeError(f"{cell_id}: {measured.decisions} answered, {decided} decided")
    return measured


def counted_calls() -> Iterator[Figure]:
    runs = {
        "with busy": ("busy", 0),
        "counted admits": ("admits", 0),
        f"admits and releases, {FEW} held": ("turns", 0),
        f"admits and releases, {MANY:,} held": ("turns", MANY - FEW),
    }
    for store, batch in (("Redis", 0), ("Redis, batched", 500), ("embedded", 0)):
        with service(embedded=store == "embedded") as ours:
            got = in_turns({name: partial(_run, ours, *run, batch) for name, run in runs.items()})
        for name, measured in got.items():
            yield Figure(f"{store}: {name}, requests a second", measured.rate)
        busy, admits, few, many = (measured.rate for measured in got.values())
        least = None if batch else 0.7
        yield Figure(f"{store}: counted admits over those with busy", admits / busy, at_least=least)
        yield Figure(f"{store}: time with {MANY:,} held over {FEW}", few / many, at_most=1.5)
    with service() as ours:
        for calls in (MANY, 10 * MANY):
            ids, started = _fill(ours, f"listed-{calls}", calls), time.perf_counter()
            ours.client.reconcile(f"listed-{calls}", ids[1:], as_of=time.time())
            yield Figure(f"reconciling {calls:,} calls, seconds", time.perf_counter() - started)
