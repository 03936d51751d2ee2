"""Walks the store slowly, and brings the summaries into line with it.

That covers what no request announced: a restored backup, a killed worker's backlog, and states
that were skipped for lack of room.
"""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import structlog

from app.contract.refusal import Refusal
from app.engine.cells.catalogue import Cells
from app.engine.engine import Engine
from app.engine.networks.catalogue import Networks
from app.engine.records.cell_record import StoredCell
from app.history.backlog import Backlog
from app.history.entries import Kind
from app.history.history import History
from app.history.recorder import NetworkState, Recorder
from app.store.protocol import Unavailable

_REST_SECONDS = 1.0
_HURRIED_SECONDS = 0.02
_SHORT_BACKLOG = 200
_STRAYS_AT_ONCE = 500

log = structlog.get_logger()


@dataclass
class _Walk:
    kind: Kind
    live: Cells | Networks
    backlog: Backlog[Any]
    page_size: int
    cursor: str = ""


class Sweep:
    def __init__(self, engine: Engine, recorder: Recorder, history: History) -> None:
        self._history, self._reconfigured = history, recorder.reconfigured
        self._cells = _Walk("cells", engine.cells, recorder.cells, 25)
        self._networks = _Walk("networks", engine.networks, recorder.networks, 8)

    async def run(self) -> None:
        while True:
            hurry = False
            try:
                for _ in range(min(len(self._reconfigured), self._networks.page_size)):
                    await self._note(self._networks, self._reconfigured.pop())
                for walk in (self._cells, self._networks):
                    hurry |= await self._compare_page(walk) and len(walk.backlog) < _SHORT_BACKLOG
                hurry |= bool(self._reconfigured)
            except (Refusal, Unavailable):
                pass  # the writer and the request path report outages
            except Exception:
                log.exception("comparing history with the store failed")
            await asyncio.sleep(_HURRIED_SECONDS if hurry else _REST_SECONDS)

    async def _compare_page(self, walk: _Walk) -> bool:
        """True if ids were missing or left over: there will be more such."""
        began = time.time()
        rows, until = await walk.live.page(walk.cursor, walk.page_size)
        stored = await self._history.read(
            lambda queries: queries.summaries(walk.kind, walk.cursor, until, _STRAYS_AT_ONCE)
        )
        missing = False
        for row in rows:
            name = row.pop("id")
            summary = stored.pop(name, {})
            if (
                "error" not in row
                and name not in walk.backlog
                and not row.items() <= summary.items()
            ):
                missing |= not summary
                await self._note(walk, name)
        if stored:
            # Their samples stay: the store may only be waiting for its backup.
            await self._history.read(lambda queries: queries.unlist(walk.kind, list(stored), began))
        walk.cursor = until or ""
        return missing or bool(stored)

    async def _note(self, walk: _Walk, name: str) -> None:
        began = time.time()
        with suppress(Refusal):  # it has just been deleted
            found = await walk.live.get(name)
            if isinstance(found, StoredCell):
                content: Any = found.pack()
            else:
                content = NetworkState(found.stored, found.stored.last_pools)
            walk.backlog.add([(name, found.summary()["updated_at"], content)], began)
