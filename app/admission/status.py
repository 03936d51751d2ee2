"""What a cell shows of itself, as plain JSON values."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.admission.bounds import bounded_threshold, highest_threshold, no_room
from app.admission.config import CellConfig
from app.admission.learner import by_threshold
from app.admission.registry import LEARNERS
from app.admission.state import CellState, cell_state
from app.kernel.state import Bytes

_PER_CLASS = ("threshold", "blocking", "offered", "blocked", "rate")
_ALL = slice(None)


def _ratio(part: float, whole: float) -> float | None:
    return float(part) / float(whole) if whole > 1e-30 else None


def _thresholds(cell: CellState) -> list[int]:
    return [bounded_threshold(cell, index) for index in range(len(cell.classes))]


def summary(config: CellConfig, state: Bytes) -> dict[str, Any]:
    """One flat row. `threshold` is the lowest of any class but the protected one."""
    cell = cell_state(state)
    tally, thresholds = cell.tally, _thresholds(cell)
    unseen = LEARNERS[config.algorithm].unseen_share(cell)
    protected = tally.protected
    names = list(config.classes)
    lowest = min(set(range(len(names))) - {protected}, key=thresholds.__getitem__)
    row: dict[str, Any] = {
        "threshold": thresholds[lowest],
        "threshold_class": names[lowest],
        "decisions": int(tally.decisions),
        "cost": float(tally.cost),
        "updated_at": float(tally.seen_at) if tally.decisions else None,
    }
    for index, (name, counts) in enumerate(zip(config.classes, cell.classes, strict=True)):
        offered: int | None = int(counts.offered)
        blocked: int | None = int(counts.blocked)
        blocking = _ratio(counts.recent_blocked, counts.recent_offered)
        rate = _ratio(counts.latest_offered, tally.latest_seconds)
        if index == protected and not offered and tally.unexplained + tally.unseen_refusals:
            # Poisson arrivals of any class find the cell in the same states.
            blocking = _ratio(counts.recent_closed, tally.recent_calls)
            blocked = int(tally.unseen_refusals) if tally.feedbacks else None
            offered = rate = None
        if index == protected and unseen:
            arrivals = counts.latest_offered + unseen * tally.latest_calls
            rate = _ratio(arrivals, tally.latest_seconds)
        values = int(thresholds[index]), blocking, offered, blocked, rate
        for field, value in zip(_PER_CLASS, values, strict=True):
            row[f"{field}_{name}"] = value
    return row


def status(config: CellConfig, state: Bytes) -> dict[str, Any]:
    cell, row, names = cell_state(state), summary(config, state), list(config.classes)
    tally = cell.tally
    by_class = {field: {name: row[f"{field}_{name}"] for name in names} for field in _PER_CLASS}
    learned = LEARNERS[config.algorithm].status(cell, names)
    shadow = {
        "active": bool(tally.in_shadow),
        "calls": int(tally.shadowed),
        "differed": int(tally.differed),
        "differed_share": _ratio(tally.differed, tally.shadowed),
        "estimated_saving": learned.pop("estimated_saving", None),
    }
    return {
        "threshold": row["threshold"],
        "threshold_class": row["threshold_class"],
        "thresholds": by_class["threshold"],
        "decisions": row["decisions"],
        "cost": row["cost"],
        "updated_at": row["updated_at"],
        "rates": by_class["rate"],
        "blocking": by_class["blocking"],
        "offered": by_class["offered"],
        "blocked": by_class["blocked"],
        "unreported_handoffs": int(tally.unexplained / cell.classes[tally.protected].units),
        "shadow": shadow if tally.shadowed else None,
        "caps": {},
    } | learned


def q_table(
    config: CellConfig,
    state: Bytes,
    visits: NDArray[np.integer],
    rows: slice = _ALL,
    points: int | None = None,
) -> list[dict[str, Any]]:
    """These `rows`, of one for each class and `busy`. `visits` is by `busy`, then class.

    With `points`, about so many values of `busy` each stand for those up to the next.
    """
    cell, learner, names = cell_state(state), LEARNERS[config.algorithm], list(config.classes)
    q_values, greedy = learner.q_values(cell), learner.decide is not by_threshold
    thresholds = _thresholds(cell)
    full = [no_room(cell, index) for index in range(len(names))]
    # Below these, the learner follows its Q-values, which need not have a threshold.
    chosen = [
        highest_threshold(cell, index) if greedy and not each.always_admit else 0
        for index, each in enumerate(cell.classes)
    ]
    states: Sequence[int] = range(config.capacity + 1)
    if points is not None:
        edges = {max(each - below, 0) for each in thresholds + full for below in (0, 1)}
        states = sorted({*states[:: math.ceil(len(states) / points)], *edges, config.capacity})
        visits = np.add.reduceat(visits, states)
    table = []
    for row in range(len(names) * len(states))[rows]:
        index, place = divmod(row, len(states))
        busy = states[place]
        reject, admit = (math.nan, math.nan) if q_values is None else q_values[index, busy].tolist()
        known = busy < full[index] and not math.isnan(admit)
        table.append(
            {
                "call_type": names[index],
                "busy": busy,
                "q_admit": admit if known else None,
                "q_reject": None if math.isnan(reject) else reject,
                "admit": admit <= reject
                if known and busy < chosen[index]
                else busy < thresholds[index],
                "visits": int(visits[place, index]),
            }
        )
    return table
