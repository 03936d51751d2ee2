"""Cost and refusals over a period, beside the estimate for complete sharing."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from app.history.entries import Row
from app.history.series import Interval, cell_change


def saving(intervals: Iterable[Interval]) -> Row:
    whole: Counter[str] = Counter()
    classes: dict[str, Counter[str]] = defaultdict(Counter)
    for interval in intervals:
        change, by_class = cell_change(interval)
        whole.update(_known(change, "decisions", "cost", "saving"))
        for name, each in by_class.items():
            classes[name].update(_known(each, "offered", "blocked", "avoided"))
    return {
        "decisions": whole["decisions"],
        "cost": whole["cost"],
        "saving": whole["saving"],
        "sharing_cost": whole["cost"] + whole["saving"],
        "classes": [_class_row(name, sums) for name, sums in classes.items()],
    }


def _known(row: Row, *fields: str) -> Row:
    return {each: row[each] for each in fields if row[each] is not None}


def _class_row(name: str, sums: Counter[str]) -> Row:
    blocked = sums.get("blocked")
    return {
        "call_type": name,
        "offered": sums.get("offered"),
        "blocked": blocked,
        "sharing_blocked": None if blocked is None else max(blocked + sums["avoided"], 0),
    }
