"""The devices that the bridge has put in static mode, each with the ADR settings it had before.

It is a file, since static mode outlasts the bridge and looks the same as an operator's own.
"""

import json
import sqlite3
import time
from pathlib import Path
from typing import Any, NamedTuple

from guardband_client import GuardbandError, Json


class Entry(NamedTuple):
    application: str
    device: str
    device_id: str  # in the service
    former: Json
    lapses_at: float


class Ledger:
    def __init__(self, file: Path) -> None:
        file.parent.mkdir(parents=True, exist_ok=True)
        self._file = file
        try:
            self._database = sqlite3.connect(file, isolation_level=None)
            self._database.executescript(
                """
                PRAGMA journal_mode = WAL;
                CREATE TABLE IF NOT EXISTS devices (
                    application, device, device_id, former, lapses_at,
                    PRIMARY KEY (application, device)
                );
                CREATE INDEX IF NOT EXISTS by_lapse ON devices (lapses_at);
                """
            )
        except sqlite3.Error as error:
            raise GuardbandError(f"{file}: {error}") from None

    def close(self) -> None:
        self._database.close()

    def put(self, entry: Entry) -> None:
        row = entry._replace(former=json.dumps(entry.former))  # type: ignore[arg-type]
        self._run("REPLACE INTO devices VALUES (?, ?, ?, ?, ?)", *row)

    def remove(self, application: str, device: str) -> None:
        self._run("DELETE FROM devices WHERE application = ? AND device = ?", application, device)

    def get(self, application: str, device: str) -> Entry | None:
        return next(iter(self._where("application = ? AND device = ?", application, device)), None)

    def of(self, application: str) -> list[Entry]:
        return self._where("application = ?", application)

    def lapsed(self, limit: int) -> list[Entry]:
        return self._where("lapses_at < ? ORDER BY lapses_at LIMIT ?", time.time(), limit)

    def _where(self, condition: str, *values: object) -> list[Entry]:
        rows = self._run(f"SELECT * FROM devices WHERE {condition}", *values)
        return [Entry(*row)._replace(former=json.loads(row[3])) for row in rows]

    def _run(self, statement: str, *values: object) -> list[Any]:
        try:
            return self._database.execute(statement, values).fetchall()
        except sqlite3.Error as error:
            raise GuardbandError(f"{self._file}: {error}") from None
