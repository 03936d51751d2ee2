"""The embedded store: a SQLite file that the workers of one host share.

Its calls run on the event loop. They take microseconds, less than a hand-over to a thread.
"""

import asyncio
import os
import sqlite3
import time
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import suppress
from itertools import repeat
from pathlib import Path
from typing import Any, Self, TypeVar

from app.store.embedded_space import Space
from app.store.protocol import ABSENT, STAMP, Addition, Entries, StoreError, Unavailable, Write

Result = TypeVar("Result")

_APPLICATION_ID = 0x67626E64
_SCHEMA = (
    "CREATE TABLE records (key TEXT PRIMARY KEY, expires REAL, value BLOB NOT NULL)",
    "CREATE INDEX expiring ON records (expires) WHERE expires IS NOT NULL",
    "CREATE TABLE members (name TEXT, member TEXT, PRIMARY KEY (name, member)) WITHOUT ROWID",
    # SQLite counts rows one by one, which would be slow for a million devices.
    "CREATE TABLE sizes (name TEXT PRIMARY KEY, size INTEGER NOT NULL) WITHOUT ROWID",
    "CREATE TRIGGER joined AFTER INSERT ON members BEGIN INSERT INTO sizes VALUES (new.name, 1)"
    " ON CONFLICT (name) DO UPDATE SET size = size + 1; END",
    "CREATE TRIGGER departed AFTER DELETE ON members BEGIN"
    " UPDATE sizes SET size = size - 1 WHERE name = old.name;"
    " DELETE FROM sizes WHERE name = old.name AND size = 0; END",
    f"PRAGMA application_id = {_APPLICATION_ID}",
)
_PUT = (
    "INSERT INTO records VALUES (?, ?, ?)"
    " ON CONFLICT (key) DO UPDATE SET expires = excluded.expires, value = excluded.value"
)
_JOIN = "INSERT OR IGNORE INTO members VALUES (?, ?)"
_LEAVE = "DELETE FROM members WHERE name = ? AND member = ?"
_LOCK_SECONDS = 2.0  # a lock means that another worker is writing: busy, not down
_PAGE = 2_000
_KEYS_AT_ONCE = 998  # before 3.32, SQLite takes 999 values in a statement


