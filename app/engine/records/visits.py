"""How often a cell was asked in each state, stored so that a large cell costs no more to serve.

A request only appends its state's number to a short journal. Now and then the journal is folded
into the compressed counts of the states that have been visited.
"""

import struct
import zlib

import numpy as np
from numpy.typing import NDArray

from app.contract import limits

Counts = NDArray[np.int64]  # by `busy`, then class

entry = struct.Struct("<I").pack  # of busy * classes + class
JOURNAL_BYTES = 512  # it travels with every request, and a fold costs as much as several


def unpack(packed: bytes, journal: bytes, capacity: int, classes: int) -> Counts:
    """With more rows than the capacity needs, if the cell was once larger."""
    visited, visits = _merged(packed, journal)
    highest = max(capacity, visited.max(initial=0) // classes)
    counts = np.zeros((highest + 1) * classes, np.int64)
    counts[visited] = visits
    return counts.reshape(-1, classes)


def pack(counts: Counts) -> bytes:
    visited = np.flatnonzero(counts != 0)
    return _compressed(visited, counts.ravel()[visited])


def fold(packed: bytes, journal: bytes) -> bytes:
    """Its time goes by the states visited, whatever the capacity."""
    return _compressed(*_merged(packed, journal))


def _merged(packed: bytes, journal: bytes) -> tuple[Counts, Counts]:
    steps, earlier = np.frombuffer(zlib.decompress(packed), "<i8").reshape(2, -1)
    latest = np.frombuffer(journal, "<u4")
    states = np.concatenate([steps.cumsum(), latest])
    if states.max(initial=0) >= (limits.CAPACITY + 1) * limits.CLASSES:
        raise ValueError("no such state")
    order = states.argsort(kind="stable")  # most are in order already
    firsts = np.flatnonzero(np.diff(states[order], prepend=-1))
    visits = np.concatenate([earlier, np.ones(len(latest), np.int64)])
    return states[order[firsts]], np.add.reduceat(visits[order], firsts)


def _compressed(visited: Counts, visits: Counts) -> bytes:
    return zlib.compress(np.array([np.diff(visited, prepend=0), visits], "<i8").tobytes(), 1)
