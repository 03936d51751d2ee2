"""One scene's run: load, faults and backups, and then the counts."""

import subprocess
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple

from benchmarks.ledger import Counts, Ledger
from benchmarks.servers import metrics
from benchmarks.soak.counted_calls import CountedCalls
from benchmarks.soak.scenes import Scene
from guardband_client import Client
from simulator_client.server import Server


class Outcome(NamedTuple):
    requests: int
    faults: int
    degraded: int
    differences: dict[str, int]  # all 0 if the service counted exactly


def soak(
    stage: Callable[[Path], AbstractContextManager[Scene]], folder: Path, requests: int, rounds: int
) -> Outcome:
    backups: dict[Path, Counts] = {}  # what was acknowledged before each began
    with stage(folder) as scene:
        url, steps = scene.server.url, rounds * len(scene.faults)
        ledger, calls = Ledger(url), CountedCalls(url)
        with ledger.under_load(), calls.under_load():
            for step in range(steps):
                ledger.wait_for_requests(requests * (step + 1) // (steps + 1))
                scene.faults[step % len(scene.faults)]()
                if (step + 1) % len(scene.faults) == 0:
                    file = folder / f"backup-{step}" / "store.sqlite"
                    backups[file] = ledger.so_far()
                    _back_up(scene, file)
            ledger.wait_for_requests(requests)
        differences = {"learned": ledger.difference(), "counted calls": calls.difference()}
        degraded = int(metrics(ledger.client.http)["guardband_degraded_total"])
    differences["backups"] = sum(_outside(ledger, *each) for each in backups.items())
    return Outcome(ledger.requests, steps, degraded, differences)


def _back_up(scene: Scene, file: Path) -> None:
    command = [sys.executable, "-m", "app", "backup", str(file), *scene.store_options]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as backup:
        while scene.during_backups and backup.poll() is None:
            scene.during_backups()
    assert backup.returncode == 0, "a backup failed"


def _outside(ledger: Ledger, backup: Path, before: Counts) -> int:
    """Counts that the backup should have and lacks, or has and that were never acknowledged."""
    with Server(backup.parent) as server, Client(server.url, timeout=20) as client:
        held = ledger.learned(client)
    return (before - held).total() + (held - ledger.acknowledged).total()
