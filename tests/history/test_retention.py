from app.contract.durations import DAY
from app.history.entries import Entries
from app.history.queries import Queries
from app.history.retention import tidy
from app.history.writes import Writes

NOW = 1_800_000_000.0
SHUT = range(70, 77)  # the minutes at threshold 0


def store(engine, minutes, days_ago, name="a", each_minute=5):
    samples = [
        {
            "id": name,
            "minute": minute,
            "generation": "1",
            "at": 60.0 * minute,
            "progress": each_minute * (minute + 1),
            "noted_at": NOW - days_ago * DAY + index / 1_000,
            "rolled_up": False,
            "state": {"classes": {"new": {"threshold": 0 if minute in SHUT else 3, "rate": 1}}},
        }
        for index, minute in enumerate(minutes)
    ]
    Writes(engine).store(Entries("cells", {}, samples=samples))


def kept(engine, name="a", days=30):
    while tidy(engine, NOW, days):
        pass
    intervals = Queries(engine).intervals("cells", name, 0, 1e11, 1, "", 10_000)
    return [(each.at / 60, each.progress - (each.earlier_progress or 0)) for each in intervals]


def test_after_a_day_minutes_become_hours_with_the_same_totals(engine):
    store(engine, range(2_400), days_ago=2)
    store(engine, [2_400, 2_401], days_ago=0.5)

    hours = [(60 * hour + 59, 300) for hour in range(40)]
    assert kept(engine) == [*hours, (2_400, 5), (2_401, 5)]


def test_rows_go_by_when_they_were_written_and_not_by_their_own_time(engine):
    store(engine, [0, 1, 10**9], days_ago=0, name="fresh")
    store(engine, [*range(0, 150_000, 60), 10**9], days_ago=31, name="stale")

    assert len(kept(engine, "fresh")) == 3
    assert kept(engine, "stale") == []


def test_the_oldest_row_kept_still_has_one_to_count_from(engine):
    store(engine, range(3), days_ago=0.2)
    store(engine, [3], days_ago=0.05)

    assert kept(engine, days=0.1) == [(2, 15), (3, 5)]
    assert kept(engine, days=0.01) == []


def test_an_hour_keeps_its_extremes_even_if_rolled_up_in_two_goes(engine):
    store(engine, range(90), days_ago=2)
    store(engine, range(90, 180), days_ago=0.5)
    kept(engine)
    while tidy(engine, NOW + DAY, 30):
        pass

    hours = Queries(engine).intervals("cells", "a", 0, 1e11, 1)
    assert [each.began for each in hours] == [0, 3_600, 7_200]
    assert [each.state["classes"]["new"]["lowest_threshold"] for each in hours] == [3, 0, 3]


def test_a_worker_that_writes_late_does_not_set_a_minute_back(engine):
    store(engine, [0], days_ago=0.1, each_minute=9)
    store(engine, [0], days_ago=0, each_minute=4)

    assert kept(engine) == [(0, 9)]
