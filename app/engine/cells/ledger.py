"""A cell's count, and those of its calls that one write reads or changes, kept in step."""

import secrets
import time

from app.engine.records import keys
from app.engine.records.call_record import CallCount, CountedCall, index_member
from app.store.protocol import Entries


class Ledger:
    """Calls go by their digests."""

    def __init__(self, cell_id: str, count: CallCount | None) -> None:
        self.cell_id, self.count = cell_id, count or CallCount()
        self.joins: list[tuple[str, str]] = []
        if not self.count.generation:
            self.count.generation = secrets.token_urlsafe(6)
            self.joins = [keys.counting_entry(self.count.generation, cell_id, int(time.time()))]
        self.calls: dict[str, CountedCall | None] = {}
        self._generation = self.count.generation.encode()
        self._changed: dict[str, CountedCall] = {}
        self._left: list[str] = []
        self._joined: dict[str, str] = {}

    def load(self, digest: str, stored: bytes | None) -> CountedCall | None:
        call = self.calls[digest] = CountedCall.unpack(stored, self._generation)
        return call

    def keep(self, digest: str, call: CountedCall) -> None:
        """Store a call whose units don't change."""
        self.calls[digest] = self._changed[digest] = call

    def hold(self, digest: str, call: CountedCall) -> None:
        count = self.count
        count.oldest = min(count.oldest, call.renewed_at) if count.held else call.renewed_at
        count.held += 1
        count.units[call.call_type] = count.units.get(call.call_type, 0) + call.units
        self._file(digest, call)

    def end(self, digest: str, call: CountedCall, state: int) -> None:
        units = self.count.units
        call.state = state
        self.keep(digest, call)
        if left := units.pop(call.call_type) - call.units:
            units[call.call_type] = left
        self.count.held -= 1
        self._unfile(digest, call)

    def refile(self, digest: str, call: CountedCall) -> None:
        self._unfile(digest, call)
        self._file(digest, call)

    def write_off(self, member: str) -> None:
        """A call whose key is lost. Its units are unknown, and go when the cell is next empty."""
        self._left.append(member)
        self.count.held -= 1

    def close(self) -> Entries:
        """What to write with the record, which must get `count` as this leaves it."""
        self.count.writes += 1
        if not self.count.held:
            self.count.units = {}
        lasting: dict[str, bytes] = {}
        expiring: dict[str, bytes] = {}
        for digest, call in self._changed.items():
            values = lasting if call.is_held else expiring
            values[keys.call(self.cell_id, digest)] = call.pack(self._generation)
        index = keys.held_calls(self.cell_id, self.count.generation)
        return Entries(lasting, expiring, index, self._left, list(self._joined.values()))

    def _file(self, digest: str, call: CountedCall) -> None:
        call.filed_at = call.renewed_at
        self._joined[digest] = index_member(call.filed_at, digest)
        self.keep(digest, call)

    def _unfile(self, digest: str, call: CountedCall) -> None:
        if self._joined.pop(digest, None) is None:
            self._left.append(index_member(call.filed_at, digest))
