"""What a heard frame's counter says: how many were lost, or that it is late or a repeat."""

from typing import NamedTuple

from app.channels.lorawan.uplink import NOT_GIVEN, UplinkRow
from app.contract.feedback import APPLIED, DUPLICATE, EXPIRED
from app.kernel.jit import jitable
from app.kernel.state import Record

_WINDOW = 62  # how far behind the newest frame a late one still counts: the bits of `missing`
_MOST_LOST = 16_384  # LoRaWAN 1.0's MAX_FCNT_GAP. A longer leap is another counter.
_NEAR = 16  # frames that events plausibly overtake one another by
_OVERTAKING_SECONDS = 300.0  # and for how long
_WRONG_CLOCK_SECONDS = 7 * 86_400.0  # or one event dated years ahead would expire all that follow
_ROLLOVER_GAP = 1_024  # a 16-bit counter this near to its end wraps, rather than restarts


class Counter(Record):
    """The frames of one session, or from one reset of its counter to the next."""

    session: int
    newest: int
    span: int  # frames from the oldest heard to the newest, both included; 0 before any
    missing: int  # bit i: the frame i before the newest wasn't heard
    at: float  # of the newest


class Counters(Record):
    current: Counter
    previous: Counter  # events of the old one may still come, or the reset was a stray event


class Count(NamedTuple):
    status: int
    sent: int  # frames that the device is now known to have sent, which it wasn't before
    newest: bool  # then `sent - 1` were lost just before this one
    restarted: bool
    seconds: float  # since the frame before, if this is the newest of a counter that goes on


@jitable
def count(counters: Counters, uplink: UplinkRow) -> Count:
    counter, previous = counters.current, counters.previous
    current = (
        counter.span > _NEAR or _continues(counter, uplink) or not _continues(previous, uplink)
    )
    if not current and uplink.at > counter.at and _ahead(previous, uplink) > 0:
        _swap(counters)
        current = True
    if not current:
        counter = previous
    ahead, seconds = _ahead(counter, uplink), uplink.at - counter.at
    other_session = not _same_session(counter, uplink)
    if other_session and _older(counter, uplink):
        return Count(EXPIRED, 0, False, False, 0.0)
    if counter.span == 0 or other_session or ahead > _MOST_LOST or _was_reset(counter, uplink):
        _swap(counters)
        counter = counters.current
        counter.session, counter.newest, counter.at = uplink.session, uplink.f_cnt, uplink.at
        counter.span, counter.missing = 1, 0
        return Count(APPLIED, 1, True, True, 0.0)
    if ahead <= 0:
        return _count_late(counter, -ahead)
    shift = min(ahead, _WINDOW)
    kept = counter.missing & ((1 << (_WINDOW - shift)) - 1)
    counter.missing = kept << shift | ((1 << shift) - 2)
    counter.newest, counter.at = uplink.f_cnt, uplink.at
    counter.span += ahead
    if uplink.session != NOT_GIVEN:
        counter.session = uplink.session
    return Count(APPLIED, ahead, current, False, seconds)


@jitable
def _count_late(counter: Counter, behind: int) -> Count:
    if behind >= _WINDOW:
        return Count(EXPIRED, 0, False, False, 0.0)
    earlier = max(behind + 1 - counter.span, 0)  # it may be older than any heard so far
    counter.missing |= ((1 << earlier) - 1) << (behind + 1 - earlier)
    counter.span += earlier
    if not counter.missing >> behind & 1:
        return Count(DUPLICATE, 0, False, False, 0.0)
    counter.missing ^= 1 << behind
    return Count(APPLIED, earlier, False, False, 0.0)


@jitable
def _ahead(counter: Counter, uplink: UplinkRow) -> int:
    """How far the frame is past the newest, across a rollover of 16 or 32 bits."""
    ahead = uplink.f_cnt - counter.newest
    for modulus in (1 << 16, 1 << 32):
        if max(uplink.f_cnt, counter.newest) < modulus:
            reach = _ROLLOVER_GAP if modulus == 1 << 16 else _MOST_LOST
            if ahead + modulus <= reach:
                return ahead + modulus
            if modulus - ahead < _WINDOW:
                return ahead - modulus
    return ahead


@jitable
def _was_reset(counter: Counter, uplink: UplinkRow) -> bool:
    """Whether a frame that is behind the newest is from a counter that began again."""
    behind, seconds = -_ahead(counter, uplink), uplink.at - counter.at
    if behind <= 0 or _older(counter, uplink):
        return False
    if behind >= _WINDOW:
        return True
    overtaken = behind < _NEAR and seconds < _OVERTAKING_SECONDS
    return uplink.f_cnt < behind and not overtaken


@jitable
def _older(counter: Counter, uplink: UplinkRow) -> bool:
    return counter.at - _WRONG_CLOCK_SECONDS < uplink.at < counter.at


@jitable
def _same_session(counter: Counter, uplink: UplinkRow) -> bool:
    return min(counter.session, uplink.session) <= 0 or counter.session == uplink.session


@jitable
def _continues(counter: Counter, uplink: UplinkRow) -> bool:
    near = abs(_ahead(counter, uplink)) <= _NEAR
    return counter.span > 0 and near and _same_session(counter, uplink)


@jitable
def _swap(counters: Counters) -> None:
    a, b = counters.current, counters.previous
    a.session, b.session = b.session, a.session
    a.newest, b.newest = b.newest, a.newest
    a.span, b.span = b.span, a.span
    a.missing, b.missing = b.missing, a.missing
    a.at, b.at = b.at, a.at
