"""A batch of /admit requests."""

import time
from collections.abc import Sequence

from app.admission.batch import Batch
from app.admission.events import REASONS
from app.contract.answers import Admission, Result
from app.contract.feedback import STATUS_NAMES
from app.contract.refusal import Refusal, unknown
from app.contract.requests import Request
from app.engine.batching.attempt import Attempt
from app.engine.batching.effort import Effort
from app.engine.cells.policies import Policies
from app.engine.observer import Observer
from app.engine.records import keys, visits
from app.engine.records.cell_record import PackedCell
from app.store.protocol import Store


class Admissions:
    def __init__(self, store: Store, observer: Observer, retry_window: int) -> None:
        self._store, self._observer, self._retry_window = store, observer, retry_window
        self.policies = Policies(store)

    async def attempt(self, requests: Sequence[Request]) -> list[Result | None]:
        attempt = Attempt(self._store, requests, [keys.cell(each["cell_id"]) for each in requests])
        await attempt.read()
        cells, refusals = self._open(attempt.records)
        generations = {key: cell.generation for key, cell in cells.items()}
        attempt.answer_repeats(generations.get)

        batch, now, results = Batch(), time.time(), attempt.results
        numbers: dict[str, int] = {}
        latest: dict[str, tuple[str, float]] = {}
        for position, (key, request) in enumerate(zip(attempt.keys, requests, strict=True)):
            if results[position] is not None:
                continue
            cell = cells.get(key)
            if cell is None:
                results[position] = refusals.get(key) or unknown("cell_id", request["cell_id"])
                continue
            schema = cell.schema
            try:
                event = schema.arrival(request, now, batch)
            except Refusal as refusal:
                results[position] = refusal
                continue
            if attempt.has_twins and attempt.is_twin(position):
                continue
            if key not in numbers:
                numbers[key] = batch.add_cell(cell.state)
            event.cell = numbers[key]
            batch.add(schema.algorithm, position, event)
            busy = event.busy if event.busy < schema.capacity else schema.capacity
            cell.journal.append(visits.entry(busy * len(schema.classes) + event.call_class))
            latest[key] = (request["cell_id"], event.at)

        answers, records = _answers(batch), {}
        for key, number in numbers.items():
            cell, state = cells[key], batch.state(number)
            records[key] = cell.updated(state)
            self.policies.keep(latest[key][0], cell, state)
        lost = await attempt.commit(records, answers, self._retry_window, generations)
        self._observer.cells_changed(
            [(*latest[key], record) for key, record in records.items() if key not in lost]
        )
        return results

    def independent_names(self, requests: Sequence[Request]) -> list[str]:
        return [request["cell_id"] for request in requests]

    def record_of(self, request: Request) -> str:
        cell_id: str = request["cell_id"]
        return cell_id

    def effort(self, request: Request) -> Effort:
        return self.policies.effort(request["cell_id"])

    async def look_up(self, requests: Sequence[Request]) -> None:
        await self.policies.refresh(
            set(map(self.record_of, requests)).difference(self.policies.known)
        )

    def fall_back(self, request: Request) -> Result:
        return self.policies.answer(request)

    def _open(
        self, records: dict[str, bytes | None]
    ) -> tuple[dict[str, PackedCell], dict[str, Refusal]]:
        cells, refusals = {}, {}
        for key, record in records.items():
            if record is None:
                self.policies.remember(keys.name_in(key) or "", None)
                continue
            try:
                cells[key] = PackedCell(record)
            except Refusal as refusal:
                refusals[key] = refusal
        return cells, refusals


def _answers(batch: Batch) -> dict[int, Admission]:
    answers: dict[int, Admission] = {}
    for positions, decisions in batch.run():
        fields = ("admit", "reason", "threshold", "decision_id", "feedback")
        columns = (decisions[name].tolist() for name in fields)
        for position, admit, reason, threshold, decision_id, feedback in zip(
            positions, *columns, strict=True
        ):
            answers[position] = {
                "admit": admit,
                "reason": REASONS[reason],
                "threshold": threshold,
                "decision_id": f"{decision_id:x}",
                "feedback": STATUS_NAMES[feedback],
                "degraded": False,
            }
    return answers
