"""Cost and refusals over a period, beside the estimate for complete sharing."""

from collections.abc import Iterable

from app.history.entries import Row
from app.history.series import Interval, cell_change


def saving(intervals: Iterable[Interval]) -> Row:
    whole: Row = {"decisions": 0, "cost": 0}
    classes: dict[str, Row] = {}
    for interval in intervals:
        change, by_class = cell_change(interval)
        _add(whole, change, "decisions", "cost", "saving")
        for name, each in by_class.items():
            _add(classes.setdefault(name, {}), each, "offered", "blocked", "avoided")
    return {
        "decisions": whole["decisions"],
        "cost": whole["cost"],
        "saving": whole.get("saving"),
        "sharing_cost": _with_sharing(whole, "cost", "saving"),
        "classes": [_class_row(name, sums) for name, sums in classes.items()],
    }


def _add(sums: Row, change: Row, *fields: str) -> None:
    """A field that is never known stays out of the sums."""
    for field in fields:
        if change[field] is not None:
            sums[field] = sums.get(field, 0) + change[field]


def _class_row(name: str, sums: Row) -> Row:
    return {
        "call_type": name,
        "offered": sums.get("offered"),
        "blocked": sums.get("blocked"),
        "sharing_blocked": _with_sharing(sums, "blocked", "avoided"),
    }


def _with_sharing(sums: Row, borne: str, spared: str) -> float | None:
    return max(sums[borne] + sums[spared], 0) if borne in sums and spared in sums else None
