"""The records of a network: its configuration, its pool, its devices, and its slots' boards."""

import random
import secrets
import struct
from collections.abc import Sequence
from typing import Self

import numpy as np
import orjson
import structlog
from pydantic import ValidationError

from app.channels import layout
from app.channels.config import NetworkConfig
from app.channels.plan import Plan
from app.channels.ranking import network_rows
from app.contract import limits
from app.contract.refusal import TryAgain
from app.engine.records import envelope, keys
from app.kernel.jit import Floats
from app.kernel.parameters import NeedsReset
from app.store.protocol import ABSENT, STAMP, Addition

_DEVICE_HEADER = struct.Struct("<HHI")  # format, arms, size of `own`
_CHUNK_HEADER = struct.Struct("<HHI")  # format, a random number that changes the stamp, words
_HEAD = STAMP + 8
_NEVER_MATCHES = b"-"

log = structlog.get_logger()


class StoredNetwork:
    """A configuration as it was read, with what this worker last saw of the network."""

    def __init__(self, record: bytes) -> None:
        envelope.check(record, "PUT the network with ?reset=true")
        stored = orjson.loads(record[STAMP + 2 :])
        self.record = record
        self.generation: str = stored["generation"]
        try:
            self.config = NetworkConfig.model_validate(stored["config"])
        except ValidationError:
            raise envelope.TooNew from None
        self.plan = plan = Plan(self.config, stored["arms"])
        self.pool_key = keys.pool(self.generation)
        self.device_header = _DEVICE_HEADER.pack(envelope.FORMAT, plan.arms, plan.shape.own)
        self.last_pools = np.zeros((1, plan.pool_words))
        self._ranked: tuple[Floats | None, list[int]] = (None, [])
        self.room = -1  # devices that this worker may add before it counts them again

    @classmethod
    def new(cls, config: NetworkConfig) -> Self:
        return cls._of(config, secrets.token_hex(8), [])

    def reconfigured(self, config: NetworkConfig) -> Self:
        if len({*self.plan.channels, *config.channels}) > limits.CHANNELS:
            raise NeedsReset(f"channels: over {limits.CHANNELS}, counting those removed earlier")
        return self._of(config, self.generation, self.plan.channels)

    def as_generation(self, generation: str) -> Self:
        return self._of(self.config, generation, self.plan.channels)

    @classmethod
    def _of(cls, config: NetworkConfig, generation: str, arms: Sequence[int | str]) -> Self:
        arms = Plan(config, arms).channels
        stored = {"generation": generation, "arms": arms, "config": config.model_dump()}
        return cls(envelope.seal(envelope.FORMAT_BYTES + orjson.dumps(stored)))

    def device_bytes(self, record: bytes | None, now: float) -> bytes | None:
        """A device's words in this configuration's layout. None if it is absent or has expired.

        Raises `Outdated` if a worker with a newer configuration wrote it.
        """
        if record is None:
            return None
        envelope.check(record, "DELETE the device")
        idle = self.config.idle_seconds
        if idle and now - np.frombuffer(record)[layout.SEEN_AT] > idle:
            return None
        if record[STAMP:_HEAD] == self.device_header:
            return record
        _, arms, own = _DEVICE_HEADER.unpack_from(record, STAMP)
        plan = self.plan
        if arms > plan.arms:
            raise Outdated
        old_shape = plan.shape._replace(own=own)
        words = np.frombuffer(record)
        return layout.reshape_device(words, arms, old_shape, plan.arms, plan.shape).tobytes()

    def pools(self, stored: bytes | None) -> Floats:
        """The stored total and each delta after it, a row each."""
        try:
            chunks = unpack_chunks(stored or b"")
        except envelope.Damaged:
            log.error("a network's shared statistics are damaged, and start again from zero")
            chunks = []
        pools = np.zeros((len(chunks) or 1, self.plan.pool_words))
        for row, chunk in enumerate(chunks):
            if len(chunk) > self.plan.pool_words:
                raise Outdated
            pools[row, : len(chunk)] = chunk
        return pools

    def inherit(self, earlier: "StoredNetwork") -> None:
        """Keep the last known pool across a change of configuration."""
        kept = earlier.last_pools[:, : self.plan.pool_words]
        self.last_pools = np.pad(kept, ((0, 0), (0, self.plan.pool_words - kept.shape[1])))

    def ranking(self) -> list[int]:
        """The arms, best first, by the pool as this worker last saw it."""
        if self._ranked[0] is not self.last_pools:
            rows = network_rows(self.plan, self.plan.network(self.last_pools))
            rows.sort(key=lambda row: row["rank"])
            self._ranked = (self.last_pools, [self.plan.arm_of[row["channel"]] for row in rows])
        return self._ranked[1]

    def pool_addition(self, stored: bytes | None, total: Floats, news: Floats) -> Addition:
        stored = stored or ABSENT
        return Addition(self.pool_key, stored[:STAMP], len(stored), chunk(total), chunk(news))

    def pool_correction(self, news: Floats) -> Addition:
        return Addition(self.pool_key, _NEVER_MATCHES, 0, b"", chunk(news))


class Outdated(TryAgain):
    """On a cluster, the configuration can change between reading it and what goes with it."""

    def __init__(self) -> None:
        super().__init__("the network's channels have just changed: try again")


def with_ids_skipped(record: bytes) -> bytes:
    """A device for another store. The original may go on to give the ids that are next."""
    words = np.frombuffer(record).copy()
    _, arms, _ = _DEVICE_HEADER.unpack_from(record, STAMP)
    layout.skip_ids(words, arms, random.randrange(2**19, 2**20))
    return envelope.seal(words.tobytes()[STAMP:])


def chunk(words: Floats) -> bytes:
    header = _CHUNK_HEADER.pack(envelope.FORMAT, random.getrandbits(16), len(words))
    return envelope.seal(header + words.tobytes())


def unpack_chunks(stored: bytes) -> list[Floats]:
    chunks, start = [], 0
    while start < len(stored):
        words = int.from_bytes(stored[start + _HEAD - 4 : start + _HEAD], "little")
        end = start + _HEAD + 8 * words
        envelope.check(stored[start:end], "use the next slot")
        chunks.append(np.frombuffer(stored, np.float64, words, start + _HEAD))
        start = end
    return chunks
