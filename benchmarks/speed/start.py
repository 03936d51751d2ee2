"""How soon a server answers."""

import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import cycle
from pathlib import Path
from statistics import median

from app.admission import registry as admission
from app.channels import registry as channels
from benchmarks.peers.environment import peers_python
from benchmarks.speed import wrk
from benchmarks.speed.rig import Service, batched, lone, plain_server, service
from benchmarks.speed.wrk import API_KEY, Measured, Traffic
from benchmarks.targets import Figure
from guardband_client import Client
from simulator_client.server import Server
from benchmarks.speed.turns import SECONDS, in_turns, rate_figure, usual_loads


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
