"""Calls, drawn in advance so that every policy meets the same ones."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from simulator_client.admission.cell import CallClass, Cell
from simulator_client.arrays import Floats

SHIFT_HOURS = 4
# Factors on the rates of the first class, the second, and so on by turns. They take the paper's
# cell through (5, 1), (5, 7), (9, 1) and (3, 6) calls a minute.
_SHIFTS = np.array([[1, 1, 9 / 5, 3 / 5], [1 / 3, 7 / 3, 1 / 3, 2]])
_DAILY_SWING = 0.6
_DAILY_LAG_HOURS = 4  # from one class's peak to the next one's
_LOGNORMAL_SIGMA = 1.2  # a standard deviation of 1.8 means
_SURGE = 0.7
_SURGE_MINUTES = 5


class Load(StrEnum):
    STEADY = "steady"
    SHIFTING = "shifting"
    DAILY = "daily"


class Arrivals(StrEnum):
    POISSON = "poisson"
    BURSTY = "bursty"  # hyperexponential gaps, with four times the variance
    SURGING = "surging"  # the rate flips at random between 0.3 and 1.7 times its mean
    GROUPED = "grouped"  # two calls at once on average


class Holding(StrEnum):
    EXPONENTIAL = "exponential"
    LOGNORMAL = "lognormal"


@dataclass(frozen=True)
class Calls:
    """In order of start. Times are in seconds, and a class is a position among the cell's."""

    starts: Floats
    classes: NDArray[np.intp]
    durations: Floats

    @classmethod
    def in_order(cls, starts: Floats, classes: NDArray[np.intp], durations: Floats) -> "Calls":
        order = starts.argsort(kind="stable")
        return cls(starts[order], classes[order], durations[order])

    def __len__(self) -> int:
        return len(self.starts)

    def __iter__(self) -> Iterator[tuple[float, int, float]]:
        return zip(self.starts.data, self.classes.data, self.durations.data, strict=True)

    def first(self, count: int) -> "Calls":
        return Calls(self.starts[:count], self.classes[:count], self.durations[:count])


@dataclass(frozen=True)
class Traffic:
    load: Load = Load.STEADY
    arrivals: Arrivals = Arrivals.POISSON
    holding: Holding = Holding.EXPONENTIAL

    def calls(self, cell: Cell, hours: float, seed: int, run: int = 0) -> Calls:
        rng = np.random.default_rng([seed, run])
        starts = [self._starts(each, index, hours, rng) for index, each in enumerate(cell.classes)]
        classes = np.repeat(np.arange(len(starts)), [len(each) for each in starts])
        lengths = rng.exponential(size=len(classes))
        if self.holding == Holding.LOGNORMAL:
            lengths = rng.lognormal(-(_LOGNORMAL_SIGMA**2) / 2, _LOGNORMAL_SIGMA, len(classes))
        means = np.array([60.0 * each.holding for each in cell.classes])
        return Calls.in_order(np.concatenate(starts), classes, lengths * means[classes])

    def until_new_calls(self, cell: Cell, count: int, seed: int, run: int = 0) -> Calls:
        """All calls, up to this many of the first class."""
        hours = 1.2 * count / (60 * cell.classes[0].rate)
        while True:
            calls = self.calls(cell, hours, seed, run)
            if len(new := np.flatnonzero(calls.classes == 0)) >= count:
                return calls.first(new[count - 1] + 1)
            hours *= 2

    def _starts(
        self, call_class: CallClass, index: int, hours: float, rng: np.random.Generator
    ) -> Floats:
        """Arrivals at a rate of 1, on a clock that runs at the class's rate."""
        minutes = np.linspace(0, 60 * hours, int(600 * hours) + 2)
        rates = call_class.rate * self._factors(index, minutes[:-1], rng)
        expected = np.append(0, (rates * np.diff(minutes)).cumsum())
        arrivals = np.zeros(1)
        while arrivals[-1] < expected[-1]:
            gaps = self._gaps(int(expected[-1]) + 100, rng)
            arrivals = np.append(arrivals, arrivals[-1] + gaps.cumsum())
        starts: Floats = np.interp(arrivals[arrivals < expected[-1]][1:], expected, 60 * minutes)
        return starts

    def _factors(self, index: int, minutes: Floats, rng: np.random.Generator) -> Floats:
        factors, hours = np.ones(len(minutes)), minutes / 60
        if self.load == Load.SHIFTING:
            factors = _SHIFTS[index % 2, (hours // SHIFT_HOURS).astype(int) % _SHIFTS.shape[1]]
        if self.load == Load.DAILY:
            factors -= _DAILY_SWING * np.cos((hours - _DAILY_LAG_HOURS * index) * np.pi / 12)
        if self.arrivals == Arrivals.SURGING:
            flips = rng.poisson(np.diff(minutes, prepend=0) / _SURGE_MINUTES).cumsum()
            factors *= np.where((flips + rng.integers(2)) % 2, 1 + _SURGE, 1 - _SURGE)
        return factors

    def _gaps(self, count: int, rng: np.random.Generator) -> Floats:
        gaps = rng.exponential(size=count)
        if self.arrivals == Arrivals.BURSTY:
            short = (1 + np.sqrt(3 / 5)) / 2  # each phase takes half of the time
            gaps /= 2 * np.where(rng.random(count) < short, short, 1 - short)
        if self.arrivals == Arrivals.GROUPED:
            gaps *= 2 * rng.integers(2, size=count)
        return gaps
