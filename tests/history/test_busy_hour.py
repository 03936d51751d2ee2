from itertools import accumulate

import pytest

from app.contract.durations import DAY
from app.history.busy_hour import busy_hour
from app.history.queries import Queries
from app.history.retention import tidy
from tests.support.history_samples import store_cell, totals

ALIKE = {"voice": 1, "video": 1}


def store(engine, voice, video):
    """Calls in each minute; a minute with none has no sample."""
    sums = zip(accumulate(voice), accumulate(video), strict=True)
    states = {
        minute: {"voice": totals(one), "video": totals(other)}
        for minute, (one, other) in enumerate(sums)
        if voice[minute] + video[minute]
    }
    store_cell(engine, "c", states)


def found(engine, unit_seconds=ALIKE, start=0):
    began, rates = busy_hour(Queries(engine), "c", unit_seconds, start, 1e11)
    return round(began / 60), {name: round(60 * rate, 1) for name, rate in rates.items()}


def test_it_is_the_hour_of_most_erlangs_wherever_it_starts(engine):
    store(engine, [6] * 85 + [30] * 60 + [6] * 155, [1] * 200 + [5] * 60 + [1] * 40)

    assert found(engine) == (85, {"voice": 30, "video": 1})
    assert found(engine, {"voice": 1, "video": 10}) == (200, {"voice": 6, "video": 5})
    assert found(engine, start=60 * 150)[0] == 200


def test_a_silence_before_it_takes_nothing_from_it_even_once_rolled_up(engine):
    store(engine, [6] * 60 + [0] * 600 + [30] * 60, [0] * 720)
    before = found(engine)
    while tidy(engine, 2 * DAY, 30):
        pass

    for began, rates in (before, found(engine)):
        assert (began, rates["voice"]) == (660, pytest.approx(30, rel=0.02))


def test_calls_that_came_in_batches_are_spread_over_the_time_between(engine):
    store(engine, ([0] * 179 + [900]) * 4, [0] * 720)

    assert found(engine)[1]["voice"] == 5


def test_a_short_history_is_taken_whole_and_unreported_calls_by_their_estimate(engine):
    assert busy_hour(Queries(engine), "c", ALIKE, 0, 1e11) is None
    states = {m: {"voice": totals(6 * m), "video": totals(None, rate=0.5)} for m in range(10)}
    store_cell(engine, "c", states)

    assert found(engine)[1] == {"voice": 6, "video": 30}
