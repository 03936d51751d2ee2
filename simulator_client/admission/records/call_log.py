"""The attempts in a user's call records, from all their files."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simulator_client.admission.records.record_file import ATTEMPT, Findings, RecordFile
from simulator_client.admission.records.selection import Selection
from simulator_client.admission.traffic import Calls
from simulator_client.arrays import Mask
from simulator_client.reading.table import BadFile
from simulator_client.report import Advance


@dataclass(frozen=True)
class CallLog:
    calls: Calls  # timed from the first
    refused: Mask  # by their disposition
    failed: Mask  # refused, or failed for another cause: the record doesn't say
    began: float | None  # the first call's Unix time, where the files give it
    findings: Findings


def files_in(paths: Iterable[Path]) -> list[Path]:
    """Each file once. A folder stands for the files in it."""
    listed = (sorted(path.glob("[!.]*")) if path.is_dir() else [path] for path in paths)
    return list(
        {each.resolve(): each for files in listed for each in files if not each.is_dir()}.values()
    )


def read_log(
    paths: Iterable[Path],
    classes: Sequence[str],
    selection: Selection,
    advance: Advance = lambda size: None,
) -> CallLog:
    """Rows may be in any order."""
    findings = Findings()
    parts = [RecordFile(path, classes, selection, findings).attempts(advance) for path in paths]
    if findings.undated and len(parts) > 1:
        raise findings.undated
    attempts = _merged(np.concatenate([np.zeros(0, ATTEMPT), *parts]), findings)
    if not len(attempts):
        rows = "".join(f". Left out, {why}: {count:,}" for why, count in findings.left_out.items())
        raise BadFile(f"--calls: there are no calls{rows}")
    began, refused = attempts["start"][0], attempts["refused"] > 0
    # To the microsecond, so that calls which touch do so however their times were written.
    starts, lengths = (attempts["start"] - began).round(6), attempts["duration"].round(6)
    return CallLog(
        Calls(starts, attempts["class"].copy(), lengths),
        refused,
        ((attempts["failed"] > 0) | (lengths == 0)) & ~refused,
        None if findings.undated else float(began),
        findings,
    )


def _merged(attempts: NDArray[Any], findings: Findings) -> NDArray[Any]:
    """In order of start. Asterisk writes a row for each phone that rings: keep the longest."""
    order = np.lexsort((-attempts["duration"], attempts["id"], attempts["start"]))
    starts, ids = attempts["start"][order], attempts["id"][order]
    again = order[1:][(starts[1:] == starts[:-1]) & (ids[1:] == ids[:-1]) & (ids[1:] != 0)]
    if len(again):
        findings.left_out["another record of the same call"] += len(again)
    attempts = np.delete(attempts, again)
    return attempts[attempts["start"].argsort(kind="stable")]
