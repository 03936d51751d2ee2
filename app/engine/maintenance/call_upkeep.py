"""Lets calls lapse on cells that nobody asks about, and frees those of deleted or reset cells."""

import asyncio
import time
from contextlib import suppress

from app.contract.refusal import Refusal
from app.engine.cells.calls import Calls
from app.engine.records import call_record, keys
from app.engine.records.cell_record import PackedCell
from app.store.protocol import Store

_CELLS = 50  # looked at in one round
_CALLS = 250  # in one step
_PAUSE_SECONDS = 0.002
_STRAGGLER_SECONDS = 60  # a generation is listed before its first write, which may be this late


class CallUpkeep:
    def __init__(self, store: Store, calls: Calls) -> None:
        self._store, self._calls, self._cursor = store, calls, ""

    async def round(self) -> None:
        entries = await self._store.members(keys.COUNTING, self._cursor, _CELLS)
        self._cursor = entries[-1] if len(entries) == _CELLS else ""
        for entry in entries:
            generation, since, cell_id = keys.parse_generation_entry(entry)
            with suppress(Refusal):  # a cell that can't be read keeps its calls
                if (cell := await self._live(cell_id, generation)) is None:
                    await self._sweep(entry, cell_id, generation, since)
                elif cell.count and cell.count.is_due(cell.config.lease_seconds, cell.count.now()):
                    await self._calls.current(cell_id)
            await asyncio.sleep(_PAUSE_SECONDS)

    async def _live(self, cell_id: str, generation: str) -> PackedCell | None:
        [record] = await self._store.read([keys.cell(cell_id)])
        cell = None if record is None else PackedCell(record)
        return cell if cell and cell.count and cell.count.generation == generation else None

    async def _sweep(self, entry: str, cell_id: str, generation: str, since: int) -> None:
        store, index = self._store, keys.held_calls(cell_id, generation)
        ended = time.time() > since + _STRAGGLER_SECONDS
        while members := await store.members(index, "", _CALLS):
            # It may only have been about to begin. One that has calls and isn't live has ended.
            if await self._live(cell_id, generation):
                return
            ended = True
            # The cell's next generation may be using a key again.
            doomed = [keys.call(cell_id, call_record.digest_in(each)) for each in members]
            await store.delete(doomed, [generation.encode()] * len(doomed))
            await store.leave(index, members)
            await asyncio.sleep(_PAUSE_SECONDS)
        if ended:
            await store.leave(keys.COUNTING, [entry])
