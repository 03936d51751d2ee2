"""What a cell shows of itself, as plain JSON values."""

import math
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.admission.bounds import bounded_threshold, highest_threshold, no_room
from app.admission.config import CellConfig
from app.admission.learner import by_threshold
from app.admission.registry import LEARNERS
from app.admission.state import CellState, ClassTally, Tally, cell_state
from app.admission.traffic.estimator import holding_seconds, present_rates
from app.kernel.state import Bytes, Record, table

_PER_CLASS = ("threshold", "blocking", "offered", "blocked", "avoided", "rate")
_ALL = slice(None)


def _ratio(part: float, whole: float) -> float | None:
    return float(part) / float(whole) if whole > 1e-30 else None


def _copied(state: Bytes) -> CellState:
    """With the tally in plain objects, whose fields are read far faster than numpy's."""
    cell = cell_state(state)

    def plain(kind: type[Record], stored: Any) -> list[Any]:
        names, rows = kind.dtype.names or (), table(kind, stored).tolist()
        return [SimpleNamespace(**dict(zip(names, row, strict=True))) for row in rows]

    [tally] = plain(Tally, state[: Tally.dtype.itemsize])
    return cell._replace(tally=tally, classes=plain(ClassTally, cell.classes))


def _thresholds(cell: CellState) -> list[int]:
    return [bounded_threshold(cell, index) for index in range(len(cell.classes))]


def _class_row(cell: CellState, index: int, rate: float | None) -> dict[str, Any]:
    tally, own = cell.tally, cell.classes[index]
    row = {
        "threshold": bounded_threshold(cell, index),
        "blocking": _ratio(own.recent_blocked, own.recent_offered),
        "offered": int(own.offered),
        "blocked": int(own.blocked),
        "avoided": float(own.avoided),
        "rate": rate,
    }
    if index == tally.protected and not own.offered and tally.unexplained + tally.unseen_refusals:
        # Poisson arrivals of any class find the cell in the same states.
        row["blocking"] = _ratio(own.recent_closed, tally.recent_calls)
        row["blocked"] = int(tally.unseen_refusals) if tally.feedbacks else None
        row["offered"], row["rate"] = None, rate or None
    return row


def summary(config: CellConfig, state: Bytes) -> dict[str, Any]:
    """One flat row. `threshold` is the lowest of any class but the protected one."""
    cell, names = _copied(state), list(config.classes)
    tally, thresholds = cell.tally, _thresholds(cell)
    lowest = min(set(range(len(names))) - {tally.protected}, key=thresholds.__getitem__)
    row: dict[str, Any] = {
        "threshold": thresholds[lowest],
        "threshold_class": names[lowest],
        "decisions": int(tally.decisions),
        "cost": float(tally.cost),
        "saving": float(tally.saving),
        "updated_at": float(tally.seen_at) if tally.decisions else None,
    }
    for index, (name, rate) in enumerate(zip(names, present_rates(cell), strict=True)):
        row |= {f"{field}_{name}": each for field, each in _class_row(cell, index, rate).items()}
    return row


def caps(config: CellConfig, state: Bytes) -> dict[str, dict[str, Any]]:
    """A cap is broken once refusals pass it by more than their standard deviation."""
    lowest_blocking = LEARNERS[config.algorithm].lowest_blocking
    found = {}
    for index, (name, each) in enumerate(config.classes.items()):
        if lowest_blocking and (cap := each.max_blocking or 1) < 1:
            cell = _copied(state)
            lowest = lowest_blocking(cell, index)
            blocking = _class_row(cell, index, None)["blocking"]
            calls = float(cell.classes[index].recent_offered or cell.tally.recent_calls)
            broken = ((blocking or 0) - cap) * calls > math.sqrt(cap * calls)
            found[name] = {
                "max_blocking": cap,
                "state": "impossible" if lowest > cap else "broken" if broken else "met",
                "feasible": lowest <= cap,
                "blocking": blocking,
                "lowest_blocking": lowest,
            }
    return found


def latest(config: CellConfig, state: Bytes) -> dict[str, dict[str, Any]]:
    """By class: blocking over hundreds of calls, and the thresholds of the last call's minute."""
    return {
        name: {
            "latest_blocking": _ratio(own.latest_blocked, own.latest_offered),
            "lowest_threshold": int(own.lowest_threshold),
            "highest_threshold": int(own.highest_threshold),
        }
        for name, own in zip(config.classes, _copied(state).classes, strict=True)
    }


def status(config: CellConfig, state: Bytes) -> dict[str, Any]:
    cell, row, names = cell_state(state), summary(config, state), list(config.classes)
    tally = cell.tally
    by_class = {field: {name: row[f"{field}_{name}"] for name in names} for field in _PER_CLASS}
    shadow = {
        "active": bool(tally.in_shadow),
        "calls": int(tally.shadowed),
        "differed": int(tally.differed),
        "differed_share": _ratio(tally.differed, tally.shadowed),
        "estimated_saving": float(min(max(tally.shadow_saving, 0), tally.cost)),
    }
    return {
        "threshold": row["threshold"],
        "threshold_class": row["threshold_class"],
        "thresholds": by_class["threshold"],
        "decisions": row["decisions"],
        "cost": row["cost"],
        "updated_at": row["updated_at"],
        "rates": by_class["rate"],
        "holding_seconds": dict(zip(names, holding_seconds(cell), strict=True)),
        "blocking": by_class["blocking"],
        "offered": by_class["offered"],
        "blocked": by_class["blocked"],
        "saving": row["saving"],
        "avoided": by_class["avoided"],
        "complete_sharing": {
            "cost": max(row["cost"] + row["saving"], 0.0),
            "blocked": {
                name: None if blocked is None else max(blocked + by_class["avoided"][name], 0.0)
                for name, blocked in by_class["blocked"].items()
            },
        },
        "unreported_handoffs": int(tally.unexplained / cell.classes[tally.protected].units),
        "shadow": shadow if tally.shadowed else None,
        "caps": caps(config, state),
    } | LEARNERS[config.algorithm].status(cell, names)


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
    found = []
    for row in range(len(names) * len(states))[rows]:
        index, place = divmod(row, len(states))
        busy = states[place]
        reject, admit = (math.nan, math.nan) if q_values is None else q_values[index, busy].tolist()
        known = busy < full[index] and not math.isnan(admit)
        found.append(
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
    return found
