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
        "saving": whole.get("saving"),
        "sharing_cost": _with_sharing(whole, "cost", "saving"),
        "classes": [_class_row(name, sums) for name, sums in classes.items()],
    }


def _known(row: Row, *fields: str) -> Row:
    return {each: row[each] for each in fields if row[each] is not None}


def _class_row(name: str, sums: Counter[str]) -> Row:
    return {
        "call_type": name,
        "offered": sums.get("offered"),
        "blocked": sums.get("blocked"),
        "sharing_blocked": _with_sharing(sums, "blocked", "avoided"),
    }


def _with_sharing(sums: Counter[str], borne: str, spared: str) -> float | None:
    return max(sums[borne] + sums[spared], 0) if borne in sums and spared in sums else None
