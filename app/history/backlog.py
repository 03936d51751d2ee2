"""What waits to be written, within a fixed number of bytes."""

import math
import threading
import time
from collections import deque
from collections.abc import Iterable, Sized
from itertools import islice
from typing import Generic, NamedTuple, TypeVar

from prometheus_client import Counter

from app.contract.durations import MINUTE
from app.engine.bounded import trim

_OVERHEAD = 400  # bytes of a note, besides its content
_DELETIONS = 20_000

_SKIPPED = Counter("guardband_history_skipped", "States left out of history for lack of room.")

Content = TypeVar("Content", bound=Sized)
Change = tuple[str, float | None, Content]  # id, `at`, and what it then was
# `at`, the content, the server's time, and the start of `at`'s minute. One is made for each
# decision: a plain tuple is the quickest, and dividing to find the minute would double the cost.
_State = tuple[float | None, Content, float, float]


class Note(NamedTuple, Generic[Content]):
    name: str
    at: float | None  # None for a new configuration
    content: Content
    noted_at: float


class Portion(NamedTuple, Generic[Content]):
    latest: list[Note[Content]]
    earlier: list[Note[Content]]
    deleted: dict[str, float]


class Backlog(Generic[Content]):
    """Each id's latest state, and the last states of minutes that it has left behind.

    The event loop adds, and the writer's thread takes.
    """

    def __init__(self, latest_bytes: int, earlier_bytes: int) -> None:
        self._lock = threading.Lock()
        self._latest: dict[str, _State[Content]] = {}  # the longest waiting first
        self._earlier: deque[Note[Content]] = deque()
        self._latest_room, self._earlier_room = latest_bytes, earlier_bytes
        self._to_delete: dict[str, float] = {}
        self._deleted_at: dict[str, float] = {}

    def __len__(self) -> int:
        return len(self._latest) + len(self._earlier) + len(self._to_delete)

    def __contains__(self, name: str) -> bool:
        return name in self._latest

    @property
    def changed(self) -> int:
        return len(self._latest)

    def add(self, changes: Iterable[Change[Content]], now: float) -> None:
        latest, skipped = self._latest, 0
        with self._lock:
            room = self._latest_room
            for name, at, content in changes:
                if (old := latest.get(name)) is None:
                    if room <= 0:
                        skipped += 1
                        continue
                    room -= _size(content)
                else:
                    old_at, old_content, noted_at, minute_start = old
                    if noted_at > now:  # the sweep read this before a request changed it
                        continue
                    room += len(old_content) - len(content)
                    if at is not None and 0.0 <= at - minute_start < MINUTE:
                        latest[name] = (at, content, now, minute_start)
                        continue
                    if old_at is not None:
                        skipped += not self._leave_behind(Note(name, *old[:3]))
                latest[name] = (at, content, now, math.nan if at is None else at - at % MINUTE)
            while room < 0 and len(latest) > 1:  # the last was large, or some have grown
                room += _size(latest.popitem()[1][1])
                skipped += 1
            self._latest_room = room
        if skipped:
            _SKIPPED.inc(skipped)

    def _leave_behind(self, note: Note[Content]) -> bool:
        if self._earlier_room <= 0:
            return False
        self._earlier_room -= _size(note.content)
        self._earlier.append(note)
        return True

    def delete(self, name: str) -> None:
        with self._lock:
            if name in self._latest:
                self._latest_room += _size(self._latest.pop(name)[1])
            for times in (self._to_delete, self._deleted_at):
                times[name] = time.time()
                trim(times, _DELETIONS)

    def take(self, latest: int, most: int) -> Portion[Content]:
        """Up to `most` states, of which up to `latest` are latest ones. Deletions go first."""
        with self._lock:
            doomed = list(islice(self._to_delete, most))
            deleted = {name: self._to_delete.pop(name) for name in doomed}
            names = list(islice(self._latest, min(latest, most)))
            new = [Note(name, *self._latest.pop(name)[:3]) for name in names]
            old = [self._earlier.popleft() for _ in range(min(most - len(new), len(self._earlier)))]
            self._latest_room += sum(_size(note.content) for note in new)
            self._earlier_room += sum(_size(note.content) for note in old)
            old = [note for note in old if note.noted_at > self._deleted_at.get(note.name, 0)]
        return Portion(new, old, deleted)


def _size(content: Sized) -> int:
    return len(content) + _OVERHEAD
