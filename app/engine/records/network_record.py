"""The records of a network: its configuration, its pool, its devices, and its slots' boards."""

import random
import secrets
import struct
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
import orjson
import structlog
from numpy.typing import NDArray
from pydantic import ValidationError

from app.channels.config import NetworkConfig
from app.channels.learner import Seat
from app.channels.plan import Plan
from app.channels.ranking import fallback_order
from app.channels.registry import EVERY_LEARNER
from app.channels.state import DeviceArm, DeviceState, Fields, Layout, PoolArm, PoolState
from app.contract import limits
from app.contract.refusal import TryAgain
from app.engine.batching.effort import PER_BYTE, Effort
from app.engine.records import envelope, keys
from app.engine.records import network_format_1 as format_1
from app.kernel.jit import Floats
from app.kernel.parameters import NeedsReset
from app.kernel.state import table, upgraded
from app.store.protocol import ABSENT, STAMP, Addition

_HEADER = struct.Struct("<HHHH")  # format, arms, learner, the version of its state
_HEAD = STAMP + _HEADER.size
_CHUNK = struct.Struct("<II")  # next in a pool's chunk: its size, and a nonce to change the stamp

_DEVICE_REMEDY = "DELETE the device"
_CODES = {name: zlib.crc32(name.encode()) & 0xFFFF for name in EVERY_LEARNER}
_NAMES = {code: name for name, code in _CODES.items()}

log = structlog.get_logger()


class StoredNetwork:
    """A configuration as it was read, with what this worker last saw of the network."""

    def __init__(self, record: bytes) -> None:
        self.record = record
        with _checked(record, "PUT the network with ?reset=true"):
            stored = orjson.loads(record[STAMP + 2 :])
            self.generation: str = stored["generation"]
            try:
                self.config = NetworkConfig.model_validate(stored["config"])
            except ValidationError:
                raise envelope.TooNew from None
            self.plan = plan = Plan(self.config, stored["arms"])
        self.pool_key = keys.pool(self.generation)
        self.device_header, self._pool_header = (
            _header(plan.learner_name, layout, plan.arms)
            for layout in (plan.learner.device, plan.learner.pool)
        )
        # Every learner goes over about all of a device's state for each request.
        self.effort = Effort(PER_BYTE * plan.device_size, 3 + 1.5 * PER_BYTE * plan.device_size)
        self.last_pools = plan.new_pools()
        self._ranked: tuple[Floats | None, list[int]] = (None, [])
        self.room = -1  # devices that this worker may add before it counts them again

    @classmethod
    def new(cls, config: NetworkConfig) -> Self:
        return cls._of(config, secrets.token_hex(8), [])

    def reconfigured(self, config: NetworkConfig) -> Self:
        if self.plan.region and config.preset != self.config.preset:
            raise NeedsReset("preset: one region's links say nothing of another's")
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

    def new_device(self, device_id: str) -> bytearray:
        state = self.plan.new_device(device_id)
        state[STAMP:_HEAD] = self.device_header
        return state

    def device_bytes(self, record: bytes | None, now: float) -> bytes | None:
        """A device in this configuration's layout. None if it is absent or has expired.

        Raises `Outdated` if a worker with a newer configuration wrote it.
        """
        if record is None:
            return None
        if record[STAMP:_HEAD] == self.device_header and len(record) == self.plan.device_size:
            envelope.check(record, _DEVICE_REMEDY)
        else:
            record = self._converted_device(record)
        idle = self.config.idle_seconds
        if idle and now - np.frombuffer(record, DeviceState.dtype, 1)["seen_at"][0] > idle:
            return None
        return record

    def _converted_device(self, record: bytes) -> bytes:
        plan = self.plan
        with _checked(record, _DEVICE_REMEDY):
            name, fields = _read_device(record, self.config.algorithm)
            if name != plan.learner_name:  # it took up a preset, or left one
                fields = fields.only(DeviceState, DeviceArm)
            state = plan.learner.device.write(self._fitting(fields), plan.arms, plan.device_size)
        return bytes(STAMP) + self.device_header + state[_HEAD:]

    def _fitting(self, fields: Fields) -> Fields:
        if len(fields.arms["plays"]) > self.plan.arms:
            raise Outdated
        return fields

    def pools(self, stored: bytes | None) -> Floats:
        """The stored total and each delta after it, a row each."""
        if not stored:
            return self.plan.new_pools()
        size = _HEAD + _CHUNK.size + 8 * self.plan.pool_words
        try:
            if len(stored) == size and stored[STAMP:_HEAD] == self._pool_header:
                envelope.check(stored, "")
                words = bytearray(stored[_HEAD + _CHUNK.size :])
            else:
                words = bytearray().join(map(self._converted_chunk, _chunks(stored)))
        except envelope.Damaged:
            log.error("a network's shared statistics are damaged, and start again from zero")
            return self.plan.new_pools()
        return np.frombuffer(words).reshape(-1, self.plan.pool_words)

    def _converted_chunk(self, chunk: bytes) -> bytes:
        plan, size = self.plan, 8 * self.plan.pool_words
        with _checked(chunk, "") as stored_format:
            if stored_format == 1:
                name, fields = format_1.pool(chunk, self.config.algorithm, plan.channels)
                fields = upgraded(fields, 1, EVERY_LEARNER[name].pool.upgrades)
            elif (
                chunk[STAMP:_HEAD] == self._pool_header and len(chunk) == _HEAD + _CHUNK.size + size
            ):
                return chunk[-size:]
            else:
                name, fields = _read(chunk, "pool", _HEAD + _CHUNK.size)
            if name != plan.learner_name:
                fields = fields.only(PoolState, PoolArm)
            return plan.learner.pool.write(self._fitting(fields), plan.arms, size)

    def inherit(self, earlier: "StoredNetwork") -> None:
        """Keep the last known pool across a change of configuration."""
        if earlier.plan.arms <= self.plan.arms:
            self.last_pools = self.pools(b"".join(map(earlier._chunk, earlier.last_pools)))

    def ranking(self) -> list[int]:
        """The arms, best first, by the pool as this worker last saw it."""
        if self._ranked[0] is not self.last_pools:
            order = fallback_order(self.plan, self.plan.network(self.last_pools))
            self._ranked = (self.last_pools, order)
        return self._ranked[1]

    def pool_addition(self, stored: bytes | None, total: Floats, delta: Floats) -> Addition:
        stored = stored or ABSENT
        return Addition(
            self.pool_key, stored[:STAMP], len(stored), self._chunk(total), self._chunk(delta)
        )

    def _chunk(self, words: Floats) -> bytes:
        size = _CHUNK.pack(_HEAD + _CHUNK.size + words.nbytes, random.getrandbits(32))
        return envelope.seal(self._pool_header + size + words.tobytes())


