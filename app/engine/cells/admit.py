"""A batch of requests to cells: arrivals, releases, and the steps of reconciling."""

import asyncio
import time
from collections.abc import Sequence

from app.admission.requests import OPERATION
from app.contract.answers import Answer, Result
from app.contract.refusal import Refusal, unavailable, unknown
from app.contract.requests import Request
from app.engine.batching.attempt import Attempt
from app.engine.batching.effort import Effort
from app.engine.cells.counter import CallCounter
from app.engine.cells.decisions import Decisions
from app.engine.cells.known import KnownCells
from app.engine.observer import Observer
from app.engine.records import call_record, keys
from app.engine.records.cell_record import PackedCell
from app.store.protocol import STAMP, Store

_LAPSES_AT_ONCE = 1_000  # the next batch, or the upkeep, goes on from there


class Admissions:
    def __init__(self, store: Store, observer: Observer, retry_window: int) -> None:
        self._store, self._observer, self._retry_window = store, observer, retry_window
        self.cells = KnownCells(store)

    async def attempt(self, requests: Sequence[Request]) -> list[Result | None]:
        attempt = Attempt(self._store, requests, [keys.cell(each["cell_id"]) for each in requests])
        counted = [position for position, each in enumerate(requests) if each.get("busy") is None]
        digests = {
            position: call_record.digest(call_id)
            for position in counted
            if (call_id := requests[position].get("call_id"))
        }
        calls = await attempt.read(
            [keys.call(requests[position]["cell_id"], each) for position, each in digests.items()]
        )
        cells, refusals = self._open(attempt.records)
        generations = {key: cell.generation for key, cell in cells.items()}
        attempt.answer_repeats(generations.get)

        decisions, now, results = Decisions(), time.time(), attempt.results
        asked = {attempt.keys[each] for each in counted}
        counters = self._counters(cells, refusals, asked, decisions)
        for (position, digest), stored in zip(digests.items(), calls, strict=True):
            if counter := counters.get(attempt.keys[position]):
                counter.ledger.load(digest, stored)
        overtaken = await self._load_due(attempt, requests, counters, now) if counters else ()

        batch, answers = decisions.batch, dict[int, Answer]()
        latest: dict[str, tuple[str, float]] = {}
        for position, (key, request) in enumerate(zip(attempt.keys, requests, strict=True)):
            if results[position] is not None or key in overtaken:
                continue
            cell = cells.get(key)
            if cell is None:
                results[position] = refusals.get(key) or unknown("cell_id", request["cell_id"])
                continue
            try:
                event = None if OPERATION in request else cell.schema.arrival(request, now, batch)
                if attempt.has_duplicates and attempt.is_duplicate(position):
                    continue
                if counter := counters.get(key):
                    at = counter.advance(request, now)
                    if answer := counter.take(position, request, digests.get(position), event, at):
                        answers[position] = answer
            except Refusal as refusal:
                results[position] = refusal
                continue
            if event and not event.counted:
                if cell.number < 0:
                    cell.number = batch.add_cell(cell.state)
                event.cell, at = cell.number, event.at
                batch.add(cell.schema.algorithm, position, event)
                cell.visit(event.busy, event.call_class)
            latest[key] = (request["cell_id"], at)

        decisions.run()
        answers |= decisions.answers
        counters = {key: counter for key, counter in counters.items() if key in latest}
        entries = {key: counter.close() for key, counter in counters.items()}
        joins = [join for counter in counters.values() for join in counter.ledger.joins]
        records = {}
        for key, (cell_id, _) in latest.items():
            cell = cells[key]
            state = batch.state(cell.number)
            records[key] = cell.updated(state)
            self.cells.keep(cell_id, cell, state)
        lost = await attempt.commit(
            records, answers, self._retry_window, generations, joins=joins, entries=entries
        )
        self._observer.cells_changed(
            [(*latest[key], record) for key, record in records.items() if key not in lost]
        )
        for key, counter in counters.items():
            if counter.changes and key not in lost:
                self._observer.calls_changed(counter.changes)
        return results

    def independent_names(self, requests: Sequence[Request]) -> list[str]:
        return [request["cell_id"] for request in requests]

    def record_of(self, request: Request) -> str:
        cell_id: str = request["cell_id"]
        return cell_id

    def effort(self, request: Request) -> Effort:
        return self.cells.effort(request["cell_id"])

    async def look_up(self, requests: Sequence[Request]) -> None:
        await self.cells.refresh(set(map(self.record_of, requests)).difference(self.cells.known))

    def fall_back(self, request: Request) -> Result:
        if OPERATION in request or request.get("call_id") is not None:
            return unavailable()  # only the store knows the count
        return self.cells.answer(request)

    def _open(
        self, records: dict[str, bytes | None]
    ) -> tuple[dict[str, PackedCell], dict[str, Refusal]]:
        cells, refusals = {}, {}
        for key, record in records.items():
            if record is None:
                self.cells.remember(keys.name_in(key) or "", None)
                continue
            try:
                cells[key] = PackedCell(record)
            except Refusal as refusal:
                refusals[key] = refusal
        return cells, refusals

    def _counters(
        self,
        cells: dict[str, PackedCell],
        refusals: dict[str, Refusal],
        asked: set[str],
        decisions: Decisions,
    ) -> dict[str, CallCounter]:
        """For each cell that holds counted calls, or is `asked` about one.

        Counting reads more of a record, so a cell may yet move to `refusals`.
        """
        counters = {}
        for key in [k for k, c in cells.items() if k in asked or (c.count and c.count.held)]:
            cell_id = keys.name_in(key) or ""
            try:
                counters[key] = CallCounter(cell_id, cells[key], decisions, self._retry_window)
            except Refusal as refusal:
                refusals[key] = refusal
                del cells[key]
        return counters

    async def _load_due(
        self,
        attempt: Attempt,
        requests: Sequence[Request],
        counters: dict[str, CallCounter],
        now: float,
    ) -> set[str]:
        """Read the calls that may lapse in this batch. Gives the cells that changed meanwhile."""
        latest = dict.fromkeys(counters, 0.0)
        for key, request in zip(attempt.keys, requests, strict=True):
            if key in latest:
                latest[key] = max(latest[key], now if (at := request.get("at")) is None else at)
        due = [key for key, at in latest.items() if counters[key].is_due(at)]
        if not due:
            return set()
        stamps = {key: (attempt.records[key] or b"")[:STAMP] for key in due}
        most = max(_LAPSES_AT_ONCE // len(due), 10)
        loaded = await asyncio.gather(
            *(counters[key].load_due(self._store, latest[key], stamps[key], most) for key in due)
        )
        return {key for key, unchanged in zip(due, loaded, strict=True) if not unchanged}
