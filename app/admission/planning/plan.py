"""A cell's blocking over a range of capacities, and the least capacity that meets its caps."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
from typing_extensions import TypedDict

from app.admission.cell import new_cell
from app.admission.config import CellConfig
from app.admission.planning.policy import Policy, policy_for
from app.admission.planning.sharing import sharing_blocking
from app.admission.state import cell_state
from app.admission.traffic.estimator import Traffic
from app.contract import limits
from app.contract.refusal import Invalid

ROWS = 21


class PlanRow(TypedDict):
    """`cost` is for each call offered. `sharing_` figures are under complete sharing."""

    capacity: int
    thresholds: dict[str, int]
    blocking: dict[str, float]
    cost: float
    meets_caps: bool | None
    sharing_blocking: dict[str, float]
    sharing_cost: float


class LeastCapacity(TypedDict):
    """Null without caps, and where no capacity within the limit meets them."""

    policy: int | None
    complete_sharing: int | None


class PlannedTraffic(TypedDict):
    """`rates` are arrivals a second. They and `erlangs` include the factor."""

    busy_hour: float | None
    load_factor: float
    rates: dict[str, float]
    holding_seconds: dict[str, float]
    erlangs: dict[str, float]


class Plan(TypedDict):
    traffic: PlannedTraffic
    max_blocking: dict[str, float]
    least_capacity: LeastCapacity
    rows: list[PlanRow]


class Planner:
    """`caps` take the place of those classes' own `max_blocking`."""

    def __init__(
        self,
        config: CellConfig,
        traffic: Traffic,
        load_factor: float = 1,
        caps: Mapping[str, float] | None = None,
    ) -> None:
        classes = dict(config.classes)
        for name, cap in (caps or {}).items():
            if name not in classes:
                raise Invalid(
                    f"max_blocking: no class {name!r}; this cell has {', '.join(classes)}"
                )
            classes[name] = classes[name].model_copy(update={"max_blocking": cap})
        self._config, self._load_factor = (
            config.model_copy(update={"classes": classes}),
            load_factor,
        )
        self._rates = load_factor * np.array(traffic.rates)
        self._traffic = Traffic(tuple(self._rates.tolist()), traffic.holding_seconds)
        self._erlangs = self._rates * traffic.holding_seconds
        self._units = np.array([each.units for each in classes.values()])
        self._caps = np.array([each.max_blocking or 1 for each in classes.values()])
        reserved = sum(each.reserved_units for each in classes.values())
        self._smallest = max(int(self._units.max()), reserved)
        self._policy = cache(self._solve)

    def plan(
        self, lowest: int | None = None, highest: int | None = None, busy_hour: float | None = None
    ) -> Plan:
        """A range that is left open takes in the present capacity and the least ones."""
        # So far above the load, less than one call in 10^12 is refused.
        spread = math.sqrt(self._erlangs @ self._units**2)
        ample = self._erlangs @ self._units + 8 * spread + 20 * self._units.max()
        most = int(min(max(ample, self._smallest), limits.CAPACITY))
        least = self._least_capacity(most)
        capacities = self._capacities(lowest, highest, [least["policy"], least["complete_sharing"]])
        sharing = sharing_blocking(self._erlangs, self._units, capacities[-1])
        return {
            "traffic": {
                "busy_hour": busy_hour,
                "load_factor": self._load_factor,
                "rates": self._by_class(self._traffic.rates),
                "holding_seconds": self._by_class(self._traffic.holding_seconds),
                "erlangs": self._by_class(self._erlangs.tolist()),
            },
            "max_blocking": {n: c for n, c in self._by_class(self._caps.tolist()).items() if c < 1},
            "least_capacity": least,
            "rows": [self._row(each, sharing[each].tolist()) for each in capacities],
        }

    def _solve(self, capacity: int) -> Policy:
        """What `fitted` would do. A guard keeps as many units in reserve as it does now."""
        config = self._config.model_copy(update={"capacity": capacity})
        if config.algorithm != "guard":
            return policy_for(config, self._traffic)
        threshold = max(config.params["threshold"] + capacity - self._config.capacity, 0)
        guard = config.model_copy(update={"params": {"threshold": threshold}})
        thresholds = [each.threshold for each in cell_state(new_cell(guard)).classes]
        return policy_for(guard, self._traffic, thresholds)

    def _meets_caps(self, capacity: int) -> bool:
        return bool((self._policy(capacity).blocking <= self._caps).all())

    def _least_capacity(self, most: int) -> LeastCapacity:
        if (self._caps == 1).all():
            return {"policy": None, "complete_sharing": None}
        blocking = sharing_blocking(self._erlangs, self._units, most)[self._smallest :]
        met = np.flatnonzero((blocking <= self._caps).all(axis=1))
        sharing = int(met[0]) + self._smallest if len(met) else None
        policy = _least(self._meets_caps, self._smallest, sharing or most)
        return {"policy": policy, "complete_sharing": sharing}

    def _capacities(
        self, lowest: int | None, highest: int | None, least: Sequence[int | None]
    ) -> list[int]:
        marks = [self._config.capacity, *filter(None, least)]
        margin = max(self._config.capacity // 10, 3 * int(self._units.max()))
        if highest is None:
            highest = min(max(*marks, lowest or 0) + margin, limits.CAPACITY)
        if highest < self._smallest:
            raise Invalid(f"max_capacity: the classes need at least {self._smallest} units")
        lowest = max(lowest or min(*marks, highest) - margin, self._smallest)
        if lowest > highest:
            raise Invalid("min_capacity: more than max_capacity")
        spaced = np.linspace(lowest, highest, ROWS).round().astype(int).tolist()
        return sorted({*spaced, *(each for each in marks if lowest <= each <= highest)})

    def _row(self, capacity: int, sharing: Sequence[float]) -> PlanRow:
        policy = self._policy(capacity)
        weights = [each.weight for each in self._config.classes.values()]
        costs = self._rates * weights / max(self._rates.sum(), 1e-300)
        return {
            "capacity": capacity,
            "thresholds": self._by_class(policy.thresholds),
            "blocking": self._by_class(policy.blocking),
            "cost": float(costs @ policy.blocking),
            "meets_caps": self._meets_caps(capacity) if (self._caps < 1).any() else None,
            "sharing_blocking": self._by_class(sharing),
            "sharing_cost": float(costs @ sharing),
        }

    def _by_class(self, values: Sequence[Any]) -> dict[str, Any]:
        return dict(zip(self._config.classes, values, strict=True))


def _least(suffices: Callable[[int], bool], smallest: int, guess: int) -> int | None:
    """By bisection, below the first capacity from `guess` on that is found to suffice."""
    low, high, step = smallest - 1, guess, 1
    while not suffices(high):
        if high == limits.CAPACITY:
            return None
        low, high, step = high, min(high + step, limits.CAPACITY), 2 * step
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if suffices(middle) else (middle, high)
    return high


def flat_rows(plan: Plan) -> list[dict[str, Any]]:
    """For CSV: a figure by class becomes a column for each, as in `blocking_new`."""
    rows = []
    for row in plan["rows"]:
        flat: dict[str, Any] = {}
        for field, value in row.items():
            if isinstance(value, dict):
                flat |= {f"{field.removesuffix('s')}_{name}": each for name, each in value.items()}
            else:
                flat[field] = value
        rows.append(flat)
    return rows