class Outdated(TryAgain):
    """On a cluster, the configuration can change between reading it and what goes with it."""

    def __init__(self) -> None:
        super().__init__("the network's channels have just changed: try again")


def with_ids_skipped(record: bytes, algorithm: str, count: int) -> bytes:
    """A device for another store. The original may go on to give the ids that are next."""
    with _checked(record, _DEVICE_REMEDY):
        name, fields = _read_device(record, algorithm)
        fields.own["next_decision"] += count
        layout, arms = EVERY_LEARNER[name].device, len(fields.arms["plays"])
        state = layout.write(fields, arms, layout.size(arms) + len(fields.rest))
    return envelope.seal(_header(name, layout, arms) + state[_HEAD:])


def board_record(seats: NDArray[Any]) -> bytes:
    return envelope.seal(envelope.FORMAT_BYTES + seats.tobytes())


def read_board(record: bytes, seats: NDArray[Any]) -> None:
    """Fill in a slot's seats. Channels may have been added since it began."""
    with _checked(record, "use the next slot") as stored_format:
        stored = format_1.board(record) if stored_format == 1 else table(Seat, record[STAMP + 2 :])
        if (arms := len(stored["holder"])) > len(seats):
            raise Outdated
        seats["holder"][:arms], seats["draw"][:arms] = stored["holder"], stored["draw"]


@contextmanager
def _checked(record: bytes, remedy: str) -> Iterator[int]:
    """Gives the record's format."""
    with envelope.reading(remedy):
        yield envelope.check(record, remedy)


def _header(learner: str, layout: Layout, arms: int) -> bytes:
    return _HEADER.pack(envelope.FORMAT, arms, _CODES[learner], layout.version)


def _read_device(record: bytes, algorithm: str) -> tuple[str, Fields]:
    if _HEADER.unpack_from(record, STAMP)[0] > 1:
        return _read(record, "device", 0)
    name, fields = format_1.device(record, algorithm)
    return name, upgraded(fields, 1, EVERY_LEARNER[name].device.upgrades)


def _read(record: bytes, part: str, start: int) -> tuple[str, Fields]:
    """The learner that wrote a device or a chunk, and the current version of its state."""
    _, arms, code, version = _HEADER.unpack_from(record, STAMP)
    if code not in _NAMES:
        raise envelope.TooNew("a learner that this guardband doesn't know")
    learner = EVERY_LEARNER[_NAMES[code]]
    fields = getattr(learner, part).read(record[start:], arms, version)
    if len(fields.rest) % 8 or bool(fields.rest) != (part == "device" and bool(learner.rest_bytes)):
        raise ValueError("wrong size")
    return _NAMES[code], fields


def _chunks(stored: bytes) -> Iterator[bytes]:
    start = 0
    while start < len(stored):
        stored_format = int.from_bytes(stored[start + STAMP :][:2], "little")
        # A later format's size can't be known, nor its checksum checked. Damage seldom looks so.
        if envelope.FORMAT < stored_format < 256:
            raise envelope.TooNew(f"format {stored_format}")
        if len(stored) < start + _HEAD + _CHUNK.size:
            raise envelope.Damaged("")
        if stored_format == 1:
            size = format_1.chunk_size(stored, start)
        else:
            size, _ = _CHUNK.unpack_from(stored, start + _HEAD)
        yield stored[start : start + size]
        start += size
