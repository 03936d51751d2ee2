"""Times when a whole network went unheard: its gateway or its event feed was down."""

from app.kernel.jit import jitable
from app.kernel.state import Record

_MISSED_UPLINKS = 20  # that so many fail to come by chance has probability e^-20
_MISSED_PERIODS = 2.0  # of a device's own, since a fleet may all send at the same moment
_WITNESSES = 2.5  # the network must send this much more than the device, whose fault it may be
_REMEMBERED_UPLINKS = 2_000
_WRONG_CLOCK_SECONDS = 86_400.0


class Traffic(Record):
    heard_at: float
    uplinks: float  # of late
    seconds: float  # that they took
    silence_start: float  # the latest silence
    silence_end: float


@jitable
def note_uplink(pool: Traffic, news: Traffic, at: float) -> None:
    latest = news.heard_at if news.heard_at > 0 else pool.heard_at
    if latest == 0 or at < latest - _WRONG_CLOCK_SECONDS:
        latest = at
    pause, uplinks = max(at - latest, 0.0), pool.uplinks + news.uplinks
    longest = _MISSED_UPLINKS * _spacing(pool, news)
    if uplinks >= _MISSED_UPLINKS and pause > longest:
        # A fleet that sends in bursts pauses between them, and that mustn't hide a real silence.
        start, end = _latest_silence(pool, news)
        if pause * _MISSED_PERIODS > end - start or at - end > end - start:
            news.silence_start, news.silence_end = latest, at
        pause = max(longest, pause / _MISSED_UPLINKS)
    news.heard_at = max(at, latest)
    news.uplinks += 1
    news.seconds += pause


@jitable
def lost_in_silence(pool: Traffic, news: Traffic, lost: int, seconds: float, at: float) -> int:
    """How many of the frames that a device lost in the `seconds` before `at` fell in a silence."""
    period = seconds / (lost + 1)
    start, end = _latest_silence(pool, news)
    overlap = min(end, at) - max(start, at - seconds)
    if period <= _WITNESSES * _spacing(pool, news) or overlap < _MISSED_PERIODS * period:
        return 0
    return min(round(overlap / period), lost)


@jitable
def merge_traffic(pool: Traffic, news: Traffic) -> None:
    kept = _REMEMBERED_UPLINKS / (_REMEMBERED_UPLINKS + news.uplinks)
    pool.uplinks = pool.uplinks * kept + news.uplinks
    pool.seconds = pool.seconds * kept + news.seconds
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
