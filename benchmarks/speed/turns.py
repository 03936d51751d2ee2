"""Each ratio's two sides take turns, so that drift cancels."""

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


SECONDS = 2
TURNS = 3
Run = Callable[[int], Measured]


def in_turns(runs: dict[str, Run], turns: int = TURNS) -> dict[str, Measured]:
    """Each run's middle result, by rate."""
    rounds = [{name: run(SECONDS) for name, run in runs.items()} for _ in range(turns)]
    return {
        name: sorted((each[name] for each in rounds), key=lambda m: m.rate)[turns // 2]
        for name in runs
    }


def rate_figure(name: str, measured: Measured) -> Figure:
    return Figure(f"{name}, decisions a second", measured.rate)


def usual_loads(server: Service) -> dict[str, Traffic]:
    return {"1 cell": server.cells("hot", 1), "100 devices": server.network("few", 100)}
