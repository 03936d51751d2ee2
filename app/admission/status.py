"""What a cell shows of itself, as plain JSON values."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.admission.config import CellConfig
from app.admission.layout import (
    BLOCKED,
    DECISIONS,
    DIFFERED,
    FEEDBACKS,
    LATEST_CALLS,
    LATEST_OFFERED,
    LATEST_SECONDS,
    OFFERED,
    PROTECTED,
    RECENT_BLOCKED,
    RECENT_CALLS,
    RECENT_CLOSED,
    RECENT_OFFERED,
    SEEN_AT,
    SHADOWED,
    TOTAL_COST,
    UNEXPLAINED,
    UNITS,
    UNSEEN_REFUSALS,
    cell_view,
    no_room,
)
from app.admission.learner import by_threshold
from app.admission.registry import LEARNERS
from app.kernel.jit import Floats

_PER_CLASS = ("threshold", "blocking", "offered", "blocked", "rate")
_ALL = slice(None)


def _ratio(part: float, whole: float) -> float | None:
    return part / whole if whole > 1e-30 else None


def summary(config: CellConfig, words: Floats) -> dict[str, Any]:
    """One flat row. `threshold` is the lowest of any class but the protected one."""
    cell = cell_view(words)
    tally, thresholds = cell.tally.tolist(), cell.thresholds.tolist()
    unseen = LEARNERS[config.algorithm].unseen_share(cell)
    protected = tally[PROTECTED]
    row: dict[str, Any] = {
        "threshold": int(min(each for index, each in enumerate(thresholds) if index != protected)),
        "decisions": int(tally[DECISIONS]),
        "cost": tally[TOTAL_COST],
        "updated_at": tally[SEEN_AT] if tally[DECISIONS] else None,
    }
    for index, (name, counts) in enumerate(zip(config.classes, cell.classes.tolist(), strict=True)):
        offered: int | None = int(counts[OFFERED])
        blocked: int | None = int(counts[BLOCKED])
        blocking = _ratio(counts[RECENT_BLOCKED], counts[RECENT_OFFERED])
        rate = _ratio(counts[LATEST_OFFERED], tally[LATEST_SECONDS])
        if index == protected and not offered and tally[UNEXPLAINED] + tally[UNSEEN_REFUSALS]:
            # Poisson arrivals of any class find the cell in the same states.
            blocking = _ratio(counts[RECENT_CLOSED], tally[RECENT_CALLS])
            blocked = int(tally[UNSEEN_REFUSALS]) if tally[FEEDBACKS] else None
            offered = rate = None
        if index == protected and unseen:
            arrivals = counts[LATEST_OFFERED] + unseen * tally[LATEST_CALLS]
            rate = _ratio(arrivals, tally[LATEST_SECONDS])
        values = int(thresholds[index]), blocking, offered, blocked, rate
        for field, value in zip(_PER_CLASS, values, strict=True):
            row[f"{field}_{name}"] = value
    return row


def status(config: CellConfig, words: Floats) -> dict[str, Any]:
    cell, row, names = cell_view(words), summary(config, words), list(config.classes)
    tally = cell.tally
    by_class = {field: {name: row[f"{field}_{name}"] for name in names} for field in _PER_CLASS}
    learned = LEARNERS[config.algorithm].status(cell, names)
    shadow = {
        "calls": int(tally[SHADOWED]),
        "differed": int(tally[DIFFERED]),
        "differed_share": _ratio(float(tally[DIFFERED]), float(tally[SHADOWED])),
        "estimated_saving": learned.pop("estimated_saving", None),
    }
    return {
        "threshold": row["threshold"],
        "thresholds": by_class["threshold"],
        "decisions": row["decisions"],
        "cost": row["cost"],
        "updated_at": row["updated_at"],
        "rates": by_class["rate"],
        "blocking": by_class["blocking"],
        "offered": by_class["offered"],
        "blocked": by_class["blocked"],
        "unreported_handoffs": int(tally[UNEXPLAINED] / cell.classes[int(tally[PROTECTED]), UNITS]),
        "shadow": shadow if tally[SHADOWED] else None,
        "caps": {},
    } | learned


def q_table(
    config: CellConfig, words: Floats, visits: NDArray[np.integer], rows: slice = _ALL
) -> list[dict[str, Any]]:
    """These `rows`, of one for each class and `busy`. `visits` is by `busy`, then class."""
    cell, learner, names = cell_view(words), LEARNERS[config.algorithm], list(config.classes)
    q_values, greedy = learner.q_values(cell), learner.decide is not by_threshold
    states, thresholds = config.capacity + 1, cell.thresholds.tolist()
    full = [no_room(cell, index) for index in range(len(names))]
    table = []
    for row in range(len(names) * states)[rows]:
        index, busy = divmod(row, states)
        reject, admit = (math.nan, math.nan) if q_values is None else q_values[index, busy].tolist()
        known = busy < full[index] and not math.isnan(admit)
        table.append(
            {
                "call_type": names[index],
                "busy": busy,
                "q_admit": admit if known else None,
                "q_reject": None if math.isnan(reject) else reject,
                "admit": admit <= reject if known and greedy else busy < thresholds[index],
                "visits": int(visits[busy, index]),
            }
        )
    return table
