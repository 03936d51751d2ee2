"""What a worker last saw of each cell: enough to answer in an outage, and to size a batch."""

import time
from collections.abc import Iterable
from contextlib import suppress

from app.admission.schema import CallSchema
from app.contract.answers import Result
from app.contract.refusal import Refusal, unavailable
from app.contract.requests import Request
from app.engine.batching.effort import UNKNOWN, Effort, within_budget
from app.engine.bounded import trim
from app.engine.cells.decisions import Decisions
from app.engine.records import keys
from app.engine.records.cell_record import PackedCell
from app.store.protocol import Store


class KnownCells:
    index, limit = keys.CELLS, 100_000

    def __init__(self, store: Store) -> None:
        self._store = store
        self.known: dict[str, tuple[CallSchema, bytes | bytearray, Effort]] = {}

    def keep(self, cell_id: str, cell: PackedCell, state: bytes | bytearray) -> None:
        self.known[cell_id] = (cell.schema, state[: cell.policy_size], cell.effort)
        if len(self.known) > self.limit:
            trim(self.known, self.limit)

    def remember(self, cell_id: str, record: bytes | None) -> None:
        """Keep a cell's policy, or forget that of a deleted cell."""
        if record is None:
            self.known.pop(cell_id, None)
        else:
            cell = PackedCell(record)
            self.keep(cell_id, cell, cell.state)

    def effort(self, cell_id: str) -> Effort:
        known = self.known.get(cell_id)
        return UNKNOWN if known is None else known[2]

    async def refresh(self, cell_ids: Iterable[str]) -> None:
        for part, _ in within_budget(list(cell_ids), self.effort, str):
            records = await self._store.read(list(map(keys.cell, part)))
            for cell_id, record in zip(part, records, strict=True):
                with suppress(Refusal):
                    self.remember(cell_id, record)

    def answer(self, request: Request) -> Result:
        if (known := self.known.get(request["cell_id"])) is None:
            return unavailable()
        (schema, policy, _), decisions = known, Decisions()
        try:
            event = schema.arrival(request, time.time(), decisions.batch)
        except Refusal as refusal:
            return refusal
        return decisions.by_thresholds(policy, event) | {
            "reason": "last known threshold",
            "feedback": "unknown" if request.get("feedback") else None,
            "degraded": True,
        }
