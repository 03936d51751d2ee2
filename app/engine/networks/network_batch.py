"""One network's share of a batch, from stored bytes through its kernel and back."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from xxhash import xxh3_64_intdigest

from app.channels import choice_terms
from app.channels.choice_terms import Offsets
from app.channels.request_row import NO_CHOICE
from app.contract.answers import Answer, Choice
from app.contract.feedback import STATUS_NAMES
from app.contract.refusal import Conflict, Refusal
from app.contract.requests import Request
from app.engine.batching.attempt import Attempt
from app.engine.networks import weak_links
from app.engine.records import envelope
from app.engine.records.network_record import StoredNetwork, board_record, read_board
from app.store.protocol import ABSENT, STAMP, Addition, Write


def device_tag(device_id: str) -> int:
    return (xxh3_64_intdigest(device_id.encode()) >> 12) + 1


class NetworkBatch:
    def __init__(
        self, network: StoredNetwork, stored_pool: bytes | None, boards: Mapping[int, bytes | None]
    ) -> None:
        self.network, self._plan = network, network.plan
        self._stored_pool, self._stored_boards = stored_pool, boards
        self.pools = network.pools(stored_pool)
        self.newcomers: list[str] = []
        self._devices: dict[str, int] = {}  # rows, by key
        self._device_bytes: list[bytes | bytearray] = []
        self._rows: dict[int, bytes] = {}  # by position in the batch
        self._masks: list[Offsets] = []
        self._mask_of: dict[int, int] = {}  # by position, unless any arm will do
        self._board_rows: dict[int, int | Refusal] = {}
        self._seats = self._plan.new_boards(len(boards)) if boards else None
        for row, (slot, record) in enumerate(boards.items()):
            self._board_rows[slot] = row
            try:
                if record is not None and self._seats is not None:
                    read_board(record, self._seats.reshape(len(boards), -1)[row])
            except Refusal as refusal:
                self._board_rows[slot] = refusal

    def gather(
        self, attempt: Attempt, requests: Sequence[Request], positions: Sequence[int], now: float
    ) -> None:
        plan, results, devices = self._plan, attempt.results, self._devices
        self._requests = requests
        self._keys = record_keys = attempt.keys
        for position in positions:
            if results[position] is not None:
                continue
            request, key = requests[position], record_keys[position]
            try:
                row, arms = choice_terms.read(plan, request)
                if self._board_rows and row.mask != NO_CHOICE:
                    if isinstance(board := self._board_rows[request["slot"]], Refusal):
                        raise board
                    row.board, row.tag = board, device_tag(request["device_id"])
                if key not in devices:
                    self._load(key, request["device_id"], attempt.records[key], now)
            except Refusal as refusal:
                results[position] = refusal
                continue
            if attempt.has_duplicates and attempt.is_duplicate(position):
                continue
            if arms is not None:
                self._masks.append(arms)
                row.mask = len(self._masks)
            if row.mask:
                self._mask_of[position] = row.mask
            row.device = devices[key]
            row.at = now if (given := request.get("at")) is None else given
            self._rows[position] = plan.pack_request(row)

    def _load(self, key: str, device_id: str, record: bytes | None, now: float) -> None:
        state = self.network.device_bytes(record, now)
        if record is None:
            if len(self.newcomers) >= self.network.room:
                raise Conflict("device_id: this network has reached its limit of devices")
            self.newcomers.append(device_id)
        self._device_bytes.append(state or self.network.new_device(device_id))
        self._devices[key] = len(self._devices)

    def __bool__(self) -> bool:
        return bool(self._rows)

    def decide(self, now: float) -> None:
        self._run(self._rows.values(), now)

    def leave_out(self, lost: Collection[str], now: float) -> None:
        """Work the pool out again, as if the devices whose writes lost had never asked."""
        kept = [row for position, row in self._rows.items() if self._keys[position] not in lost]
        if len(kept) < len(self._rows):
            self.pools = self.network.pools(self._stored_pool)
            self._run(kept, now)

    def _run(self, rows: Iterable[bytes], now: float) -> None:
        self._buffer = bytearray().join(self._device_bytes)
        self._boards = None if self._seats is None else self._seats.copy()
        masks = choice_terms.masks(self._plan, self._masks) if self._masks else None
        self._answers, self._delta = self._plan.step(
            self.pools, self._buffer, bytearray().join(rows), masks, self._boards, now
        )
        self.network.last_pools = self.pools[:1]

    def board_writes(self, key_of: Mapping[int, str]) -> list[Write]:
        if self._boards is None:
            return []
        boards, stored = self._boards.reshape(len(self._board_rows), -1), self._stored_boards
        return [
            (key_of[slot], (stored[slot] or ABSENT)[:STAMP], board_record(boards[row]), (), ())
            for slot, row in self._board_rows.items()
            if isinstance(row, int)
        ]

    def records(self) -> dict[str, bytes]:
        size, states = self._plan.device_size, bytes(self._buffer)
        return {
            key: envelope.seal(states[row * size + STAMP : (row + 1) * size])
            for key, row in self._devices.items()
        }

    def answers(self) -> dict[int, Answer]:
        channels, answers = self._plan.channels, dict[int, Answer]()
        settings = self._plan.settings
        columns = (self._answers[name].tolist() for name in ("arm", "decision", "feedback"))
        for position, arm, decision, status in zip(self._rows, *columns, strict=True):
            if (mask := self._mask_of.get(position, 0)) == NO_CHOICE:
                answers[position] = {"feedback": STATUS_NAMES[status]}
                continue
            choice: Choice = {
                "channel": channels[arm] if arm >= 0 else None,
                "decision_id": f"{decision:x}" if arm >= 0 else None,
                "feedback": STATUS_NAMES[status],
                "degraded": False,
            }
            if mask and (offset := self._masks[mask - 1].get(arm)) is not None:
                choice["offset"] = offset
            if settings:
                choice["setting"] = settings[arm]
            answers[position] = choice
        return answers

    def regraded(self) -> dict[str, tuple[str, bool]]:
        """The entries of weak links that change: each one's device key, and whether it joins."""
        changes: dict[str, tuple[str, bool]] = {}
        if self._plan.region:
            columns = (self._answers[name].tolist() for name in ("left", "joined"))
            for position, left, joined in zip(self._rows, *columns, strict=True):
                if left or joined:
                    device_id, key = self._requests[position]["device_id"], self._keys[position]
                    for grade, joins in ((left, False), (joined, True)):
                        if grade:
                            changes[weak_links.entry(grade, device_id)] = key, joins
        return changes

    def addition(self) -> Addition | None:
        if not self._delta[1:].any():  # the first word is only the time
            return None
        return self.network.pool_addition(self._stored_pool, self.pools[0], self._delta)
