"""A cell's record: header, schema, state, count, configuration, packed visits, their journal."""

import secrets
import struct
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple, Self

import numpy as np
import orjson
from pydantic import ValidationError

from app.admission import status
from app.admission.cell import (
    class_origins,
    new_cell,
    reconfigure,
    state_size,
    upgraded_cell,
    versions,
)
from app.admission.config import CellConfig
from app.admission.registry import LEARNERS
from app.admission.schema import CallSchema
from app.admission.state import tally_size
from app.engine.batching.effort import PER_BYTE, Effort
from app.engine.records import cell_format_1, envelope, visits
from app.engine.records.call_record import CallCount
from app.kernel.state import Bytes
from app.store.protocol import STAMP

# Format; the sizes of schema, state, count, configuration and packed visits; generation.
_HEADER = struct.Struct("<HHIIHI8s")
_SCHEMA_START = STAMP + _HEADER.size
_REMEDY = "PUT the cell with ?reset=true"
_NO_VISITS = visits.pack(np.zeros(0, np.int64))


class _Layout(NamedTuple):
    schema: CallSchema
    versions: tuple[int, int]
    state_size: int  # or -1, unless these versions are today's
    policy_size: int  # the first bytes of the state, which hold thresholds and bounds
    effort: Effort


@lru_cache(4_096)
@envelope.reading(_REMEDY)
def _layout(stored: bytes) -> _Layout:
    tally_version, learner_version, algorithm, *rest = orjson.loads(stored)
    if algorithm not in LEARNERS:
        raise envelope.TooNew
    schema, stored_versions = CallSchema(algorithm, *rest), (tally_version, learner_version)
    size = state_size(algorithm, schema.capacity, len(schema.classes))
    # A fifth or so of what solving for thresholds takes: even if every cell of a batch is due to,
    # which is rare, others wait under 100 ms.
    solving = min(0.6 * schema.capacity * len(schema.classes), 1_500)
    effort = Effort(PER_BYTE * size + solving, 2 + len(schema.classes))
    current = stored_versions == versions(algorithm)
    return _Layout(
        schema, stored_versions, size if current else -1, tally_size(len(schema.classes)), effort
    )


@lru_cache(4_096)
@envelope.reading(_REMEDY)
def _config(stored: bytes) -> CellConfig:
    try:
        return CellConfig.model_validate(orjson.loads(stored))
    except ValidationError:
        raise envelope.TooNew from None


def _count(stored: bytes) -> CallCount:
    try:
        return CallCount.unpack(stored)
    except (ValueError, TypeError):
        raise envelope.Damaged(_REMEDY) from None


def _config_json(config: CellConfig) -> bytes:
    """Without the fields that are at their defaults, since it travels with every request."""
    classes = {
        name: each.model_dump(exclude_defaults=True) for name, each in config.classes.items()
    }
    fixed = {"algorithm": config.algorithm, "classes": classes}
    return orjson.dumps(config.model_dump(exclude_defaults=True) | fixed)


class PackedCell:
    """A record opened no further than a decision needs."""

    __slots__ = (
        "_end",
        "_record",
        "_start",
        "count",
        "effort",
        "generation",
        "journal",
        "number",
        "policy_size",
        "schema",
    )

    def __init__(self, record: bytes) -> None:
        if envelope.check(record, _REMEDY) < envelope.FORMAT or not self._open(record):
            self._open(StoredCell.unpack(record).folded().pack())
        self.journal: list[bytes] = []
        self.number = -1  # in the kernels' batch

    def _open(self, record: bytes) -> bool:
        """Gives whether it can be served as it is: whole, up to date, and with room for visits."""
        if len(record) < _SCHEMA_START:
            return False
        _, schema, state, count, config, packed, self.generation = _HEADER.unpack_from(
            record, STAMP
        )
        self._record, self._start = record, _SCHEMA_START + schema
        self._end = self._start + state
        self.schema, _, expected, self.policy_size, self.effort = _layout(
            record[_SCHEMA_START : self._start]
        )
        self.count = _count(record[self._end : self._end + count]) if count else None
        journal = len(record) - self._end - count - config - packed
        return state == expected and 0 <= journal <= visits.JOURNAL_BYTES and not journal % 4

    @property
    def state(self) -> bytes:
        return self._record[self._start : self._end]

    @property
    def config(self) -> CellConfig:
        _, _, _, count, config, _, _ = _HEADER.unpack_from(self._record, STAMP)
        return _config(self._record[self._end + count : self._end + count + config])

    def visit(self, busy: int, call_class: int) -> None:
        schema = self.schema
        state = busy if busy < schema.capacity else schema.capacity
        self.journal.append(visits.entry(state * len(schema.classes) + call_class))

    def updated(self, state: bytes | bytearray) -> bytes:
        """With this state, and with `count` and `journal` as they now are."""
        record = self._record
        if self.count is None:
            parts = [record[STAMP : self._start], state, record[self._end :]]
        else:
            version, schema, _, old_count, *rest = _HEADER.unpack_from(record, STAMP)
            count = self.count.pack()
            header = _HEADER.pack(version, schema, len(state), len(count), *rest)
            parts = [header, record[_SCHEMA_START : self._start], state, count]
            parts.append(record[self._end + old_count :])
        return envelope.seal(b"".join(parts + self.journal))


