import pytest

from app.history.queries import Queries
from app.history.saving import saving
from tests.support.history_samples import store_cell, totals

# By cell and generation: the minutes that had traffic.
TRAFFIC = {
    ("steady", "1"): range(100),
    ("young", "1"): range(40, 100),
    ("stopped", "1"): range(10),
    ("reset twice", "1"): range(30),
    ("reset twice", "2"): range(30, 50),
    ("reset twice", "3"): range(50, 100),
}


@pytest.mark.parametrize("span", [range(100), range(20, 60), range(30, 45), range(200, 300)])
def test_the_sum_over_all_cells_is_that_of_each_minute_in_the_span(engine, span):
    for (name, generation), minutes in TRAFFIC.items():
        states = {m: {"new": totals(10 * n, 2 * n, n / 2)} for n, m in enumerate(minutes, 1)}
        store_cell(engine, name, states, generation)
    queries, bounds = Queries(engine), (60 * span.start, 60 * span.stop)
    minutes = sum(len(set(each) & set(span)) for each in TRAFFIC.values())

    summed = saving(queries.intervals_of_all_cells(*bounds))

    new = {"offered": 10 * minutes, "blocked": 2 * minutes, "sharing_blocked": 2.5 * minutes}
    assert summed == {
        "decisions": 10 * minutes,
        "cost": 2 * minutes,
        "saving": minutes / 2 or None,
        "sharing_cost": 2.5 * minutes or None,
        "classes": [{"call_type": "new"} | new] if minutes else [],
    }
    names = {name for name, _ in TRAFFIC}
    each = [one for name in names for one in queries.intervals("cells", name, *bounds, 1_440)]
    assert saving(each) == summed
