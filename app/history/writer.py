"""The thread that moves the backlog into the database, a little at a time."""

import gc
import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import structlog
from prometheus_client import Counter

from app.history.backlog import Backlog, Portion
from app.history.entries import CellEntries, Entries, network_entries
from app.history.recorder import Recorder

if TYPE_CHECKING:
    from app.history.queries import Queries

_PORTION = 20  # a decision may have to wait for a portion's rows to be made, or to be stored
_ROUND_SECONDS = 0.4
_LATEST_PER_ROUND, _EARLIER_PER_ROUND = 400, 200
_TIDY_SECONDS = 30
_RETRY_SECONDS = 1
_FLUSH_SECONDS = 5
# Of one core, while requests are coming and once they have stopped.
_BUSY_SHARE, _IDLE_SHARE = 0.03, 0.4
_IDLE_SECONDS = 0.3

_WRITES = Counter(
    "guardband_history_writes", "Writes to history, of which an idle worker makes some.", ["result"]
)
_WRITTEN, _FAILED = _WRITES.labels("ok"), _WRITES.labels("failed")

log = structlog.get_logger()


class Writer:
    def __init__(self, recorder: Recorder, url: str, days: float) -> None:
        self.queries: Queries | None = None  # once the tables are there
        self.tried = threading.Event()  # the first attempt to open them is over
        self._recorder, self._url, self._days = recorder, url, days
        self._backlogs: list[tuple[Backlog[Any], Callable[[Portion[Any]], Entries]]] = [
            (recorder.cells, CellEntries()),
            (recorder.networks, network_entries),
        ]
        self._stopping = threading.Event()
        self._failure: str | None = None
        self._unwritten: Entries | None = None
        self._cpu_seconds = 0.0
        # A database that hangs mustn't keep the process from ending.
        self._thread = threading.Thread(target=self._run, name="history", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        """Write what is waiting, unless the database is known to be away."""
        self._stopping.set()
        if self._failure is None:
            self._thread.join(_FLUSH_SECONDS)

    @property
    def _waiting(self) -> bool:
        return any(backlog for backlog, _ in self._backlogs)

    def _run(self) -> None:
        if self._stopping.wait(0.1) and not self._waiting:  # the server starts listening first
            return
        # SQLAlchemy and Alembic take most of a second to import.
        from app.history import database

        while True:
            try:
                self._connect_and_write()
                return
            except Exception as error:
                _FAILED.inc()
                if self._failure != (cause := database.cause(error)):
                    log.warning("history is unavailable, and decisions go on", cause=cause)
                self._failure = cause
                self.tried.set()
            if self._stopping.wait(_RETRY_SECONDS):
                return

    def _connect_and_write(self) -> None:
        from app.history import database, queries, retention, writes

        engine = database.connect(self._url)
        try:
            database.migrate(engine)
            tables = writes.Writes(engine)
            if self.queries is None:
                gc.freeze()  # or each full collection would walk those libraries
            self.queries = queries.Queries(engine)
            self.tried.set()
            # What met the outage gets one more try: it may be the cause.
            unwritten, self._unwritten = self._unwritten, None
            if unwritten is not None:
                tables.store(unwritten)
            tidy_at, self._cpu_seconds = 0.0, time.thread_time()
            while not self._stopping.is_set() or self._waiting:
                if time.monotonic() >= tidy_at:
                    more = retention.tidy(engine, time.time(), self._days)
                    tidy_at = 0 if more else time.monotonic() + _TIDY_SECONDS
                    self._wrote()
                began = time.monotonic()
                if not self._round(tables.store) and tidy_at:
                    self._stopping.wait(began + _ROUND_SECONDS - time.monotonic())
        finally:
            engine.dispose()

    def _round(self, store: Callable[[Entries], None]) -> bool:
        """Write each id's latest state, then some earlier ones. True if it is falling behind."""
        behind = False
        for backlog, entries_of in self._backlogs:
            # A long round is cut short, to give the other kind and retention their turns.
            latest = min(backlog.changed, _LATEST_PER_ROUND)
            for taken in range(0, latest + _EARLIER_PER_ROUND, _PORTION):
                portion = backlog.take(max(latest - taken, 0), _PORTION)
                if not any(portion):
                    break
                self._unwritten = entries = entries_of(portion)
                self._rest()
                store(entries)
                self._unwritten = None
                self._wrote()
            behind |= len(backlog) > _EARLIER_PER_ROUND
        return behind

    def _wrote(self) -> None:
        _WRITTEN.inc()
        if self._failure is not None:
            log.info("history is available")
            self._failure = None
        self._rest()

    def _rest(self) -> None:
        """For as long as keeps this thread to its share of the processor."""
        idle = time.time() - self._recorder.active_at > _IDLE_SECONDS
        before, self._cpu_seconds = self._cpu_seconds, time.thread_time()
        rest = (self._cpu_seconds - before) * (1 / (_IDLE_SHARE if idle else _BUSY_SHARE) - 1)
        self._stopping.wait(min(rest, 1))
