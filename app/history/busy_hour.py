"""The sixty minutes in which a cell was offered the most traffic."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from app.contract.durations import HOUR, MINUTE
from app.history.entries import Row
from app.history.series import Interval, cell_change

if TYPE_CHECKING:
    from app.history.queries import Queries


def busy_hour(
    queries: "Queries", cell_id: str, unit_seconds: Mapping[str, float], start: float, end: float
) -> tuple[float, dict[str, float]] | None:
    """When it began, and each class's calls a second. `unit_seconds` is what one call takes.

    A history that is shorter than an hour is taken whole.
    """
    spans, calls = [], []
    for interval in queries.intervals("cells", cell_id, start, end, 1):
        if (began := _began(interval)) < interval.at:
            _, classes = cell_change(interval)
            spans.append((began, interval.at))
            calls.append([_calls(classes.get(each), interval) for each in unit_seconds])
    if not spans:
        return None
    # Each interval's calls are spread evenly over it, and none overlaps the one before.
    times = np.maximum.accumulate(np.ravel(spans))
    so_far = np.repeat(np.cumsum([[0] * len(unit_seconds), *calls], axis=0), 2, axis=0)[1:-1]
    length = min(HOUR, times[-1] - times[0])
    starts = np.clip(np.concatenate([times, times - length]), times[0], times[-1] - length)
    rates = np.array(
        [
            (np.interp(starts + length, times, each) - np.interp(starts, times, each)) / length
            for each in so_far.T
        ]
    )
    busiest = (np.array(list(unit_seconds.values())) @ rates).argmax()
    return float(starts[busiest]), dict(zip(unit_seconds, rates[:, busiest].tolist(), strict=True))


def _began(interval: Interval) -> float:
    if interval.since is None:
        return interval.at  # its calls may be of any time before
    rolled_up = interval.at - interval.began >= MINUTE
    after_silence = interval.began - interval.since > MINUTE
    return interval.began if rolled_up and after_silence else interval.since


def _calls(change: Row | None, interval: Interval) -> float:
    if change is None:
        return 0
    if change["offered"] is not None:
        return float(change["offered"])
    # The controller doesn't ask about them, and a silence doesn't move the estimate.
    return float(change["rate"] or 0) * min(interval.at - _began(interval), HOUR)
