"""One network's share of a batch, from stored bytes through its kernel and back."""

import struct
from collections.abc import Mapping, Sequence

import numpy as np
from xxhash import xxh3_64_intdigest

from app.channels import choice_terms, layout
from app.channels.requests import FEEDBACK_ONLY
from app.channels.step import ACKS, CREDITED, DEVICE, PLAYS, REQUEST_COLUMNS
from app.contract.answers import Answer, Choice
from app.contract.feedback import STATUS_NAMES
from app.contract.refusal import Conflict, Refusal
from app.contract.requests import Request
from app.engine.batching.attempt import Attempt
from app.engine.records import envelope
from app.engine.records.network_record import StoredNetwork, chunk, unpack_chunks
from app.kernel.jit import Floats
from app.store.protocol import ABSENT, STAMP, Addition, Write

_pack_request = struct.Struct(f"={REQUEST_COLUMNS}d").pack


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
        self._devices: dict[str, tuple[int, int]] = {}  # by key: its row and its tag
        self._device_bytes: list[bytes] = []
        self._rows: dict[int, bytes] = {}  # by position in the batch
        self._masks: list[dict[int, int | None]] = []
        self._mask_of: dict[int, int] = {}  # by position; -1 wants no choice, and 0 is left out
        self._board_rows = {slot: row for row, slot in enumerate(boards)}

    def gather(
        self, attempt: Attempt, requests: Sequence[Request], positions: Sequence[int], now: float
    ) -> None:
        plan, results, record_keys, devices = (
            self._plan,
            attempt.results,
            attempt.keys,
            self._devices,
        )
        for position in positions:
            if results[position] is not None:
                continue
            request, key = requests[position], record_keys[position]
            try:
                if FEEDBACK_ONLY in request:
                    report, arms, mask = choice_terms.report(plan, request), None, -1
                else:
                    report, mask = choice_terms.NO_REPORT, 0
                    if (feedback := request.get("feedback")) is not None:
                        report = choice_terms.report(plan, feedback)
                    arms = choice_terms.permitted(plan, request)
                row, tag = devices.get(key) or self._load(
                    key, request["device_id"], attempt.records[key], now
                )
            except Refusal as refusal:
                results[position] = refusal
                continue
            if attempt.has_twins and attempt.is_twin(position):
                continue
            if arms is not None:
                self._masks.append(arms)
                mask = len(self._masks)
            if mask:
                self._mask_of[position] = mask
            board = self._board_rows[request["slot"]] if self._board_rows and mask >= 0 else 0
            at = now if (given := request.get("at")) is None else given
            self._rows[position] = _pack_request(row, tag, at, mask, board, *report)

    def _load(self, key: str, device_id: str, record: bytes | None, now: float) -> tuple[int, int]:
        words = self.network.device_bytes(record, now)
        if record is None:
            if len(self.newcomers) >= self.network.room:
                raise Conflict("device_id: this network has reached its limit of devices")
            self.newcomers.append(device_id)
        self._device_bytes.append(words or self._plan.new_device(device_id).tobytes())
        found = self._devices[key] = (len(self._devices), device_tag(device_id))
        return found

    def __bool__(self) -> bool:
        return bool(self._rows)

    def decide(self, now: float) -> None:
        plan = self._plan
        self._buffer = bytearray().join(self._device_bytes)
        devices: Floats = np.ndarray((len(self._devices), plan.device_words), buffer=self._buffer)
        devices[:, layout.SEEN_AT] = now
        self._requests: Floats = np.ndarray(
            (len(self._rows), REQUEST_COLUMNS), buffer=bytearray().join(self._rows.values())
        )
        masks = plan.all_active
        if self._masks:
            masks = np.zeros((1 + len(self._masks), plan.arms), np.bool_)
            masks[0] = plan.all_active[0]
            cells = [
                row * plan.arms + arm for row, arms in enumerate(self._masks, 1) for arm in arms
            ]
            masks.ravel()[cells] = True
        self._boards = self._open_boards() if self._stored_boards else plan.no_board.copy()
        self._answers, self._news = plan.step(
            self.pools, devices, self._requests, masks, self._boards
        )
        self.network.last_pools = self.pools[:1]

    def _open_boards(self) -> Floats:
        boards = np.zeros((len(self._stored_boards), self._plan.board_words))
        for row, stored in enumerate(self._stored_boards.values()):
            for words in unpack_chunks(stored or b""):
                # If channels were added during the slot, only who holds which one carries over.
                whole = len(words) == self._plan.board_words
                kept = len(words) if whole else len(words) // (1 + self._plan.shape.board_per_arm)
                boards[row, :kept] = words[:kept]
        return boards

    def board_writes(self, key_of: Mapping[int, str]) -> list[Write]:
        return [
            (key_of[slot], (stored or ABSENT)[:STAMP], chunk(self._boards[row]), (), ())
            for row, (slot, stored) in enumerate(self._stored_boards.items())
        ]

    def records(self) -> dict[str, bytes]:
        size, header, words = 8 * self._plan.device_words, self.network.device_header, self._buffer
        starts = range(0, len(words), size)
        return {
            key: envelope.seal(header + words[start + 16 : start + size])
            for key, start in zip(self._devices, starts, strict=True)
        }

    def answers(self) -> dict[int, Answer]:
        channels, answers = self._plan.channels, dict[int, Answer]()
        for position, (arm, issued, status, _) in zip(
            self._rows, self._answers.tolist(), strict=True
        ):
            if (mask := self._mask_of.get(position, 0)) < 0:
                answers[position] = {"feedback": STATUS_NAMES[status]}
                continue
            choice: Choice = {
                "channel": channels[arm] if arm >= 0 else None,
                "decision_id": f"{issued:x}" if arm >= 0 else None,
                "feedback": STATUS_NAMES[status],
                "degraded": False,
            }
            if mask and (offset := self._masks[mask - 1].get(arm)) is not None:
                choice["offset"] = offset
            answers[position] = choice
        return answers

    def addition(self) -> Addition | None:
        if not np.count_nonzero(self._news[layout.POOL_SEEN_AT + 1 :]):
            return None
        return self.network.pool_addition(self._stored_pool, self.pools[0], self._news)

    def correction(self, lost: set[str]) -> Addition | None:
        """Takes out of the network's counts the feedback of devices that will run again."""
        lost_rows = [row for key, (row, _) in self._devices.items() if key in lost]
        arms = self._answers[:, CREDITED]
        undone = np.isin(self._requests[:, DEVICE], lost_rows) & (arms >= 0)
        if not undone.any():
            return None
        news = np.zeros(self._plan.pool_words)
        counts = layout.pool_view(news, self._plan.arms, self._plan.shape)
        np.subtract.at(counts.plays, arms[undone], self._requests[undone, PLAYS])
        np.subtract.at(counts.acks, arms[undone], self._requests[undone, ACKS])
        return self.network.pool_correction(news)
