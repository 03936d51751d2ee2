"""What a cell would do with given traffic, for planning."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from app.admission.bounds import bounded_threshold
from app.admission.cell import blank_state
from app.admission.config import CellConfig
from app.admission.learners.fitted.plan import SOLVE
from app.admission.learners.fitted.state import ClassPlan, plans_of
from app.admission.state import ClassTally, cell_state, traffic_state
from app.admission.traffic.estimator import Traffic
from app.admission.traffic.state import ClassEstimates
from app.kernel.state import table


class Policy(NamedTuple):
    """By class."""

    thresholds: tuple[int, ...]
    blocking: tuple[float, ...]


def policy_for(config: CellConfig, traffic: Traffic, thresholds: Sequence[int] = ()) -> Policy:
    """The blocking under these thresholds, or else under those that `fitted` would choose.

    >>> minutes = Traffic(rates=(5 / 60, 3 / 60), holding_seconds=(120, 120))
    >>> best = policy_for(CellConfig(capacity=20), minutes)
    >>> best.thresholds, [round(each, 4) for each in best.blocking]
    ((18, 20), [0.1508, 0.0101])
    """
    cell = cell_state(blank_state(config.model_copy(update={"algorithm": "fitted", "params": {}})))
    estimates, calls = (
        table(ClassEstimates, traffic_state(cell).classes),
        max(sum(traffic.rates), 1e-12),
    )
    estimates["share"] = np.divide(traffic.rates, calls)
    estimates["departure"] = np.clip(1 / np.multiply(traffic.holding_seconds, calls), 1e-12, 1e12)
    estimates["places"][:, 0] = 1e6  # long known to come singly
    if len(thresholds):
        table(ClassTally, cell.classes)["threshold"] = thresholds
    SOLVE(cell.whole, not len(thresholds), np.zeros((0, 0, 2)))
    bounded = tuple(bounded_threshold(cell, index) for index in range(len(cell.classes)))
    return Policy(bounded, tuple(table(ClassPlan, plans_of(cell))["blocking"].tolist()))