@dataclass(frozen=True)
class StoredCell:
    """A record opened whole."""

    config: CellConfig
    state: Bytes
    generation: bytes
    packed_visits: bytes = _NO_VISITS
    journal: bytes = b""
    count: CallCount | None = None  # until its first counted call

    @classmethod
    def new(cls, config: CellConfig) -> Self:
        return cls(config, new_cell(config), secrets.token_bytes(8))

    @classmethod
    @envelope.reading(_REMEDY)
    def unpack(cls, record: bytes) -> Self:
        if envelope.check(record, _REMEDY) == 1:
            state, stored, generation, counts = cell_format_1.read(record)
            stored_versions, packed, journal, count = (1, 1), visits.pack(counts), b"", b""
        else:
            _, *sizes, generation = _HEADER.unpack_from(record, STAMP)
            parts = struct.Struct(f"{_SCHEMA_START}x" + "".join(f"{each}s" for each in sizes))
            schema, state, count, stored, packed = parts.unpack_from(record)
            stored_versions, journal = _layout(schema).versions, record[parts.size :]
        config = _config(stored)
        current = upgraded_cell(state, config, stored_versions)
        return cls(config, current, generation, packed, journal, _count(count) if count else None)

    def pack(self) -> bytes:
        schema = orjson.dumps([*versions(self.config.algorithm), *CallSchema.of(self.config)])
        count = self.count.pack() if self.count else b""
        parts = [schema, self.state.tobytes(), count, _config_json(self.config), self.packed_visits]
        header = _HEADER.pack(envelope.FORMAT, *map(len, parts), self.generation)
        return envelope.seal(b"".join([header, *parts, self.journal]))

    @envelope.reading(_REMEDY)
    def folded(self) -> Self:
        return replace(
            self, packed_visits=visits.fold(self.packed_visits, self.journal), journal=b""
        )

    def reconfigured(self, config: CellConfig) -> Self:
        changed = replace(self, config=config, state=reconfigure(self.state, self.config, config))
        if list(config.classes) == list(self.config.classes):
            return changed
        origins = np.array(class_origins(self.config, config))
        counts = self._visits().take(origins, axis=1) * (origins >= 0)
        return replace(changed, packed_visits=visits.pack(counts), journal=b"")

    def summary(self) -> dict[str, Any]:
        config, count = self.config, self.count
        fixed = {"capacity": config.capacity, "algorithm": config.algorithm}
        counted = {"busy": count and count.busy, "lapsed": count and count.lapsed}
        return fixed | status.summary(config, self.state) | counted

    def status(self) -> dict[str, Any]:
        config, count = self.config, self.count
        counted = {
            "busy": count and count.busy,
            "busy_by_class": count and dict.fromkeys(config.classes, 0) | count.units,
            "calls": count and count.totals(),
        }
        return config.model_dump() | status.status(config, self.state) | counted

    def q_table(self, rows: slice = slice(None), points: int | None = None) -> list[dict[str, Any]]:
        return status.q_table(self.config, self.state, self._visits(), rows, points)

    @envelope.reading(_REMEDY)
    def _visits(self) -> visits.Counts:
        config = self.config
        return visits.unpack(self.packed_visits, self.journal, config.capacity, len(config.classes))
