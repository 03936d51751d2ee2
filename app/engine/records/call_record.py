"""Counted calls as they are stored: the count in the cell's record, and a key for each call.

A call's key lasts while the call is held, and for the retry window after. An index lists the held
ones by when their leases were last looked at. All three change in one write.
"""

import time
from dataclasses import dataclass, field
from hashlib import blake2s
from operator import attrgetter
from typing import Any, Self

import orjson

from app.contract.answers import Admission

# An ADOPTED call is held too, but its start wasn't seen. A DROPPED one lapsed, or was freed.
HELD, ADOPTED, REFUSED, RELEASED, DROPPED = range(5)
NO_CLASS = ""  # of a call that was adopted under a name that the cell doesn't have

_TIME_DIGITS = 12
_WILD_SECONDS = 30 * 86_400  # past the lease: further than a trial of leases has cause to jump


@dataclass(slots=True)
class CallCount:
    # Eight characters that start each call's value. A call with others belongs to a former cell.
    generation: str = ""
    writes: int = 0  # so that the record's stamp changes with each change to a call
    clock: float | None = None  # the last request's `at`, or None for the server's clock
    oldest: float = 0  # no held call was filed earlier
    held: int = 0
    lapsed: int = 0
    freed: int = 0
    adopted: int = 0
    units: dict[str, int] = field(default_factory=dict)  # by class, even one since removed

    @classmethod
    def unpack(cls, stored: bytes) -> Self:
        return cls(*orjson.loads(stored))

    def pack(self) -> bytes:
        return orjson.dumps(_count_fields(self))

    @property
    def busy(self) -> int:
        return sum(self.units.values())

    def totals(self) -> dict[str, int]:
        return {name: getattr(self, name) for name in ("held", "lapsed", "freed", "adopted")}

    def now(self) -> float:
        """Simulated time stands still between requests."""
        return time.time() if self.clock is None else self.clock

    def set_clock(self, at: float | None, lease_seconds: float, now: float) -> float:
        """Gives the request's time. On real time a wild `at` is dropped, or all would lapse."""
        wild = at is not None and at > now + lease_seconds + _WILD_SECONDS
        if wild and self.writes and abs(self.now() - now) <= max(lease_seconds, 60):
            at = None
        self.clock = at
        return now if at is None else at

    def is_due(self, lease_seconds: float, now: float) -> bool:
        """Whether a lease may have run out."""
        return self.held > 0 and self.oldest + lease_seconds <= now


@dataclass(slots=True)
class CountedCall:
    call_id: str
    state: int
    call_type: str = NO_CLASS
    units: int = 0
    controller: str | None = None
    admitted_at: float = 0
    renewed_at: float = 0
    filed_at: float = 0  # its place in the index, which renewing leaves alone
    answer: Admission | None = None
    listed_at: float = -1  # the latest `as_of` of a list with it, or of the one that freed it

    @classmethod
    def unpack(cls, stored: bytes | None, generation: bytes) -> Self | None:
        if stored is None or not stored.startswith(generation):
            return None
        try:
            return cls(*orjson.loads(stored[len(generation) :]))
        except (ValueError, TypeError):
            return None  # as if it were gone

    def pack(self, generation: bytes) -> bytes:
        return generation + orjson.dumps(_call_fields(self))

    @property
    def is_held(self) -> bool:
        return self.state <= ADOPTED

    def row(self, lease_seconds: float) -> dict[str, Any]:
        return {
            "call_id": self.call_id,
            "call_type": self.call_type or None,
            "units": self.units,
            "controller": self.controller,
            "admitted_at": self.admitted_at,
            "expires_at": self.renewed_at + lease_seconds,
        }


_count_fields = attrgetter(*CallCount.__annotations__)
_call_fields = attrgetter(*CountedCall.__annotations__)


def digest(call_id: str) -> str:
    """Stands for the id in keys and cursors. Callers choose ids, so it must resist collisions."""
    return blake2s(call_id.encode(), digest_size=16).hexdigest()


def index_member(filed_at: float, call_digest: str) -> str:
    return f"{int(filed_at * 1_000):0{_TIME_DIGITS}x}{call_digest}"


def digest_in(member: str) -> str:
    return member[_TIME_DIGITS:]


def time_in(member: str) -> float:
    """Rounded down."""
    return int(member[:_TIME_DIGITS], 16) / 1_000
