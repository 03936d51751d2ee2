"""How long a store may stay silent."""

import asyncio
import time
from types import TracebackType

from app.store.protocol import Unavailable

LONGEST_SECONDS = 1.0  # a store that is slower than this is as good as dead
_TICKS = 8
_MARGIN = 0.85  # leaves time to answer within the deadline
_SECONDS_PER_KEY = 50e-6  # a store that was given much to do is busy, not down
_LATE_REPLIES = 3  # one or two are a hiccup
_LATELY_SECONDS = 1.5


class Patience:
    """The deadline, stretched for as long as the store keeps answering late.

    Otherwise one that is steadily a little too slow would count as dead for good.
    """

    def __init__(self, deadline: float) -> None:
        self.usual = deadline * _MARGIN
        self._late_replies, self._stretched = 0, 0.0
        self._heard_at = self._counted_at = 0.0

    def seconds(self, keys: int) -> float:
        usual = self.usual + keys * _SECONDS_PER_KEY
        return max(usual, self._stretched) if self.is_stretched else usual

    @property
    def is_stretched(self) -> bool:
        return (
            self._late_replies >= _LATE_REPLIES
            and time.monotonic() - self._heard_at < _LATELY_SECONDS
        )

    def heard_late(self, sent_at: float) -> None:
        now = time.monotonic()
        if sent_at - self._heard_at > _LATELY_SECONDS:
            self._late_replies, self._stretched = 0, 0.0
        if sent_at > self._counted_at:  # all that one stall held up count as one
            self._late_replies, self._counted_at = self._late_replies + 1, now
        self._heard_at = now
        self._stretched = min(max(self._stretched, 2 * (now - sent_at)), LONGEST_SECONDS)


class Deadline:
    """Ends the block with `Unavailable` once the store has been silent for too long.

    It counts short ticks rather than reading the clock, so time in which this process was too
    busy to listen isn't held against the store.
    """

    __slots__ = ("_loop", "_task", "_tick", "_ticks_left", "_timer")

    def __init__(self, seconds: float) -> None:
        self._tick = seconds / _TICKS
        self._ticks_left = _TICKS

    def __enter__(self) -> None:
        task = asyncio.current_task()
        assert task is not None
        self._task, self._loop = task, task.get_loop()
        self._timer = self._loop.call_later(self._tick, self._count)

    def _count(self) -> None:
        self._ticks_left -= 1
        if self._ticks_left:
            self._timer = self._loop.call_later(self._tick, self._count)
        else:
            self._task.cancel()

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self._timer.cancel()
        if not self._ticks_left and self._task.uncancel() == 0 and kind is asyncio.CancelledError:
            raise Unavailable("no reply within the deadline") from None
