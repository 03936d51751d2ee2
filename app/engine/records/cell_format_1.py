"""A cell's record in format 1: header, state, a digest of the configuration, all of it, visits."""

import struct
import zlib

import numpy as np

from app.engine.records.visits import Counts

# Checksum and format; the sizes of digest, state (in floats), configuration and packed visits;
# capacity; generation.
_HEADER = struct.Struct("<10xHIII4x8s4x")


def read(record: bytes) -> tuple[bytes, bytes, bytes, Counts]:
    """Its state, configuration and generation, and its visits by `busy` × classes + class."""
    digest, floats, config, packed, generation = _HEADER.unpack_from(record)
    parts = struct.Struct(f"{_HEADER.size}x{8 * floats}s{digest}x{config}s{packed}s")
    state, config, packed = parts.unpack_from(record)
    earlier = np.frombuffer(zlib.decompress(packed), "<i8")
    journal = np.frombuffer(record[parts.size :], "<u4")
    if journal.max(initial=0) >= 16 * 100_001:
        raise ValueError("no such state")
    counts = np.bincount(journal, minlength=len(earlier))
    counts[: len(earlier)] += earlier
    return state, config, generation, counts
