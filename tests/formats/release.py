"""A release's fixtures, laid out as a service would find them."""

import gzip
import json
import sqlite3
import time
from contextlib import closing
from pathlib import Path

RELEASES = sorted(Path(__file__).parent.glob("format_*"))


class Release:
    def __init__(self, fixtures, folder):
        self.folder = folder
        answers = json.loads(gzip.decompress((fixtures / "answers.json.gz").read_bytes()))
        self.shown = answers["shown"]  # by route
        self.cells, self.networks = (answers["decisions"][each] for each in ("cells", "networks"))
        self.store, self.backup, self.history = files = [
            folder / f"{name}.sqlite" for name in ("store", "backup", "history")
        ]
        for file in files:
            file.write_bytes(gzip.decompress((fixtures / f"{file.name}.gz").read_bytes()))
        # As if the release had only just stopped: nothing has expired, or been rolled up.
        _execute(self.store, "UPDATE records SET expires = expires + ?")
        for table in ("cell_samples", "cell_snapshots", "network_samples"):
            _execute(self.history, f"UPDATE {table} SET noted_at = ?")

    def copy_store_to(self, redis):
        """The same bytes under the same keys, which is what the release kept in Redis."""
        with closing(sqlite3.connect(self.store)) as store:
            redis.mset(dict(store.execute("SELECT key, value FROM records")))
            for index, member in store.execute("SELECT name, member FROM members"):
                redis.zadd(index, {member: 0})


def _execute(file, statement):
    with closing(sqlite3.connect(file, isolation_level=None)) as database:
        database.execute(statement, [time.time()])
