"""Local times across a change of the clocks, which in autumn repeats an hour."""

from datetime import datetime, timedelta, tzinfo

import numpy as np

from simulator_client.arrays import Floats

# Between them, these change their clocks at the local hours of nearly every zone that does.
SAMPLE_ZONES = [
    *("Europe/London", "Europe/Berlin", "Europe/Athens", "America/New_York", "America/Santiago"),
    *("Australia/Sydney", "Pacific/Auckland", "Asia/Jerusalem", "Africa/Cairo"),
]

_STEP = 1_800  # clocks change on the hour or the half hour


def offsets(local: Floats, zone: tzinfo) -> tuple[Floats, Floats]:
    """From UTC, if each time is on its first pass and on its second. Mostly they are the same."""
    steps, places = np.unique(local // _STEP, return_inverse=True)
    times = [datetime(1970, 1, 1) + timedelta(seconds=_STEP * step) for step in steps.tolist()]
    first, second = (
        np.array([zone.utcoffset(each.replace(fold=fold)) for each in times], "m8[s]").astype(float)
        for fold in (0, 1)
    )
    return first[places], second[places]


def repeated_hours(local: Floats, first: Floats, second: Floats) -> list[np.ndarray]:
    """For each, the rows whose times are in it, from the file's oldest end."""
    rows = np.flatnonzero(first > second)[
        :: 1 if np.median(np.diff(local, append=np.inf)) >= 0 else -1
    ]
    days = local[rows] // 86_400
    return [rows[days == day] for day in np.unique(days)]


def turn(times: Floats) -> int | None:
    """Where the times of a repeated hour show the clocks going back.

    Switches write a call when it ends, so starts step back a little all the time.
    """
    steps = np.diff(times)
    if (steps < -1_800).any() or (len(steps) < 10 and (steps < 0).sum() == 1):
        return int(steps.argmin()) + 1
    return None
