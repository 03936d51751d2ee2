"""One try at a batch: a round trip to read, a round trip to write, and the receipts."""

from collections.abc import Callable, Mapping, Sequence

import orjson
from xxhash import xxh3_64_digest

from app.contract.answers import Answer, Result
from app.contract.refusal import Invalid
from app.contract.requests import Request
from app.engine.records import keys
from app.store.protocol import ABSENT, STAMP, Addition, Entries, Store

# A receipt is the request's fingerprint, the generation of its record if it has one, the answer.
_FINGERPRINT = 8


class Attempt:
    """A result is None until it is known, and again if its record lost a race."""

    def __init__(self, store: Store, requests: Sequence[Request], record_keys: list[str]) -> None:
        self._store, self._requests, self.keys = store, requests, record_keys
        self._receipt_keys = [
            (name := request.get("request_id")) and keys.receipt(key, name)
            for key, request in zip(record_keys, requests, strict=True)
        ]
        self.results: list[Result | None] = [None] * len(requests)
        self.records: dict[str, bytes | None] = {}
        self.has_duplicates = False
        self._stored_receipts: dict[str, bytes | None] = {}
        self._first_with: dict[str, int] = {}
        self._duplicates: list[tuple[int, int]] = []

    async def read(self, others: Sequence[str] = ()) -> list[bytes | None]:
        """Fills `records`, and gives the values of `others`."""
        wanted = list(dict.fromkeys(self.keys))
        receipt_keys = list(filter(None, self._receipt_keys))
        self.has_duplicates = len(set(receipt_keys)) < len(receipt_keys)
        values = await self._store.read([*wanted, *others, *receipt_keys])
        self.records = dict(zip(wanted, values, strict=False))
        receipts_start = len(wanted) + len(others)
        if any(receipts := values[receipts_start:]):
            self._stored_receipts = dict(zip(receipt_keys, receipts, strict=True))
        return values[len(wanted) : receipts_start]

    def answer_repeats(self, generation: Callable[[str], bytes | None]) -> None:
        """`generation` is that of a record's key, or None if its receipts no longer count."""
        if not self._stored_receipts:
            return
        for position, receipt_key in enumerate(self._receipt_keys):
            receipt = self._stored_receipts.get(receipt_key) if receipt_key else None
            current = generation(self.keys[position]) if receipt else None
            if receipt and current is not None and receipt.startswith(current, _FINGERPRINT):
                answer = orjson.loads(receipt[_FINGERPRINT + len(current) :])
                self.results[position] = self._repeat(position, receipt[:_FINGERPRINT], answer)

    def is_duplicate(self, position: int) -> bool:
        """Whether an earlier valid request of this batch has its id, and will answer for it."""
        receipt_key = self._receipt_keys[position]
        first = self._first_with.setdefault(receipt_key, position) if receipt_key else position
        if first != position:
            self._duplicates.append((position, first))
        return first != position

    async def commit(
        self,
        records: Mapping[str, bytes],
        answers: Mapping[int, Answer],
        receipt_seconds: int,
        generations: Mapping[str, bytes] | None = None,
        additions: Sequence[Addition] = (),
        joins: Sequence[tuple[str, str]] = (),
        entries: Mapping[str, Entries] | None = None,
    ) -> set[str]:
        """Write `records`, and take the `answers` that they back. Gives the keys that lost."""
        if not records and not additions:
            return set()
        old, dumps = self.records, orjson.dumps
        writes: dict[str, tuple[str, bytes, bytes, list[str], list[bytes]]] = {
            key: (key, (old[key] or ABSENT)[:STAMP], record, [], [])
            for key, record in records.items()
        }
        record_keys, receipt_keys, requests = self.keys, self._receipt_keys, self._requests
        for position, answer in answers.items():
            if receipt_key := receipt_keys[position]:
                key, _, _, names, values = writes[record_keys[position]]
                names.append(receipt_key)
                generation = generations[key] if generations else b""
                values.append(_fingerprint(requests[position]) + generation + dumps(answer))
        lost = set(
            await self._store.commit(
                [*writes.values()],
                additions,
                joins,
                receipt_seconds=receipt_seconds,
                entries=entries,
            )
        )
        for position, answer in answers.items():
            if record_keys[position] not in lost:
                self.results[position] = answer
        for position, first in self._duplicates:
            if isinstance(first_answer := self.results[first], dict):
                fingerprint = _fingerprint(requests[first])
                self.results[position] = self._repeat(position, fingerprint, first_answer)
        return lost

    def _repeat(self, position: int, fingerprint: bytes, answer: Answer) -> Result:
        if _fingerprint(self._requests[position]) == fingerprint:
            return answer
        return Invalid("request_id: already used for a different request")


def _fingerprint(request: Request) -> bytes:
    return xxh3_64_digest(orjson.dumps(request, option=orjson.OPT_SORT_KEYS))
