"""Times when a whole network went unheard: its gateway or its event feed was down."""

from app.kernel.jit import jitable
from app.kernel.state import Record

_MISSED_UPLINKS = 20  # that so many fail to come by chance has probability e^-20
_MISSED_PERIODS = 2.0  # and for so many of its devices' periods, since they may all send at once
_WITNESSES = 2.5  # the network must send this much more than the device, whose fault it may be
_REMEMBERED_UPLINKS = 2_000  # enough to know the usual interval within a few percent
_WRONG_CLOCK_SECONDS = 86_400.0  # an event this far back says that the latest time was wrong


class Traffic(Record):
    heard_at: float
    uplinks: float  # of late
    seconds: float  # that they took
    periods: float  # the sum of their devices' periods
    silence_start: float  # the latest silence
    silence_end: float


@jitable
def note_uplink(pool: Traffic, added: Traffic, period: float, at: float) -> None:
    """`period` is the time between its device's frames."""
    latest = added.heard_at if added.heard_at > 0 else pool.heard_at
    if latest == 0 or at < latest - _WRONG_CLOCK_SECONDS:
        latest = at
        if _latest_silence(pool, added)[1] > at:
            added.silence_start = added.silence_end = at
    pause, uplinks = max(at - latest, 0.0), pool.uplinks + added.uplinks
    if uplinks >= _MISSED_UPLINKS:
        usual_period = (pool.periods + added.periods) / uplinks
        longest = max(_MISSED_UPLINKS * _spacing(pool, added), _MISSED_PERIODS * usual_period)
        if pause > longest:
            added.silence_start, added.silence_end, pause = latest, at, longest
    added.heard_at = max(at, latest)
    added.uplinks += 1
    added.seconds += pause
    added.periods += min(period, _WRONG_CLOCK_SECONDS)


@jitable
def lost_in_silence(pool: Traffic, added: Traffic, lost: int, period: float, at: float) -> int:
    """How many of the frames that a device lost just before `at` fell in a silence."""
    start, end = _latest_silence(pool, added)
    overlap = min(end, at) - max(start, at - period * (lost + 1))
    if end > at + period:  # the device was heard in it
        return 0
    if period <= _WITNESSES * _spacing(pool, added) or overlap < _MISSED_PERIODS * period:
        return 0
    return min(round(overlap / period), lost)


@jitable
def merge_traffic(pool: Traffic, added: Traffic) -> None:
    kept = _REMEMBERED_UPLINKS / (_REMEMBERED_UPLINKS + added.uplinks)
    pool.uplinks = pool.uplinks * kept + added.uplinks
    pool.seconds = pool.seconds * kept + added.seconds
    pool.periods = pool.periods * kept + added.periods
    pool.silence_start, pool.silence_end = _latest_silence(pool, added)
    if added.heard_at > 0:
        pool.heard_at = added.heard_at


@jitable
def _spacing(pool: Traffic, added: Traffic) -> float:
    return (pool.seconds + added.seconds) / max(pool.uplinks + added.uplinks, 1.0)


@jitable
def _latest_silence(pool: Traffic, added: Traffic) -> tuple[float, float]:
    if added.silence_end > 0:
        return added.silence_start, added.silence_end
    return pool.silence_start, pool.silence_end
