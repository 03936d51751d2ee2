"""The kernels' input: many cells' states in one buffer, and the events of each algorithm."""

from array import array
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.admission.events import Decision, Event
from app.admission.registry import STEPS
from app.contract import limits
from app.kernel.state import packer, table

SPLIT_COLUMNS = limits.CLASSES + 1  # the last is for calls whose class has been removed

_pack = packer(Event)


class Batch:
    def __init__(self) -> None:
        self._states, self._starts, self._splits = bytearray(), array("q", [0]), array("q")
        self._events: defaultdict[str, tuple[list[int], bytearray]] = defaultdict(
            lambda: ([], bytearray())
        )

    def add_cell(self, state: bytes | bytearray) -> int:
        self._states += state
        self._starts.append(len(self._states))
        return len(self._starts) - 2

    def state(self, cell: int) -> bytearray:
        return self._states[self._starts[cell] : self._starts[cell + 1]]

    def add_split(self, units: Sequence[int]) -> int:
        """`units` has `SPLIT_COLUMNS` numbers."""
        self._splits.extend(units)
        return len(self._splits) // SPLIT_COLUMNS - 1

    def split(self, number: int) -> list[int]:
        return self._splits[number * SPLIT_COLUMNS : (number + 1) * SPLIT_COLUMNS].tolist()

    def add(self, algorithm: str, position: int, event: Event) -> None:
        positions, events = self._events[algorithm]
        positions.append(position)
        events += _pack(event)

    def run(self) -> Iterator[tuple[list[int], NDArray[Any]]]:
        """For each algorithm, the positions added since the last run, and a `Decision` for each."""
        while self._events:
            algorithm, (positions, events) = self._events.popitem()
            decisions = np.zeros(len(positions), Decision.dtype)
            STEPS[algorithm](
                np.frombuffer(self._states, np.uint8),
                np.frombuffer(self._starts, np.int64),
                np.frombuffer(self._splits, np.int64).reshape(-1, SPLIT_COLUMNS),
                table(Event, events),
                decisions,
            )
            yield positions, decisions
