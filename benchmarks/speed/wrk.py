"""One run of wrk against a decision route."""

import json
import os
import secrets
import subprocess
from dataclasses import dataclass
from pathlib import Path

API_KEY = secrets.token_urlsafe(24)


@dataclass(frozen=True)
class Traffic:
    route: str
    name: str  # of the network, or the start of each cell's id
    population: int
    size: int  # channels, or a cell's capacity
    batch: int = 0
    connections: int = 64
    slotted: bool = False
    pause_ms: float = 0
    script: str = "traffic.lua"


@dataclass(frozen=True)
class Measured:
    decisions: int
    rate: float
    median: float
    p99: float


def run(url: str, traffic: Traffic, seconds: int) -> Measured:
    script = Path(__file__).with_name(traffic.script)
    options = ["-t1", f"-c{traffic.connections}", f"-d{seconds}", "--timeout", "20", "-s", script]
    arguments = [traffic.route, traffic.name, traffic.population, traffic.size, traffic.batch]
    output = subprocess.check_output(
        ["wrk", *map(str, [*options, url, "--", *arguments, traffic.slotted, traffic.pause_ms])],
        env=os.environ | {"API_KEY": API_KEY, "RUN_ID": secrets.token_hex(4)},
    )
    result = json.loads(output.splitlines()[-1])
    if result["errors"] or not result["requests"]:
        raise RuntimeError(f"{traffic}: {result}")
    decisions = result["requests"] * max(traffic.batch, 1)
    return Measured(decisions, decisions / result["seconds"], result["median"], result["p99"])
