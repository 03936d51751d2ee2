"""A simulated cell: its classes of calls, and the units that they hold."""

import heapq
from dataclasses import dataclass
from typing import NamedTuple

from app.admission.exact import Guard, guards, optimal_guard
from guardband_client import Json


class CallClass(NamedTuple):
    name: str
    rate: float = 1  # calls a minute
    weight: float = 1
    holding: float = 2  # mean, in minutes
    units: int = 1
    max_blocking: float | None = None


@dataclass(frozen=True)
class Cell:
    capacity: int
    classes: tuple[CallClass, ...]

    def config(self, algorithm: str, seed: int) -> Json:
        """What the service is told, which is nothing about the traffic."""
        classes = {
            each.name: {
                "weight": each.weight,
                "units": each.units,
                "max_blocking": each.max_blocking if algorithm == "fitted" else None,
            }
            for each in self.classes
        }
        return {"capacity": self.capacity, "algorithm": algorithm, "classes": classes, "seed": seed}

    @property
    def complete_sharing(self) -> tuple[int, ...]:
        """Its thresholds: a call is admitted while `busy` is lower."""
        return tuple(self.capacity - each.units + 1 for each in self.classes)


@dataclass(frozen=True)
class GuardedCell(Cell):
    """New calls and handoffs of one unit and one holding time, for which formulas are exact."""

    @property
    def guards(self) -> list[Guard]:
        return guards(*self._terms)

    @property
    def optimal_guard(self) -> Guard:
        return optimal_guard(*self._terms)

    @property
    def optimal_thresholds(self) -> tuple[int, int]:
        return self.optimal_guard.threshold, self.capacity

    @property
    def _terms(self) -> tuple[int, float, float, tuple[float, float]]:
        new, handoff = self.classes
        loads = new.rate * new.holding, handoff.rate * handoff.holding
        return self.capacity, *loads, (new.weight, handoff.weight)


def paper_cell(
    capacity: int = 20, new: float = 5, handoff: float = 3, max_blocking: float | None = None
) -> GuardedCell:
    """The cell of El-Alfy, Yao and Heffes, or one like it."""
    handoffs = CallClass("handoff", handoff, weight=10, max_blocking=max_blocking)
    return GuardedCell(capacity, (CallClass("new", new), handoffs))


class Occupancy:
    def __init__(self, cell: Cell) -> None:
        self.busy = 0
        self.by_class = [0] * len(cell.classes)
        self._units = [each.units for each in cell.classes]
        self._ends: list[tuple[float, int]] = []

    def release_until(self, time: float) -> None:
        ends = self._ends
        while ends and ends[0][0] <= time:
            _, call_class = heapq.heappop(ends)
            self.busy -= self._units[call_class]
            self.by_class[call_class] -= self._units[call_class]

    def hold(self, call_class: int, until: float) -> None:
        heapq.heappush(self._ends, (until, call_class))
        self.busy += self._units[call_class]
        self.by_class[call_class] += self._units[call_class]
