"""What a restored cell or network had already counted, which its history must not count again.

A restore leaves each one's state in the store. It becomes a sample from before all time.
"""

import asyncio
import time
from contextlib import suppress
from typing import Any

from app.contract.refusal import Refusal, TryAgain
from app.engine.maintenance.chores import repeat
from app.engine.records import keys
from app.engine.records.network_record import StoredNetwork
from app.history.backlog import Note, Portion
from app.history.entries import CellEntries, Entries, Kind, Row, network_entries
from app.history.history import History
from app.history.recorder import NetworkState
from app.store.protocol import Store

_BEFORE_ALL_TIME = -1.0
_AT_ONCE = 20
_PAUSE_SECONDS = 0.02


class Origins:
    def __init__(self, store: Store, history: History) -> None:
        self._store, self._history = store, history

    async def run(self) -> None:
        await repeat(self._take_all)

    async def _take_all(self) -> None:
        with suppress(TryAgain):  # the writer reports an outage
            while entries := await self._store.members(keys.ORIGINS, "", _AT_ONCE):
                await self._take(entries)
                await asyncio.sleep(_PAUSE_SECONDS)

    async def _take(self, entries: list[str]) -> None:
        origins = list(map(keys.parse_origin_entry, entries))
        state_keys = [keys.origin(generation) for _, generation, _ in origins]
        samples: dict[Kind, list[Row]] = {}
        for origin, state in zip(origins, await self._store.read(state_keys), strict=True):
            with suppress(Refusal):  # one that can't be read has no history either
                if state and (made := await self._sampled(*origin, state)):
                    rows = samples.setdefault(made.kind, [])
                    rows += (row | {"rolled_up": True} for row in made.samples)
        await self._history.read(lambda queries: queries.add_samples(samples))
        await self._store.delete(state_keys)
        await self._store.leave(keys.ORIGINS, entries)

    async def _sampled(self, code: str, generation: str, name: str, state: bytes) -> Entries | None:
        def portion(content: Any) -> Portion[Any]:
            return Portion([], [Note(name, _BEFORE_ALL_TIME, content, time.time())], {})

        if code == keys.CELL:
            return CellEntries()(portion(state))
        [record] = await self._store.read([keys.network(name)])
        if record is None or (network := StoredNetwork(record)).generation != generation:
            return None
        return network_entries(portion(NetworkState(network, network.pools(state))))
