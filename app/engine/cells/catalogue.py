"""Creating, changing, reading and deleting cells."""

from collections.abc import Callable
from dataclasses import replace

from app.admission.cell import taught
from app.admission.config import CellConfig
from app.contract.answers import Json
from app.contract.refusal import Conflict, NotFound, unknown
from app.engine.cells.known import KnownCells
from app.engine.observer import Observer
from app.engine.records import keys, listing
from app.engine.records.cell_record import StoredCell
from app.engine.records.configuration import (
    carried_over,
    erase,
    give_notice,
    patched,
    rewrite,
)
from app.store.protocol import Store


class Cells:
    def __init__(self, store: Store, known: KnownCells, observer: Observer) -> None:
        self._store, self._known, self._observer = store, known, observer

    async def put(self, cell_id: str, config: CellConfig, reset: bool) -> StoredCell:
        def change(record: bytes | None) -> StoredCell:
            if record is None or reset:
                return StoredCell.new(config)
            return carried_over(StoredCell.unpack(record), config)

        return await self._rewrite(cell_id, change)

    async def patch(self, cell_id: str, changes: Json, reset: bool) -> StoredCell:
        def change(record: bytes | None) -> StoredCell:
            if record is None:
                raise unknown("cell_id", cell_id)
            cell = StoredCell.unpack(record)
            config = patched(cell.config, changes)
            return StoredCell.new(config) if reset else carried_over(cell, config)

        return await self._rewrite(cell_id, change)

    async def teach(self, cell_id: str, teacher_id: str) -> StoredCell:
        [stored] = await self._store.read([keys.cell(teacher_id)])
        if stored is None:
            raise NotFound(f"from_cell: no cell {teacher_id!r}")
        teacher = StoredCell.unpack(stored)

        def change(record: bytes | None) -> StoredCell:
            if record is None:
                raise unknown("cell_id", cell_id)
            cell = StoredCell.unpack(record)
            if (theirs := teacher.config.algorithm) != cell.config.algorithm:
                raise Conflict(f"from_cell: it has another algorithm, {theirs}")
            state = taught(cell.state, cell.config, teacher.state, teacher.config)
            return replace(cell, state=state)

        return await self._rewrite(cell_id, change)

    async def get(self, cell_id: str) -> StoredCell:
        [record] = await self._store.read([keys.cell(cell_id)])
        if record is None:
            raise unknown("cell_id", cell_id)
        self._known.remember(cell_id, record)
        return StoredCell.unpack(record)

    async def delete(self, cell_id: str) -> None:
        await erase(self._store, keys.cell(cell_id), StoredCell.unpack, unknown("cell_id", cell_id))
        self._known.remember(cell_id, None)
        self._observer.cell_deleted(cell_id)
        await give_notice(self._store, keys.CELLS, cell_id)
        await listing.unlist(self._store, keys.CELLS, keys.cell, [cell_id])

    async def page(self, cursor: str, limit: int, search: str = "") -> listing.Page:
        def describe(cell_id: str, record: bytes) -> listing.Rows:
            return [{"id": cell_id} | StoredCell.unpack(record).summary()]

        return await listing.page(
            self._store, keys.CELLS, keys.cell, describe, cursor, limit, search
        )

    async def _rewrite(
        self, cell_id: str, change: Callable[[bytes | None], StoredCell]
    ) -> StoredCell:
        key, joins = keys.cell(cell_id), [(keys.CELLS, cell_id)]
        record = await rewrite(
            self._store, key, StoredCell.unpack, lambda old: (change(old).pack(), joins)
        )
        self._known.remember(cell_id, record)
        self._observer.cells_changed([(cell_id, None, record)])
        await give_notice(self._store, keys.CELLS, cell_id)
        return StoredCell.unpack(record)
