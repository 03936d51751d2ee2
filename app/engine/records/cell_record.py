"""A cell's record: header, the learner's words, its card, its configuration, its visits."""

import secrets
import struct
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple, Self

import numpy as np
import orjson
from pydantic import ValidationError

from app.admission import status
from app.admission.cell import feedback_class, new_cell, policy_words, reconfigure
from app.admission.config import CellConfig
from app.admission.registry import LEARNERS
from app.engine.records import envelope, visits
from app.kernel.jit import Floats
from app.store.protocol import STAMP

# Format, then the sizes of card, words, configuration and packed visits; capacity; generation.
_HEADER = struct.Struct("<HHIIII8s4x")
WORDS_START = STAMP + _HEADER.size
_REMEDY = "PUT the cell with ?reset=true"


class Card(NamedTuple):
    """The little of a configuration that serving a call needs, and that many cells share."""

    algorithm: str
    classes: dict[str, int]
    feedback_class: int | None
    policy_bytes: int


@lru_cache(4_096)
def _card(stored: bytes) -> Card:
    algorithm, names, with_feedback = orjson.loads(stored)
    if algorithm not in LEARNERS:
        raise envelope.TooNew
    classes = {name: index for index, name in enumerate(names)}
    return Card(algorithm, classes, with_feedback, 8 * policy_words(len(names)))


@lru_cache(4_096)
def _config(stored: bytes) -> CellConfig:
    try:
        return CellConfig.model_validate_json(stored)
    except ValidationError:
        raise envelope.TooNew from None


class PackedCell:
    """A record opened no further than a decision needs."""

    __slots__ = ("capacity", "card", "generation", "journal", "record", "sizes", "start", "words")

    def __init__(self, record: bytes) -> None:
        envelope.check(record, _REMEDY)
        self.record = record
        self.sizes = _HEADER.unpack_from(record, STAMP)
        _, card_size, self.words, _, _, self.capacity, self.generation = self.sizes
        card_start = WORDS_START + 8 * self.words
        self.card = _card(record[card_start : card_start + card_size])
        self.journal: list[bytes] = []
        self.start = -1  # of its words in the batch's buffer

    def updated(self, words: bytes | bytearray) -> bytes:
        record, (version, card_size, _, config_size, packed_size, *rest) = self.record, self.sizes
        card_start = WORDS_START + len(words)
        packed_start = card_start + card_size + config_size
        journal_start = packed_start + packed_size
        if len(record) - journal_start + 4 * len(self.journal) <= visits.JOURNAL_BYTES:
            parts = [record[STAMP:WORDS_START], words, record[card_start:], *self.journal]
        else:
            journal = b"".join([record[journal_start:], *self.journal])
            packed = visits.pack(visits.unpack(record[packed_start:journal_start], journal))
            header = _HEADER.pack(version, card_size, self.words, config_size, len(packed), *rest)
            parts = [header, words, record[card_start:packed_start], packed]
        return envelope.seal(b"".join(parts))


@dataclass(frozen=True)
class Cell:
    """A record opened whole."""

    config: CellConfig
    words: Floats
    generation: bytes
    packed_visits: bytes
    journal: bytes = b""

    @classmethod
    def new(cls, config: CellConfig) -> Self:
        nothing = visits.pack(np.zeros(0, np.int64))
        return cls(config, new_cell(config), secrets.token_bytes(8), nothing)

    @classmethod
    def unpack(cls, record: bytes) -> Self:
        packed = PackedCell(record)
        _, card_size, words, config_size, packed_size, *_ = packed.sizes
        config_start = WORDS_START + 8 * words + card_size
        packed_start = config_start + config_size
        return cls(
            _config(record[config_start:packed_start]),
            np.frombuffer(record, "<f8", words, WORDS_START).copy(),
            packed.generation,
            record[packed_start : packed_start + packed_size],
            record[packed_start + packed_size :],
        )

    def pack(self) -> bytes:
        config = self.config
        card = orjson.dumps([config.algorithm, list(config.classes), feedback_class(config)])
        stored = config.model_dump_json().encode()
        sizes = (len(card), len(self.words), len(stored), len(self.packed_visits))
        header = _HEADER.pack(envelope.FORMAT, *sizes, config.capacity, self.generation)
        parts = [header, self.words.tobytes(), card, stored, self.packed_visits, self.journal]
        return envelope.seal(b"".join(parts))

    def reconfigured(self, config: CellConfig) -> Self:
        words = reconfigure(self.words, self.config, config)
        old = self._visits()
        counts = np.zeros((len(old), len(config.classes)), np.int64)
        for column, name in enumerate(config.classes):
            if name in self.config.classes:
                counts[:, column] = old[:, list(self.config.classes).index(name)]
        return type(self)(config, words, self.generation, visits.pack(counts.ravel()))

    def summary(self) -> dict[str, Any]:
        config = self.config
        fixed = {"capacity": config.capacity, "algorithm": config.algorithm}
        return fixed | status.summary(config, self.words)

    def status(self) -> dict[str, Any]:
        return self.config.model_dump() | status.status(self.config, self.words)

    def q_table(self, rows: slice = slice(None)) -> list[dict[str, Any]]:
        return status.q_table(self.config, self.words, self._visits(), rows)

    def _visits(self) -> visits.Counts:
        counts = visits.unpack(self.packed_visits, self.journal)
        return visits.as_table(counts, self.config.capacity + 1, len(self.config.classes))