class EmbeddedStore:
    sharded = False

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._db = connection
        self._space: Space | None = None  # unless it is open only to be read

    @classmethod
    async def open(cls, path: Path, writing: bool = True) -> Self:
        """Only a new store needs the write lock, so a worker can start beside a busy one."""
        try:
            if writing:
                path.parent.mkdir(parents=True, exist_ok=True)
            uri = path.resolve().as_uri() + ("" if writing else _reading_options(path))
            store = cls(sqlite3.connect(uri, timeout=0, isolation_level=None, uri=True))
            if writing:
                await store._prepare(path)
            elif await store._run(store._is_new):
                raise sqlite3.DatabaseError("it isn't a guardband store")
        except (OSError, sqlite3.Error, Unavailable) as error:
            raise StoreError(f"can't use {path}: {error}") from None
        return store

    async def _prepare(self, path: Path) -> None:
        def create() -> None:
            for statement in _SCHEMA if self._is_new() else ():
                self._db.execute(statement)

        if await self._run(self._is_new):
            await self._run(create, writing=True)
        # With these, a commit survives the process's death, though not the host's.
        for pragma in ("journal_mode = WAL", "synchronous = NORMAL", "cache_size = -32000"):
            await self._column(f"PRAGMA {pragma}")
        await self.count("")  # the first read makes the log
        self._space = await self._run(Space, self._db, path)

    def _is_new(self) -> bool:
        if not self._db.execute("SELECT 1 FROM sqlite_master").fetchall():
            return True
        if self._db.execute("PRAGMA application_id").fetchall() != [(_APPLICATION_ID,)]:
            raise sqlite3.DatabaseError("it isn't a guardband store")
        return False

    async def read(self, keys: Sequence[str]) -> list[bytes | None]:
        def at_one_instant() -> dict[str, bytes]:
            with self._db:
                if len(keys) > _KEYS_AT_ONCE:
                    self._db.execute("BEGIN")
                return self._select("CAST(value AS BLOB)", keys)

        found = await self._run(at_one_instant)
        return list(map(found.get, keys))

    async def commit(
        self,
        writes: Sequence[Write] = (),
        additions: Sequence[Addition] = (),
        joins: Sequence[tuple[str, str]] = (),
        *,
        receipt_seconds: int = 0,
        record_seconds: int = 0,
        entries: Mapping[str, Entries] | None = None,
    ) -> list[str]:
        def transaction() -> list[str]:
            now, lost = time.time(), []
            stamps = self._stamps([write[0] for write in writes])
            record_end = now + record_seconds if record_seconds else None
            receipt_end = now + receipt_seconds
            rows: list[tuple[str, float | None, bytes]] = []
            for key, stamp, value, receipt_keys, receipts in writes:
                if stamps.get(key, ABSENT) != stamp:
                    lost.append(key)
                    continue
                rows.append((key, record_end, value))
                for position, receipt_key in enumerate(receipt_keys):
                    rows.append((receipt_key, receipt_end, receipts[position]))
                if entries and (own := entries.get(key)):
                    rows += [(name, None, each) for name, each in own.lasting.items()]
                    rows += [(name, receipt_end, each) for name, each in own.expiring.items()]
                    self._db.executemany(_LEAVE, zip(repeat(own.index_key), own.left))
                    self._db.executemany(_JOIN, zip(repeat(own.index_key), own.joined))
            self._db.executemany(_PUT, rows)
            for key, stamp, seen, total, delta in () if lost else additions:
                stored = self._select("CAST(value AS BLOB)", [key]).get(key, b"")
                value = total + stored[seen:] if stored[:STAMP] == stamp else stored + delta
                self._db.execute(_PUT, (key, None, value))
            self._db.executemany(_JOIN, joins)
            return lost

        return await self._run(transaction, writing=True)

    async def delete(self, keys: Sequence[str], stamps: Sequence[bytes] | None = None) -> None:
        def transaction() -> None:
            doomed = keys
            if stamps:
                found = self._stamps(keys)
                doomed = [k for k, stamp in zip(keys, stamps, strict=True) if found.get(k) == stamp]
            self._db.executemany("DELETE FROM records WHERE key = ?", zip(doomed))

        await self._run(transaction, writing=True)

    async def members(self, index: str, after: str, limit: int) -> list[str]:
        query = "SELECT member FROM members WHERE name = ? AND member > ? ORDER BY member LIMIT ?"
        return await self._column(query, index, after, limit)

    async def count(self, index: str) -> int:
        return sum(await self._column("SELECT size FROM sizes WHERE name = ?", index))

    async def leave(self, index: str, members: Sequence[str]) -> None:
        rows = [(index, member) for member in members]
        await self._run(self._db.executemany, _LEAVE, rows, writing=True)

    async def increment(self, keys: Sequence[str]) -> list[int]:
        def transaction() -> list[int]:
            found = self._select("value", keys)
            counts = {key: int(found.get(key, 0)) + 1 for key in keys}
            self._db.executemany(_PUT, [(key, None, b"%d" % n) for key, n in counts.items()])
            return list(counts.values())

        if self._space:
            await self._run(self._space.check)
        return await self._run(transaction, writing=True)

    async def scan(self, prefix: str) -> AsyncIterator[list[str]]:
        query = "SELECT key FROM records WHERE key >= ? AND key < ? ORDER BY key LIMIT 500"
        start = prefix
        while page := await self._column(query, start, prefix + "\U0010ffff"):
            yield page
            start = page[-1] + "\0"

    async def expire(self) -> bool:
        due = "SELECT rowid FROM records WHERE expires < ? LIMIT ?"
        now = time.time()
        if not await self._column(due, now, 1):
            return False
        statement = f"DELETE FROM records WHERE rowid IN ({due})"
        cursor = await self._run(self._db.execute, statement, (now, _PAGE), writing=True)
        return cursor.rowcount == _PAGE

    async def close(self) -> None:
        self._db.close()

    def _stamps(self, keys: Sequence[str]) -> dict[str, bytes]:
        return self._select(f"substr(CAST(value AS BLOB), 1, {STAMP})", keys)

    def _select(self, column: str, keys: Sequence[str]) -> dict[str, bytes]:
        found: dict[str, bytes] = {}
        for start in range(0, len(keys), _KEYS_AT_ONCE):
            some = keys[start : start + _KEYS_AT_ONCE]
            query = (
                f"SELECT key, {column} FROM records WHERE key IN ({','.join('?' * len(some))})"
                " AND coalesce(expires > ?, 1)"
            )
            found.update(self._db.execute(query, (*some, time.time())))
        return found

    async def _column(self, query: str, *values: Any) -> list[Any]:
        return await self._run(lambda: [row[0] for row in self._db.execute(query, values)])

    async def _run(
        self, work: Callable[..., Result], *arguments: Any, writing: bool = False
    ) -> Result:
        give_up = time.monotonic() + _LOCK_SECONDS
        while True:
            try:
                return self._write(work, *arguments) if writing else work(*arguments)
            except (sqlite3.DatabaseError, OSError) as error:
                if _code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > give_up:
                    raise Unavailable(str(error)) from None
            await asyncio.sleep(0.001)

    def _write(self, work: Callable[..., Result], *arguments: Any) -> Result:
        try:
            with self._db:  # commits, or rolls back
                self._db.execute("BEGIN IMMEDIATE")
                result = work(*arguments)
        except sqlite3.DatabaseError as error:
            if self._space and _code(error) in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
                self._space.make_room()  # for the next write
            raise
        if self._space:
            with suppress(sqlite3.DatabaseError, OSError):  # this write stands all the same
                self._space.after_write()
        return result


def _code(error: Exception) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _reading_options(path: Path) -> str:
    """Even a reader makes files beside the store, and only a writer clears them away."""
    if os.access(path, os.W_OK) and os.access(path.parent, os.W_OK):
        return "?mode=rw"
    return "?mode=ro" if in_use(path) else "?immutable=1"


def in_use(path: Path) -> bool:
    """It is open, or was when its process was killed."""
    return Path(f"{path.resolve()}-wal").exists()
