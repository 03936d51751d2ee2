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
def note_uplink(pool: Traffic, news: Traffic, period: float, at: float) -> None:
    """`period` is the time between its device's frames."""
    latest = news.heard_at if news.heard_at > 0 else pool.heard_at
    if latest == 0 or at < latest - _WRONG_CLOCK_SECONDS:
        latest = at
        if _latest_silence(pool, news)[1] > at:
            news.silence_start = news.silence_end = at
    pause, uplinks = max(at - latest, 0.0), pool.uplinks + news.uplinks
    if uplinks >= _MISSED_UPLINKS:
        usual_period = (pool.periods + news.periods) / uplinks
        longest = max(_MISSED_UPLINKS * _spacing(pool, news), _MISSED_PERIODS * usual_period)
        if pause > longest:
            news.silence_start, news.silence_end, pause = latest, at, longest
    news.heard_at = max(at, latest)
    news.uplinks += 1
    news.seconds += pause
    news.periods += min(period, _WRONG_CLOCK_SECONDS)


@jitable
def lost_in_silence(pool: Traffic, news: Traffic, lost: int, period: float, at: float) -> int:
    """How many of the frames that a device lost just before `at` fell in a silence."""
    start, end = _latest_silence(pool, news)
    overlap = min(end, at) - max(start, at - period * (lost + 1))
    if end > at + period:  # the device was heard in it
        return 0
    if period <= _WITNESSES * _spacing(pool, news) or overlap < _MISSED_PERIODS * period:
        return 0
    return min(round(overlap / period), lost)


@jitable
def merge_traffic(pool: Traffic, news: Traffic) -> None:
    kept = _REMEMBERED_UPLINKS / (_REMEMBERED_UPLINKS + news.uplinks)
    pool.uplinks = pool.uplinks * kept + news.uplinks
    pool.seconds = pool.seconds * kept + news.seconds
    pool.periods = pool.periods * kept + news.periods
    pool.silence_start, pool.silence_end = _latest_silence(pool, news)
    if news.heard_at > 0:
        pool.heard_at = news.heard_at


@jitable
def _spacing(pool: Traffic, news: Traffic) -> float:
    return (pool.seconds + news.seconds) / max(pool.uplinks + news.uplinks, 1.0)


@jitable
def _latest_silence(pool: Traffic, news: Traffic) -> tuple[float, float]:
    if news.silence_end > 0:
        return news.silence_start, news.silence_end
    return pool.silence_start, pool.silence_end
