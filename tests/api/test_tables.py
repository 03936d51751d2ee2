import csv
import io

import pytest

from guardband_client import Refused, path

AWKWARD_IDS = [
    "a:b",
    "}",
    "{a}",
    "a}b{",
    " a b ",
    "a%2Fb",
    "a?b#c&d",
    "ячейка",
    "😀",
    "...",
    "a\\b",
    "*",
]


@pytest.fixture
def client(either_client):
    return either_client


def test_awkward_ids_work_on_every_route_and_touch_no_other_record(client):
    for number, each in enumerate(AWKWARD_IDS, 1):
        client.put_cell(each, capacity=number, reset=True)
        client.admit(each, 0, request_id=f"{each}/}}")
        client.put_network(each, channels=[1], reset=True)
        client.feedback_batch(
            [
                {"network_id": each, "device_id": device, "channel": 1, "plays": n, "acks": 0}
                for n, device in enumerate(AWKWARD_IDS, number)
            ]
        )
    cells = {row["id"]: row for row in client.rows("cells", limit=1_000)}
    for number, each in enumerate(AWKWARD_IDS, 1):
        assert (cells[each]["capacity"], cells[each]["decisions"]) == (number, 1)
        assert len(client.get("cells", each, "q-table")) == 2 * (number + 1)
        listed = {
            row["id"]: row["plays"] for row in client.rows("networks", each, "devices", limit=5)
        }
        assert listed == {device: n for n, device in enumerate(AWKWARD_IDS, number)}
        assert (
            client.get("networks", each, "devices", each, "channels")[0]["plays"] == 2 * number - 1
        )
        client.delete("networks", each)
        client.delete("cells", each)


@pytest.mark.parametrize("bad", ["a/b", "a/q-table", ".", "..", "a\n", "a\nb", "a\0", "x" * 129])
def test_an_id_that_a_path_cannot_carry_is_refused_on_every_route(client, bad):
    client.put_cell("a", capacity=1)
    for ask in (
        lambda: client.put_cell(bad, capacity=1),
        lambda: client.get("cells", bad),
        lambda: client.admit(bad, 0),
        lambda: client.put_network(bad, channels=[1]),
        lambda: client.choose_channel("n", bad),
        lambda: client.get("networks", "n", "devices", bad),
    ):
        with pytest.raises(Refused, match=r"^422: .*(slash|at most 128)"):
            ask()


def test_pages_follow_each_other_in_a_stable_order(client, name):
    client.put_network(name, channels=[1, 2])
    ids = [f"{number:03}" for number in range(250)]
    client.choose_channel_batch([{"network_id": name, "device_id": each} for each in reversed(ids)])
    assert [row["id"] for row in client.get("networks", name, "devices")] == ids[:100]
    for limit in (125, 249, 1_000):
        assert [row["id"] for row in client.rows("networks", name, "devices", limit=limit)] == ids
    assert len(list(client.rows("networks", name, "device-channels"))) == 500
    assert (
        "link"
        not in client.http.get(path("networks", name, "devices"), params={"limit": 250}).headers
    )


def test_a_large_q_table_comes_whole_or_in_pages(client, name):
    client.put_cell(name, capacity=1_000)
    whole = client.get("cells", name, "q-table")
    assert len(whole) == 2_002
    assert list(client.rows("cells", name, "q-table", limit=1_500)) == whole


def test_csv_has_the_same_rows_and_no_formulas(client, name):
    channels = ["=1+1", 'a,"b"', -5]
    client.put_network(name, channels=channels)
    client.feedback(name, "@d", channel=-5, plays=3, acks=2)
    response = client.http.get(path("networks", name, "device-channels"), params={"format": "csv"})
    rows = list(csv.DictReader(io.StringIO(response.text)))
    assert response.headers["content-type"] == "text/csv; charset=utf-8"
    assert [(row["id"], row["channel"], row["plays"]) for row in rows] == [
        ("'@d", "'=1+1", "0"),
        ("'@d", 'a,"b"', "0"),
        ("'@d", "-5", "3"),
    ]
    as_json = client.get("networks", name, "device-channels")
    assert [list(row) for row in rows] == [list(row) for row in as_json]
    assert [float(row["estimate"]) for row in rows] == [row["estimate"] for row in as_json]


def test_a_thinned_q_table_keeps_its_ends_its_threshold_and_every_visit(client, name):
    client.put_cell(name, capacity=1_000, algorithm="guard", params={"threshold": 977})
    client.admit_batch([{"cell_id": name, "busy": busy} for busy in (3, 99, 500, 976, 1_000)])

    rows = client.get("cells", name, "q-table", points=10)

    new = {row["busy"]: (row["admit"], row["visits"]) for row in rows if row["call_type"] == "new"}
    assert len(new) < 16 and sum(visits for _, visits in new.values()) == 5
    assert [new[busy] for busy in (0, 976, 977, 1_000)] == [(1, 2), (1, 1), (0, 0), (0, 1)]


def test_a_list_is_searched_by_any_part_of_an_id_page_by_page(either_client, name):
    ids = [f"{name} Zürich {index:02}" for index in range(30)]
    for each in ids:
        either_client.put_cell(each, capacity=1)

    def found(search, **query):
        return [row["id"] for row in either_client.rows("cells", search=search, **query)]

    assert found(f"{name} zurich 1", limit=3) == ids[10:20]
    assert found(f" {ids[-1].upper()} ") == ids[-1:]
