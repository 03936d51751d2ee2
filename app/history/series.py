"""Flat rows of what happened between two samples."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from app.history.entries import Row

# A class's extremes: the field that each is of, and which end. A sample may leave them out.
_EXTREMES = {
    "lowest_threshold": ("threshold", min),
    "highest_threshold": ("threshold", max),
    "highest_rate": ("rate", max),
}


class Interval(NamedTuple):
    generation: str
    began: float  # the start of its first sample's minute or hour
    at: float
    progress: int
    state: Row
    since: float | None  # this and the rest are of the sample before, if one is kept
    earlier_progress: int | None
    earlier: Row | None

    @property
    def cursor(self) -> str:
        return f"{self.at!r}_{self.generation}"

    @property
    def times(self) -> Row:
        follows = self.since is not None and self.began < self.since <= self.at
        return {"at": self.at, "since": self.since, "began": self.since if follows else self.began}


def merged(states: Iterable[Row]) -> Row:
    """The last of a cell's samples, with the extremes of all, and any class that has gone."""
    by_class = defaultdict(list)
    for state in states:
        for name, sample in state["classes"].items():
            by_class[name].append(sample)
    classes = {name: samples[-1] | _extremes(samples) for name, samples in by_class.items()}
    return state | {"classes": classes}


def _extremes(samples: list[Row]) -> Row:
    extremes = {}
    for name, (field, pick) in _EXTREMES.items():
        values = (each.get(name, each[field]) for each in samples)
        extremes[name] = pick((each for each in values if each is not None), default=None)
    return extremes


def _growth(now: Row, then: Row, counter: str) -> float | None:
    """A counter that a sample lacks hadn't started."""
    return None if now.get(counter) is None else now[counter] - (then.get(counter) or 0)


def cell_change(interval: Interval) -> tuple[Row, dict[str, Row]]:
    """What happened in the cell as a whole, and to each class."""
    state, earlier = interval.state, interval.earlier or {"classes": {}}
    whole = {
        "decisions": interval.progress - (interval.earlier_progress or 0),
        **{each: _growth(state, earlier, each) for each in ("cost", "saving", "lapsed")},
        **{each: state.get(each) for each in ("capacity", "threshold", "busy")},
    }
    classes = {}
    for name, now in state["classes"].items():
        then = earlier["classes"].get(name, {})
        if (now["offered"] or 0) < (then.get("offered") or 0):
            then = {}  # it was taken out and put back, and has started again from zero
        counts = {each: _growth(now, then, each) for each in ("offered", "blocked", "avoided")}
        # Calls that the controller doesn't ask about have only the cell's running estimate.
        if counts["offered"] is not None:
            counts["blocking"] = _share(counts["blocked"] or 0, counts["offered"])
        classes[name] = now | counts
    return whole, classes


def cell_rows(interval: Interval) -> list[Row]:
    whole, classes = cell_change(interval)
    flat = {
        f"{field}_{name}": value
        for name, row in classes.items()
        for field, value in (row | _extremes([row])).items()
    }
    return [interval.times | whole | flat]


def network_rows(interval: Interval) -> list[Row]:
    state, earlier = interval.state, interval.earlier or {"channels": []}
    rows = []
    for arm, channel in enumerate(state["channels"]):
        plays, acks = (
            state[count][arm] - (earlier[count][arm] if arm < len(earlier["channels"]) else 0)
            for count in ("plays", "acks")
        )
        counts = {"plays": plays, "acks": acks, "delivery": _share(acks, plays)}
        rows.append(interval.times | {"channel": channel} | counts)
    return rows


def network_totals(interval: Interval) -> list[Row]:
    state, earlier = interval.state, interval.earlier or {"plays": [], "acks": []}
    plays, acks = (sum(state[count]) - sum(earlier[count]) for count in ("plays", "acks"))
    costs = {each: _growth(state, earlier, each) for each in ("airtime_seconds", "commands")}
    counts = {"plays": plays, "acks": acks, "delivery": _share(acks, plays)}
    return [interval.times | counts | costs]


def _share(part: float, whole: float) -> float | None:
    return min(max(part / whole, 0), 1) if whole > 0 else None
