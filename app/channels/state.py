"""What is stored of every device and of every network's pool, whatever the learner.

Each is one record, then a row for each arm. A learner extends these classes with its own fields.
An arm is a channel's position among all the channels that the network has ever had. A removed
channel stays as an inactive arm, and an added one gets zeros: all zeros must mean "knows nothing".
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, NamedTuple

import numpy as np

from app.channels.open_decisions import HELD, Decision
from app.kernel.state import (
    Buffer,
    Bytes,
    Floats,
    Int16,
    Int32,
    LaterVersion,
    Record,
    Rows,
    upgraded,
)


class DeviceState(Record):
    envelope: Annotated[Bytes, np.uint8, 16]  # left to the store
    next_decision: int
    rng: Annotated[Floats, np.float64, 1]
    seen_at: float  # by the server's clock
    decisions: Annotated[Rows[Decision], Decision, HELD]
    reported_arm: Int16
    has_reported: bool


class DeviceArm(Record):
    plays: float  # exact, over its lifetime, with the outcome being learned counted in
    acks: float
    reported_minute: Int32


class PoolState(Record):
    """A pool's fields are all float64, so that what a batch changed is a subtraction."""

    updated_at: float  # the `at` of the latest request that changed it
    previous_at: float
    reports: float
    devices: float  # that have ever reported


class PoolArm(Record):
    plays: float  # exact, over the network's lifetime
    acks: float
    recent_plays: float  # the same, fading as newer feedback comes
    recent_acks: float
    regular_plays: float  # the recent plays of devices that are sent to it regularly
    regulars_best: float  # summed over those: the best that the device has had of any channel
    run_plays: float  # since its delivery ratio last changed
    run_acks: float
    suspect_plays: float  # the latest, while they hint at another change
    suspect_acks: float
    staleness: float  # nats by which those four have faded since its last report
    reported_at: float
    unmerged_at: float  # zero in a total, so that a delta carries the time itself


class Fields(NamedTuple):
    """State by name, as upgrades take and give it. A nested record may be a dictionary too."""

    own: dict[str, Any]
    arms: dict[str, Any]  # columns
    rest: bytes = b""  # what follows the rows

    def only(self, own: type[Record], arm: type[Record]) -> "Fields":
        return Fields(
            {name: each for name, each in self.own.items() if name in (own.dtype.names or ())},
            {name: each for name, each in self.arms.items() if name in (arm.dtype.names or ())},
        )


@dataclass(frozen=True)
class Layout:
    """To change a released one, add an upgrade, and freeze a copy of it under its version."""

    own: type[Record]
    arm: type[Record]
    upgrades: tuple[Callable[[Fields], Fields], ...] = ()
    frozen: Mapping[int, "Layout"] = field(default_factory=dict)

    @property
    def version(self) -> int:
        return len(self.upgrades) + 1

    def size(self, arms: int) -> int:
        return self.own.dtype.itemsize + arms * self.arm.dtype.itemsize

    def read(self, stored: Buffer, arms: int, version: int) -> Fields:
        if version > self.version:
            raise LaterVersion
        layout = self if version == self.version else self.frozen[version]
        own, rows = layout._tables(stored, arms)
        fields = Fields(_by_name(own[0]), _by_name(rows), bytes(stored[layout.size(arms) :]))
        return upgraded(fields, version, self.upgrades)

    def write(self, fields: Fields, arms: int, size: int) -> bytes:
        """With zeros for what is missing. The rest is cut short or padded to make up `size`."""
        stored = bytearray(self.size(arms))
        own, rows = self._tables(stored, arms)
        _assign(own, fields.own)
        _assign(rows[: len(fields.arms["plays"])], fields.arms)
        return (bytes(stored) + fields.rest)[:size].ljust(size, b"\0")

    def _tables(self, stored: Buffer, arms: int) -> tuple[Any, Any]:
        start = self.own.dtype.itemsize
        return np.frombuffer(stored, self.own.dtype, 1), np.frombuffer(
            stored, self.arm.dtype, arms, start
        )


def column(rows: Rows[Any], name: str) -> Floats:
    values: Floats = np.asarray(rows)[name]
    return values


def _by_name(records: Any) -> dict[str, Any]:
    return {name: records[name] for name in records.dtype.names}


def _assign(records: Any, values: Mapping[str, Any]) -> None:
    for name, value in values.items():
        if isinstance(value, Mapping):
            _assign(records[name], value)
        else:
            records[name] = value
