"""Copying a cell's counted calls. The count is made anew from those copied, so the two agree."""

from dataclasses import replace

from app.engine.cells.calls import held_calls
from app.engine.cells.ledger import Ledger
from app.engine.records import call_record, keys
from app.engine.records.call_record import CountedCall
from app.engine.records.cell_record import PackedCell, StoredCell
from app.store.protocol import STAMP, Store


def without_calls(cell: StoredCell) -> StoredCell:
    """What is written first. The calls of a cell that it replaces can't show through."""
    return replace(cell, count=cell.count and replace(cell.count, generation="", held=0, units={}))


async def copy_calls(source: Store, target: Store, cell_id: str, cell: StoredCell) -> None:
    """`cell` is the source's."""
    async for calls in held_calls(source, cell_id, cell):
        while calls and not await _add(target, cell_id, calls):
            pass


async def _add(store: Store, cell_id: str, calls: list[CountedCall]) -> bool:
    """False if it lost a race. What a running service has heard of a call since then stands."""
    key, by_digest = keys.cell(cell_id), {call_record.digest(each.call_id): each for each in calls}
    record, *values = await store.read([key, *(keys.call(cell_id, each) for each in by_digest)])
    if record is None:
        return True
    cell = PackedCell(record)
    ledger = Ledger(cell_id, cell.count)
    for (digest, call), stored in zip(by_digest.items(), values, strict=True):
        if ledger.load(digest, stored) is None:
            ledger.hold(digest, call)
    entries, cell.count = {key: ledger.close()}, ledger.count
    write = (key, record[:STAMP], cell.updated(cell.state), (), ())
    return not await store.commit([write], joins=ledger.joins, entries=entries)
