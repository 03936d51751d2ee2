"""What a policy did with the calls of several runs, and what that cost."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from guardband_client import Json
from simulator_client.admission.cell import Cell
from simulator_client.admission.traffic import Calls
from simulator_client.arrays import Floats, Mask
from simulator_client.report import mean_and_margin


@dataclass(frozen=True)
class Outcome:
    cell: Cell
    runs: Sequence[Calls]
    refused: Sequence[Mask]  # by run and call
    thresholds: Sequence[Sequence[int]]  # by run and class, at the end

    def until(self, seconds: float) -> "Outcome":
        runs = [each.first(int(each.starts.searchsorted(seconds))) for each in self.runs]
        refused = [each[: len(calls)] for each, calls in zip(self.refused, runs, strict=True)]
        return Outcome(self.cell, runs, refused, self.thresholds)

    @cached_property
    def _counts(self) -> Floats:
        """Calls offered, then calls refused, by run and class."""
        classes, pairs = len(self.cell.classes), list(zip(self.runs, self.refused, strict=True))
        offered = [np.bincount(calls.classes, minlength=classes) for calls, _ in pairs]
        refused = [np.bincount(calls.classes[each], minlength=classes) for calls, each in pairs]
        return np.array([offered, refused], dtype=float)

    @property
    def blocking(self) -> Floats:
        """By run and class."""
        offered, refused = self._counts
        shares: Floats = refused / np.maximum(offered, 1)
        return shares

    @property
    def costs(self) -> Floats:
        """By run, the cost for each call offered: the paper's equation (1)."""
        offered, refused = self._counts
        weights = [each.weight for each in self.cell.classes]
        costs: Floats = refused @ weights / np.maximum(offered.sum(axis=1), 1)
        return costs

    def over(self, baseline: "Outcome") -> tuple[float, float]:
        """Its cost over a baseline's on the same calls, and half of the 95% interval."""
        if (usual := baseline.costs.mean()) == 0:
            return np.nan, np.nan
        ratio = self.costs.mean() / usual
        _, margin = mean_and_margin((self.costs - ratio * baseline.costs) / usual)
        return float(ratio), float(margin)

    def row(self, policy: str, baseline: "Outcome") -> Json:
        """For a table. Thresholds are the median run's, and `margin` is that of `ratio`."""
        ratio, margin = self.over(baseline)
        names = [f"{each.name}_blocking" for each in self.cell.classes]
        thresholds = np.sort(self.thresholds, axis=0)[len(self.runs) // 2]
        return {
            "policy": policy,
            "cost": float(self.costs.mean()),
            "ratio": None if np.isnan(ratio) else ratio,
            "margin": None if np.isnan(margin) else round(margin, 3),
            **dict(zip(names, self.blocking.mean(axis=0).tolist(), strict=True)),
            "thresholds": " ".join(map(str, thresholds)),
        }
