import csv
import io
import random

import pytest

from benchmarks.servers import wait_for
from guardband_client import Refused
from tests.support.known_traffic import START, calls, history, make_cell, overview, play


def test_each_minute_of_simulated_time_gets_a_row_of_what_happened_in_it(historian, name):
    make_cell(historian, name)
    play(historian, name, range(6))

    rows = history(historian, "cells", name, 30)

    assert [row["at"] for row in rows] == [START + 60 * minute + 40 for minute in range(6)]
    assert [row["since"] for row in rows] == [None] + [row["at"] for row in rows[:-1]]
    expected = {"decisions": 5, "cost": 11, "threshold": 3, "threshold_handoff": 4}
    expected |= {"offered_new": 3, "blocked_new": 1, "blocking_new": 1 / 3, "blocking_handoff": 0.5}
    assert all(expected.items() <= row.items() for row in rows)


def test_ranges_steps_and_pages_cut_the_same_history(historian, name):
    make_cell(historian, name)
    play(historian, name, range(12))
    whole = history(historian, "cells", name, 60)

    def rows(**query):
        return list(historian.rows("cells", name, "history", **query))

    assert rows(limit=5) == whole
    assert rows(start=START + 120, end=START + 300) == whole[2:5]
    assert [row["decisions"] for row in rows(step=300, limit=1)] == [25, 25, 10]
    assert [row["cost"] for row in rows(points=4)] == [44, 44, 44]
    cut = rows(start=START + 120, end=START + 420, step=300)
    assert [(row["began"] - START, row["decisions"]) for row in cut] == [(120, 15), (300, 10)]
    assert rows(last=180) == whole[-3:]


def test_csv_has_the_same_rows(historian, name):
    make_cell(historian, name)
    play(historian, name, range(2))
    rows = history(historian, "cells", name, 10)

    text = historian.http.get(f"/cells/{name}/history?format=csv").text

    as_text = [{k: "" if v is None else str(v) for k, v in row.items()} for row in rows]
    assert list(csv.DictReader(io.StringIO(text))) == as_text


@pytest.mark.parametrize("wild", [0, 9e10])
def test_a_wild_time_takes_only_its_own_call_with_it(historian, name, wild):
    make_cell(historian, name)
    play(historian, name, range(3))
    historian.admit(name, 0, at=wild)
    play(historian, name, range(3, 6))

    rows = history(historian, "cells", name, 31, limit=2)

    assert [row["decisions"] for row in rows if row["at"] != wild] == [5] * 6


@pytest.mark.parametrize("stray", [0, START - 7_200, START + 10**7, 9e10])
def test_a_stray_time_moves_neither_the_last_period_nor_the_step(historian, name, stray):
    make_cell(historian, name)
    historian.put_network(name, channels=[1])
    play(historian, name, range(4))
    historian.admit(name, 0, at=stray)
    for at in [*range(START, START + 240, 60), stray or 1]:
        historian.feedback(name, "d", channel=1, ack=True, at=at)

    assert [row["decisions"] for row in history(historian, "cells", name, 21, last=3_600)] == [
        5
    ] * 4
    assert len(history(historian, "networks", name, 5, last=3_600)) == 4
    assert len(historian.get("cells", name, "history", points=10)) == 5
    assert historian.get("cells", name, "history", "status", at=START + 110)["decisions"] == 10


def test_the_last_period_follows_a_cell_that_goes_live_after_a_replay(historian, name):
    make_cell(historian, name)
    play(historian, name, range(4))
    historian.admit(name, 0)

    assert [row["decisions"] for row in history(historian, "cells", name, 21, last=3_600)] == [1]


def test_an_interval_has_the_range_of_its_thresholds_and_a_class_that_left_in_it(historian, name):
    make_cell(historian, name)
    for minute, threshold in enumerate([3, 0, 2]):
        historian.patch_cell(name, params={"threshold": threshold})
        play(historian, name, [minute])
    historian.admit(name, 0, at=START + 180)
    historian.patch_cell(name, classes={"handoff": None, "urgent": {"weight": 10}})
    historian.admit(name, 4, "urgent", at=START + 181)

    [row] = history(historian, "cells", name, 17, step=3_600)

    assert [row[f"{each}threshold_new"] for each in ("lowest_", "", "highest_")] == [0, 2, 3]
    assert row["lowest_threshold_urgent"] == 4
    assert (row["offered_handoff"], row["blocked_handoff"], row["offered_urgent"]) == (6, 3, 1)


