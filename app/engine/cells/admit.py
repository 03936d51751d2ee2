"""A batch of /admit requests."""

import struct
import time
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from app.admission.cell import advice
from app.admission.registry import STEPS
from app.admission.step import ANSWER_COLUMNS, CALL_COLUMNS, REASONS
from app.contract import limits
from app.contract.answers import Admission, Result
from app.contract.feedback import NO_DECISION, STATUS_NAMES, decision_number
from app.contract.refusal import Invalid, Refusal, unavailable, unknown
from app.contract.requests import Request
from app.engine.batching.attempt import Attempt
from app.engine.bounded import trim
from app.engine.observer import Observer
from app.engine.records import keys, visits
from app.engine.records.cell_record import WORDS_START, Card, PackedCell
from app.store.protocol import Store

_KNOWN_CELLS = 100_000
_TAKEN = {None: -1, "reject": 0, "admit": 1}

_pack_call = struct.Struct(f"={CALL_COLUMNS}d").pack


class Admissions:
    def __init__(self, store: Store, observer: Observer, retry_window: int) -> None:
        self._store, self._observer, self._retry_window = store, observer, retry_window
        self._policies: dict[str, tuple[Card, bytes | bytearray]] = {}

    async def attempt(self, requests: Sequence[Request]) -> list[Result | None]:
        attempt = Attempt(self._store, requests, [keys.cell(each["cell_id"]) for each in requests])
        await attempt.read()
        cells, refusals = self._open(attempt.records)
        generations = {key: cell.generation for key, cell in cells.items()}
        attempt.answer_repeats(generations.get)

        batch, now, results = _Calls(), time.time(), attempt.results
        latest: dict[str, tuple[str, float]] = {}
        for position, (key, request) in enumerate(zip(attempt.keys, requests, strict=True)):
            if results[position] is not None:
                continue
            cell = cells.get(key)
            if cell is None:
                results[position] = refusals.get(key) or unknown("cell_id", request["cell_id"])
                continue
            try:
                call_class, split = _check(request, cell.card)
            except Refusal as refusal:
                results[position] = refusal
                continue
            if not (attempt.has_twins and attempt.is_twin(position)):
                at = now if (given := request.get("at")) is None else given
                batch.add(position, cell, request, call_class, split, at)
                latest[key] = (request["cell_id"], at)

        answers, records = batch.decide(), {}
        for key in latest:
            cell = cells[key]
            words = batch.buffer[8 * cell.start : 8 * (cell.start + cell.words)]
            records[key] = cell.updated(words)
            self._policies[key] = (cell.card, words[: cell.card.policy_bytes])
        trim(self._policies, _KNOWN_CELLS)
        lost = await attempt.commit(records, answers, self._retry_window, generations)
        self._observer.cells_changed(
            [(*latest[key], record) for key, record in records.items() if key not in lost]
        )
        return results

    def independent_names(self, requests: Sequence[Request]) -> list[str]:
        return [request["cell_id"] for request in requests]

    def fall_back(self, request: Request) -> Result:
        known = self._policies.get(keys.cell(request["cell_id"]))
        if known is None:
            return unavailable()
        card, policy = known
        try:
            call_class, _ = _check(request, card)
        except Refusal as refusal:
            return refusal
        return Admission(
            admit=bool(advice(np.frombuffer(policy), call_class, request["busy"])),
            reason="last known threshold",
            decision_id=None,
            feedback="unknown" if request.get("feedback") else None,
            degraded=True,
        )

    def remember(self, cell_id: str, record: bytes | None) -> None:
        """Keep a cell's policy for an outage, or forget that of a deleted cell."""
        if record is None:
            self._policies.pop(keys.cell(cell_id), None)
            return
        card = PackedCell(record).card
        self._policies[keys.cell(cell_id)] = (card, record[WORDS_START:][: card.policy_bytes])
        trim(self._policies, _KNOWN_CELLS)

    def _open(
        self, records: dict[str, bytes | None]
    ) -> tuple[dict[str, PackedCell], dict[str, Refusal]]:
        cells, refusals = {}, {}
        for key, record in records.items():
            if record is None:
                self._policies.pop(key, None)
                continue
            try:
                cells[key] = PackedCell(record)
            except Refusal as refusal:
                refusals[key] = refusal
        return cells, refusals


class _Calls:
    """The kernels' input: every cell's words in one buffer, and the calls of each algorithm."""

    def __init__(self) -> None:
        self.buffer = bytearray()
        self._calls: defaultdict[str, dict[int, bytes]] = defaultdict(dict)
        self._splits: list[list[int]] = []

    def add(
        self,
        position: int,
        cell: PackedCell,
        request: Request,
        call_class: int,
        split: list[int] | None,
        at: float,
    ) -> None:
        if cell.start < 0:
            cell.start = len(self.buffer) // 8
            self.buffer += cell.record[WORDS_START : WORDS_START + 8 * cell.words]
        split_row = -1
        if split is not None:
            split_row = len(self._splits)
            self._splits.append(split)
        if (stage := request.get("feedback")) is None:
            cost, sojourn, previous = -1, -1, NO_DECISION
        else:
            cost, sojourn = stage["cost"], stage["sojourn"]
            previous = decision_number(stage.get("decision_id"))
        start, busy, card = cell.start, request["busy"], cell.card
        taken = _TAKEN[request.get("taken")]
        self._calls[card.algorithm][position] = _pack_call(
            start,
            start + cell.words,
            call_class,
            busy,
            at,
            taken,
            split_row,
            cost,
            sojourn,
            previous,
        )
        state = busy if busy < cell.capacity else cell.capacity
        cell.journal.append(visits.entry(state * len(card.classes) + call_class))

    def decide(self) -> dict[int, Admission]:
        answers: dict[int, Admission] = {}
        words = np.frombuffer(self.buffer)
        splits = np.array(self._splits, np.float64).reshape(-1, limits.CLASSES)
        for algorithm, calls in self._calls.items():
            rows = np.ndarray((len(calls), CALL_COLUMNS), buffer=bytearray().join(calls.values()))
            decided = np.empty((len(calls), ANSWER_COLUMNS), np.int64)
            STEPS[algorithm](words, rows, splits, decided)
            for position, admit, reason, issued, status in zip(
                calls, *decided.T.tolist(), strict=True
            ):
                answers[position] = {
                    "admit": admit > 0,
                    "reason": REASONS[reason],
                    "decision_id": f"{issued:x}",
                    "feedback": STATUS_NAMES[status],
                    "degraded": False,
                }
        return answers


def _check(request: Request, card: Card) -> tuple[int, list[int] | None]:
    """The call's class and the split of `busy`, if the request suits this cell."""
    call_class = card.classes.get(name := request.get("call_type", "new"))
    if call_class is None:
        raise _no_class("call_type", name, card)
    if call_class != card.feedback_class and request.get("feedback") is not None:
        if card.feedback_class is None:
            raise Invalid("feedback: this cell's classes need every call reported instead")
        raise Invalid(f"feedback: it goes with new calls, not with {name!r}")
    if (by_class := request.get("busy_by_class")) is None:
        return call_class, None
    split = [0] * limits.CLASSES
    for name, units in by_class.items():
        if name not in card.classes:
            raise _no_class("busy_by_class", name, card)
        split[card.classes[name]] = units
    if sum(split) != request["busy"]:
        raise Invalid(f"busy_by_class: adds up to {sum(split)}, but busy is {request['busy']}")
    return call_class, split


def _no_class(field: str, name: str, card: Card) -> Refusal:
    return Invalid(f"{field}: no class {name!r}; this cell has {', '.join(card.classes)}")
