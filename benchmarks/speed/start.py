"""How soon a server answers."""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.targets import Figure
from guardband_client import Client
from simulator_client.server import Server


def start() -> Iterator[Figure]:
    """From the command to the first answers, with the learners compiled and on a new install."""
    with tempfile.TemporaryDirectory() as folder:
        for label, settings in (("", {}), (", first ever", {"NUMBA_CACHE_DIR": f"{folder}/cache"})):
            started = time.perf_counter()
            with Server(Path(folder), settings=settings) as server, Client(server.url) as client:
                yield Figure(
                    f"seconds until ready{label}", time.perf_counter() - started, at_most=3
                )
                client.put_cell("a", capacity=20)
                client.put_network("n", channels=list(range(16)))
                started = time.perf_counter()
                client.admit("a", 3)
                client.choose_channel("n", "d")
                yield Figure(
                    f"first two decisions{label}, ms", (time.perf_counter() - started) * 1e3
                )