def test_a_shut_out_within_a_minute_is_in_its_range(historian, name):
    make_cell(historian, name)
    for second, threshold in enumerate([3, 0, 3]):
        historian.patch_cell(name, params={"threshold": threshold})
        historian.admit(name, 0, at=START + second)

    [row] = history(historian, "cells", name, 3)

    assert (row["lowest_threshold_new"], row["threshold_new"]) == (0, 3)


def test_a_reset_keeps_the_past_and_a_delete_does_not(historian, name):
    make_cell(historian, name)
    play(historian, name, range(3))
    make_cell(historian, name, reset=True)
    play(historian, name, [2, 3])
    assert [row["cost"] for row in history(historian, "cells", name, 25, limit=1)] == [11] * 5

    play(historian, name, [4, 5])
    historian.delete("cells", name)
    wait_for(lambda: not overview(historian, "cells", name))
    make_cell(historian, name)
    play(historian, name, [9])
    assert len(history(historian, "cells", name, 5)) == 1


def test_a_new_configuration_leaves_earlier_rows_as_they_were(historian, name):
    make_cell(historian, name)
    play(historian, name, [0])
    historian.patch_cell(name, params={"threshold": 1})
    play(historian, name, [1])

    rows = history(historian, "cells", name, 10)

    assert [(row["threshold"], row["blocked_new"]) for row in rows] == [(3, 1), (1, 2)]


def test_the_q_table_of_a_past_time_is_the_one_that_was_live_then(historian, name):
    historian.put_cell(name, capacity=4, seed=1)
    draw, tables = random.Random(1), []
    for hour in range(3):
        requests = calls(name, range(60 * hour, 60 * hour + 50))
        historian.admit_batch([each | {"busy": draw.randrange(5)} for each in requests])
        tables.append((requests[-1]["at"], historian.get("cells", name, "q-table")))
    history(historian, "cells", name, 750)

    assert tables[0][1] != tables[1][1]
    for at, table in tables:
        past = historian.rows("cells", name, "history", "q-table", at=at + 100, limit=7)
        assert list(past) == [{"at": at} | row for row in table]
        assert historian.get("cells", name, "history", "status", at=at + 100)["updated_at"] == at
    with pytest.raises(Refused, match="so early"):
        historian.get("cells", name, "history", "q-table", at=START)


def test_delivery_is_given_per_channel_and_survives_a_new_channel_list(historian, name):
    historian.put_network(name, channels=[11, "b"])
    historian.feedback(name, "d", channel=11, plays=10, acks=9, at=START)
    historian.feedback(name, "e", channel="b", plays=4, acks=1, at=START + 1)
    historian.patch_network(name, channels=[12, 11])
    historian.feedback(name, "d", channel=11, plays=10, acks=2, at=START + 60)
    historian.feedback(name, "d", channel=12, ack=True, at=START + 61)

    rows = history(historian, "networks", name, 25, limit=1)

    assert [(row["at"] - START, row["channel"], row["plays"], row["delivery"]) for row in rows] == [
        (1, 11, 10, 0.9),
        (1, "b", 4, 0.25),
        (61, 11, 10, 0.2),
        (61, "b", 0, None),
        (61, 12, 1, 1),
    ]
    totals = historian.get("networks", name, "history", "totals")
    assert [(row["plays"], row["acks"]) for row in totals] == [(14, 10), (11, 3)]


@pytest.mark.parametrize(
    ("query", "field"),
    [
        ("start=1700000000000", "start"),
        ("start=nan", "start"),
        ("start=9&end=3", "start"),
        ("last=60&end=3", "last"),
        ("step=90", "step"),
        ("cursor=x", "cursor"),
        ("from=0", "from"),
    ],
)
def test_a_bad_query_is_refused_by_name(client, name, query, field):
    make_cell(client, name)

    response = client.http.get(f"/cells/{name}/history?{query}")

    assert response.status_code == 422
    assert response.json()["detail"].startswith(f"{field}:")


@pytest.mark.parametrize("kind", ["cells", "networks"])
def test_what_does_not_exist_has_no_history(client, name, kind):
    assert client.http.get(f"/{kind}/{name}/history").status_code == 404
