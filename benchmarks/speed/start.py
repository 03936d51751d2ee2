"""How soon a server answers."""

import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from benchmarks.targets import Figure
from guardband_client import Client
from simulator_client.server import Server


def start() -> Iterator[Figure]:
    """From the command to the first answers, with the learners compiled and on a new install."""
    with tempfile.TemporaryDirectory() as folder:
        for label, settings in (("", {}), (", first ever", {"NUMBA_CACHE_DIR": f"{folder}/cache"})):
            started = time.perf_counter()
            server = Server(Path(folder), settings=settings)
            with ExitStack() as stack, Client(server.url, timeout=30) as client:
                stack.callback(server.stop)
                client.get("healthz")
                alive = time.perf_counter() - started
                server.wait_until_ready()
                ready = time.perf_counter() - started
                yield Figure(f"seconds until /healthz answers{label}", alive, at_most=3)
                # A new install can decide nothing until it has compiled.
                yield Figure(f"seconds until ready{label}", ready, at_most=None if label else 3)
                client.put_cell("a", capacity=20)
                client.put_network("n", channels=list(range(16)))
                started = time.perf_counter()
                client.admit("a", 3)
                client.choose_channel("n", "d")
                yield Figure(
                    f"first two decisions{label}, ms", (time.perf_counter() - started) * 1e3
                )
