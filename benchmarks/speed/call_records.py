"""Reading and replaying an Asterisk log, with `guardband-sim` as a user runs it."""

import gzip
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path

from benchmarks.targets import Figure
from simulator_client.admission.cell import paper_cell
from simulator_client.admission.fixed import play_fixed
from simulator_client.admission.traffic import Load, Traffic

_CELL = paper_cell(capacity=100, new=32, handoff=8)
_START = datetime(2026, 6, 1)


def _write_log(path: Path, count: int) -> None:
    calls = Traffic(Load.DAILY).calls(_CELL, count / 2_000 + 24, seed=1).first(count)
    [refusals] = play_fixed(_CELL, [calls], _CELL.complete_sharing).refused
    with gzip.open(path, "wt", compresslevel=1) as log:
        for row, ((start, urgent, seconds), refused) in enumerate(
            zip(calls, refusals, strict=True)
        ):
            began, held = _START + timedelta(seconds=int(start)), 0 if refused else int(seconds) + 1
            number = "112" if urgent else f"0{row:09}"
            log.write(
                f'"","201","{number}","out","""Desk"" <201>","PJSIP/201-{row:08x}",'
                f'"PJSIP/trunk-{row:08x}","Dial","PJSIP/{number}@trunk,60","{began}","{began}",'
                f'"{began + timedelta(seconds=held)}",{held},{held},'
                f'"{"CONGESTION" if refused else "ANSWERED"}","DOCUMENTATION"\n'
            )


def _replay(count: int) -> tuple[float, float]:
    """Seconds of CPU, and megabytes at the peak."""
    with tempfile.TemporaryDirectory() as folder:
        _write_log(log := Path(folder, "Master.csv.gz"), count)
        command = [sys.executable, "-c", "from simulator_client.cli import cli; cli()", "admission"]
        options = f"--capacity {_CELL.capacity} --number emergency=112 --trunk trunk".split()
        process = subprocess.Popen(
            [*command, *options, "--calls", log, "--out", folder], stdout=subprocess.DEVNULL
        )
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError("the replay failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1_024


def call_records() -> Iterator[Figure]:
    _replay(1_000)  # compiles what is missing
    (tenth, _), (seconds, megabytes) = _replay(100_000), _replay(1_000_000)
    yield Figure("a million call records, read and replayed: CPU seconds", seconds, at_most=120)
    yield Figure("the same: MB at the peak", megabytes, at_most=1_000)
    yield Figure("the same: over the time of a tenth of them", seconds / tenth, at_most=11)
