"""How often a cell was asked in each state, stored so that a large cell costs no more to serve.

A request only appends its state's number to a short journal. Now and then the journal is folded
into compressed counts.
"""

import struct
import zlib

import numpy as np
from numpy.typing import NDArray

Counts = NDArray[np.int64]

entry = struct.Struct("<I").pack  # of busy * classes + class
JOURNAL_BYTES = 1_024


def unpack(packed: bytes, journal: bytes) -> Counts:
    earlier = np.frombuffer(zlib.decompress(packed), "<i8")
    counts = np.bincount(np.frombuffer(journal, "<u4"), minlength=len(earlier))
    counts[: len(earlier)] += earlier
    return counts


def pack(counts: Counts) -> bytes:
    return zlib.compress(counts.astype("<i8").tobytes(), 1)


def as_table(counts: Counts, rows: int, classes: int) -> Counts:
    """By busy and class, with at least `rows` rows."""
    table = np.zeros((max(rows, -(-len(counts) // classes)), classes), np.int64)
    table.ravel()[: len(counts)] = counts
    return table
