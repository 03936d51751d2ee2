"""A load test from start to end: its cells and network, its processes, its figures."""

import asyncio
import multiprocessing
from collections import Counter
from collections.abc import Callable, Iterator, MutableSequence
from concurrent.futures import ProcessPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from multiprocessing.synchronize import Barrier
from typing import Any

import numpy as np
from uvicorn.loops.auto import auto_loop_factory

from guardband_client import Client, GuardbandError, Json
from simulator_client.load.generator import Generator, Share, Tally
from simulator_client.load.sources import CAPACITY, CHANNELS
from simulator_client.server import unique_name

_SATURATED = 0.85  # of a core
_PERCENTILES = {"p50": 50, "p90": 90, "p99": 99, "p99.9": 99.9, "max": 100}

_shared: dict[str, Any] = {}


@dataclass(frozen=True)
class Load:
    rate: float  # decisions a second
    seconds: float
    cells: int
    devices: int
    batch: int = 1
    processes: int = 1
    connections: int = 64


def run_load(
    client: Client, api_key: str | None, load: Load, progress: Callable[[int], None]
) -> Json:
    """`progress` is told the decisions answered so far."""
    least = load.batch * load.processes
    if not (load.cells or load.devices) or 0 < load.cells < least or 0 < load.devices < least:
        raise GuardbandError(
            f"--cells and --devices must each be 0, or at least --batch times --processes ({least})"
            ", and not both 0"
        )
    context = multiprocessing.get_context("spawn")
    answered, start = context.RawArray("q", load.processes), context.Barrier(load.processes)
    with (
        _configured(client, load) as (cell_ids, network_id),
        ProcessPoolExecutor(load.processes, context, _share_state, (answered, start)) as pool,
    ):
        running = []
        for index in range(load.processes):
            share = Share(
                client.url,
                api_key,
                cell_ids[index :: load.processes],
                network_id,
                range(index, load.devices, load.processes),
                load.rate / load.batch / load.processes,
                load.batch,
                load.seconds,
                max(load.connections // load.processes, 1),
                index / load.processes,
            )
            running.append(pool.submit(_generate, index, share))
        while wait(running, timeout=0.25).not_done:
            progress(sum(answered))
        progress(sum(answered))
        return _figures(load, [each.result() for each in running])


@contextmanager
def _configured(client: Client, load: Load) -> Iterator[tuple[list[str], str]]:
    name, cell_ids = unique_name("load"), []
    try:
        client.put_network(name, channels=CHANNELS)
        for number in range(load.cells):
            cell_ids.append(f"{name}-{number}")
            client.put_cell(cell_ids[-1], capacity=CAPACITY)
        yield cell_ids, name
    finally:
        client.delete("networks", name)
        for cell_id in cell_ids:
            client.delete("cells", cell_id)


def _share_state(answered: MutableSequence[int], start: Barrier) -> None:
    _shared.update(answered=answered, start=start)


def _generate(index: int, share: Share) -> Tally:
    generator = Generator(share, lambda count: _shared["answered"].__setitem__(index, count))
    _shared["start"].wait()
    with asyncio.Runner(loop_factory=auto_loop_factory()) as runner:  # uvloop, where there is one
        return runner.run(generator.run())


def _figures(load: Load, tallies: list[Tally]) -> Json:
    latencies = np.concatenate([each.latencies for each in tallies]) * 1_000
    decisions = sum(each.decisions for each in tallies)
    cpu = max(each.cpu_seconds / each.seconds for each in tallies)
    return {
        "target_rate": load.rate,
        "rate": decisions / max(each.seconds for each in tallies),
        "decisions": decisions,
        "degraded": sum(each.degraded for each in tallies),
        "errors": dict(sum((each.errors for each in tallies), Counter[str]())),
        "unsent": sum(each.unsent for each in tallies) * load.batch,
        "latency_ms": {
            name: float(np.percentile(latencies, share)) if len(latencies) else None
            for name, share in _PERCENTILES.items()
        },
        "generator_cpu": cpu,
        "generator_was_the_limit": cpu > _SATURATED,
    }
