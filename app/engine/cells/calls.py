"""Listing and reconciling a cell's counted calls, a few hundred at a time."""

import time
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Container, Sequence
from contextlib import suppress
from typing import Any

from app.admission.requests import CHECK, FREE, OPERATION, RENEW, LiveCalls
from app.contract.answers import Reconciled, Result
from app.contract.refusal import Invalid, Refusal, TryAgain
from app.contract.requests import Request
from app.engine.cells.catalogue import Cells
from app.engine.records import call_record, keys, listing
from app.engine.records.call_record import CountedCall
from app.engine.records.cell_record import StoredCell
from app.store.protocol import Store

_AT_ONCE = 250  # a decision waits behind no more than these
_LIST_AGE_SECONDS = 5.0  # of one that doesn't say when it was made

Submit = Callable[[Sequence[Request]], Awaitable[list[Result]]]


class Calls:
    """Every change goes through the queue of `/admit`, so it can't starve or stall decisions."""

    def __init__(self, store: Store, cells: Cells, submit: Submit) -> None:
        self._store, self._cells, self._submit = store, cells, submit

    async def current(self, cell_id: str) -> StoredCell:
        """The cell, once the calls whose leases have run out have lapsed."""
        cell = await self._cells.get(cell_id)
        with suppress(TryAgain):  # a store that can't be written can still be read
            while (count := cell.count) and count.is_due(cell.config.lease_seconds, count.now()):
                await self._run([{"cell_id": cell_id, OPERATION: CHECK, "at": count.clock}])
                cell = await self._cells.get(cell_id)
        return cell

    async def page(
        self, cell_id: str, controller: str | None, cursor: str, limit: int
    ) -> listing.Page:
        cell = await self.current(cell_id)
        if cell.count is None:
            return listing.Page([], None)
        generation = cell.count.generation.encode()

        def key_of(member: str) -> str:
            return keys.call(cell_id, call_record.digest_in(member))

        def describe(member: str, stored: bytes) -> listing.Rows:
            call = CountedCall.unpack(stored, generation)
            wanted = call and call.is_held and controller in (None, call.controller)
            return [call.row(cell.config.lease_seconds)] if call and wanted else []

        index = keys.held_calls(cell_id, cell.count.generation)
        return await listing.page(self._store, index, key_of, describe, cursor, limit)

    async def reconcile(self, cell_id: str, live: LiveCalls) -> Reconciled:
        at, as_of, controller = live.get("at"), live.get("as_of"), live.get("controller")
        if live.get("more") and as_of is None:
            raise Invalid("as_of: the parts of a list need it, and the same in each")
        now = time.time() if at is None else at
        as_of = now - _LIST_AGE_SECONDS if as_of is None else as_of
        common = {"cell_id": cell_id, "controller": controller, "at": at, "as_of": min(as_of, now)}
        renew = common | {OPERATION: RENEW, "part_of": as_of if live.get("more") else None}
        listed: dict[str, Request] = {}
        outcomes = Counter[str]()

        # First those that hold units, so that the count is never too low on the way.
        for start in range(0, len(live["calls"]), _AT_ONCE):
            requests: list[Request] = [
                renew | ({"call_id": each} if isinstance(each, str) else each)
                for each in live["calls"][start : start + _AT_ONCE]
            ]
            listed |= {call_record.digest(each["call_id"]): each for each in requests}
            outcomes += await self._run(requests)

        busy_elsewhere = None
        if not live.get("more"):
            await self._run([common | {OPERATION: CHECK}])  # an empty list sets the clock too
            cell, busy_elsewhere = await self.current(cell_id), 0
            async for calls in held_calls(self._store, cell_id, cell, listed):
                busy_elsewhere += sum(each.units for each in calls if each.controller != controller)
                unlisted = [
                    common | {OPERATION: FREE, "call_id": each.call_id}
                    for each in calls
                    if each.controller == controller and each.listed_at != as_of
                ]
                if unlisted:
                    outcomes += await self._run(unlisted)

        cell = await self._cells.get(cell_id)
        status, classes = cell.status(), cell.config.classes
        named = {each["call_type"] for each in listed.values() if "call_type" in each}
        if outcomes["adopted"]:  # only then does the class of an id alone matter
            named |= {each.get("call_type", "new") for each in listed.values()}
        return Reconciled(
            renewed=outcomes["renewed"],
            adopted=outcomes["adopted"],
            freed=outcomes["freed"],
            spared=outcomes["spared"],
            busy=status["busy"] or 0,
            busy_elsewhere=busy_elsewhere,
            thresholds=status["thresholds"],
            units={name: each.units for name, each in classes.items()},
            unknown_call_types=sorted(named - classes.keys()),
        )

    async def _run(self, requests: Sequence[Request]) -> Counter[str]:
        results: Sequence[Any] = await self._submit(requests)
        for result in results:
            if isinstance(result, Refusal):
                raise result
        return Counter(result["outcome"] for result in results)


async def held_calls(
    store: Store, cell_id: str, cell: StoredCell, skipped: Container[str] = ()
) -> AsyncIterator[list[CountedCall]]:
    """In pages, but for those with `skipped` digests."""
    if cell.count is None:
        return
    index = keys.held_calls(cell_id, cell.count.generation)
    generation = cell.count.generation.encode()
    async for members in listing.members(store, index, _AT_ONCE):
        digests = [each for each in map(call_record.digest_in, members) if each not in skipped]
        values = await store.read([keys.call(cell_id, each) for each in digests])
        calls = (CountedCall.unpack(value, generation) for value in values)
        yield [call for call in calls if call and call.is_held]
