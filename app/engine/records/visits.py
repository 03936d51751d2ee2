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
    steps, earlier = np.frombuffer(zlib.decompress(packed), "<i8").reshape(2, -1)
    visited, latest = steps.cumsum(), np.frombuffer(journal, "<u4")
    highest = max(capacity, visited.max(initial=0) // classes, latest.max(initial=0) // classes)
    if highest > limits.CAPACITY:
        raise ValueError("no such state")
    counts = np.bincount(latest, minlength=(highest + 1) * classes)
    counts[visited] += earlier
    return counts.reshape(-1, classes)


def pack(counts: Counts) -> bytes:
    visited = np.flatnonzero(counts != 0)
    columns = np.array([np.diff(visited, prepend=0), counts.ravel()[visited]], "<i8")
    return zlib.compress(columns.tobytes(), 1)
