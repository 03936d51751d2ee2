"""Keeping the embedded store and its write-ahead log within their disk.

The log is emptied only by copying it into the store. So if the two were left to fill the disk,
neither could give way, and even a delete would fail.
"""

import os
import shutil
import sqlite3
from pathlib import Path

_MB = 2**20
# Emptying the log waits for the disk, and writes a much-changed page only once. So a larger store
# gets a longer log.
_SHORTEST_LOG, _LONGEST_LOG = 10 * _MB, 100 * _MB
_RESERVE = 16 * _MB  # for the log, and at most a quarter of the room
_PAGES_FOR_A_WRITE = 8


class Space:
    def __init__(self, database: sqlite3.Connection, path: Path) -> None:
        self._db, self._path, self._log = database, path, f"{path.resolve()}-wal"
        self._file = path.stat()
        self._db.execute("PRAGMA wal_autocheckpoint = 0")
        self._measure()

    def after_write(self) -> None:
        if os.stat(self._log).st_size > self._log_limit:
            self.make_room()

    def make_room(self) -> None:
        # SQLite's own, passive checkpoints never catch up with two workers that keep writing.
        self._db.execute("PRAGMA wal_checkpoint(RESTART)").fetchall()
        self._measure()

    def check(self) -> None:
        """Raises what one small write wouldn't show."""
        if not os.path.samestat(self._path.stat(), self._file):
            raise OSError(f"{self._path} was replaced while in use")
        if self._measure() < _MB:
            self.make_room()
        unused = self._pragma("max_page_count") - self._pragma("page_count")
        if unused + self._pragma("freelist_count") < _PAGES_FOR_A_WRITE:
            raise OSError("the disk is full")

    def _measure(self) -> int:
        """Sets the limits by the disk's free bytes, which it gives."""
        free, stored = shutil.disk_usage(self._path).free, self._path.stat().st_size
        spare = free + os.stat(self._log).st_size
        self._log_limit = min(max(stored, _SHORTEST_LOG), _LONGEST_LOG, spare // 8)
        room = stored + spare
        pages = (room - min(room // 4, _RESERVE)) // self._pragma("page_size")
        self._pragma(f"max_page_count = {pages}")
        self._pragma(f"journal_size_limit = {self._log_limit}")
        return free

    def _pragma(self, text: str) -> int:
        [(value,)] = self._db.execute(f"PRAGMA {text}")
        return int(value)
