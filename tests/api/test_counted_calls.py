import time

import pytest

from benchmarks.servers import wait_for
from guardband_client import Refused, path

CLASSES = {"new": {}, "video": {"units": 3, "weight": 5}}


@pytest.fixture
def client(either_client):
    return either_client


@pytest.fixture
def trunk(client, name):
    client.put_cell(
        name, capacity=5, algorithm="complete-sharing", classes=CLASSES, lease_seconds=1_000
    )
    return name


def held(client, cell_id, **query):
    return sorted(row["call_id"] for row in client.rows("cells", cell_id, "calls", **query))


def test_the_service_counts_calls_in_and_out(client, trunk):
    assert client.get("cells", trunk)["busy"] is None
    asked = [("a", "video"), ("b", "new"), ("c", "video"), ("d", "new"), ("e", "new")]
    answers = [client.admit(trunk, call_id=call_id, call_type=kind) for call_id, kind in asked]
    assert [(each.admit, each.busy, each.threshold) for each in answers] == [
        (True, 0, 3),
        (True, 3, 5),
        (False, 4, 3),
        (True, 4, 5),
        (False, 5, 5),
    ]
    assert [client.release(trunk, each) for each in "aacz"] == [True, False, False, False]
    status = client.get("cells", trunk)
    assert (status["busy"], status["busy_by_class"]) == (2, {"new": 2, "video": 0})
    assert status["calls"] == {"held": 2, "lapsed": 0, "freed": 0, "adopted": 0}
    assert held(client, trunk) == ["b", "d"]


def test_a_held_refused_or_released_call_gets_its_first_answer_again(client, trunk):
    requests = [{"cell_id": trunk, "call_id": each, "call_type": "video"} for each in "ab"]
    first = client.admit_batch(requests * 2)
    assert first[:2] == first[2:] == client.admit_batch(requests)
    client.release(trunk, "a")
    assert client.admit_batch(requests) == first[:2]
    status = client.get("cells", trunk)
    assert (status["busy"], status["decisions"]) == (0, 2)


def test_a_release_that_overtakes_its_admit_leaks_nothing(client, trunk):
    assert not client.release(trunk, "a")
    late = client.admit(trunk, call_id="a", taken="admit")
    assert (late.admit, late.reason, late.threshold) == (False, "released", 5)
    assert client.get("cells", trunk)["busy"] == 0


def test_in_shadow_mode_the_count_follows_what_was_done(client, trunk):
    assert client.admit(trunk, call_id="a", taken="reject").admit
    client.admit(trunk, call_id="b", call_type="video")
    assert not client.admit(trunk, call_id="c", call_type="video", taken="admit").admit
    # The refusal never reached the controller, which let the call through.
    client.admit(trunk, call_id="d")
    client.admit(trunk, call_id="d", taken="admit")
    assert held(client, trunk) == ["b", "c", "d"]
    assert client.get("cells", trunk)["busy"] == 7


def test_a_call_id_is_any_text(client, trunk):
    ids = ["a/b", "}{\x00\r\n", "=1+1", "é" * 1_024, ".."]
    assert all(client.admit(trunk, call_id=each).admit for each in ids)
    assert held(client, trunk, limit=2) == sorted(ids)
    assert "'=1+1" in client.http.get(path("cells", trunk, "calls"), params={"format": "csv"}).text
    assert all(client.release(trunk, each) for each in ids)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"busy": 1, "call_id": "a"}, "422: busy: not with call_id"),
        ({"busy_by_class": {"new": 0}, "call_id": "a"}, "422: busy_by_class: not with"),
        ({"feedback": {"cost": 0, "sojourn": 1}, "call_id": "a"}, "422: feedback: not with"),
        ({}, "422: busy: required"),
        ({"busy": 1, "controller": "x"}, "422: controller"),
        ({"call_id": "x" * 1_025}, "422: call_id"),
        ({"call_id": "a", "call_type": "fax"}, "422: call_type"),
    ],
)
def test_a_bad_request_counts_nothing(client, trunk, fields, cause):
    with pytest.raises(Refused, match=cause):
        client.admit(trunk, **fields)
    assert client.get("cells", trunk)["busy"] is None


def test_busy_is_refused_only_while_calls_are_held(client, trunk):
    requests = [{"busy": 1}, {"call_id": "a"}, {"busy": 1}, {"busy": 1, "at": time.time() + 2_000}]
    results = client.admit_batch([{"cell_id": trunk} | each for each in requests], check=False)
    statuses = [each.get("error", {}).get("status") for each in results]
    assert statuses == [None, None, 409, None]


def test_a_lease_runs_in_simulated_time_and_a_list_renews_it(client, trunk):
    for call_id in "ab":
        client.admit(trunk, call_id=call_id, at=100)
    client.reconcile(trunk, ["a"], as_of=50, at=600)
    rows = client.get("cells", trunk, "calls")
    assert {row["call_id"]: row["expires_at"] for row in rows} == {"a": 1_600, "b": 1_100}
    assert client.admit(trunk, call_id="c", at=1_099).busy == 2
    assert client.admit(trunk, call_id="d", at=1_100).busy == 2
    assert not client.release(trunk, "a", at=1_600)
    assert client.get("cells", trunk)["calls"]["lapsed"] == 2


def test_calls_lapse_on_a_cell_that_nobody_asks_about(client, trunk):
    client.patch_cell(trunk, lease_seconds=0.2)
    client.admit(trunk, call_id="a")
    wait_for(lambda: client.get("cells", cursor=trunk[:-1], limit=1)[0]["lapsed"])
    assert 'guardband_calls_total{change="lapsed"} 0.0' not in client.http.get("/metrics").text


def test_only_releases_teach_holding_times(client, name):
    client.put_cell(name, capacity=200, classes={"new": {}}, lease_seconds=300)
    for call in range(400):
        client.admit(name, call_id=str(call), at=10 * call)
        if call % 4 and call > 3:
            client.release(name, str(call - 3), at=10 * call)
    status = client.get("cells", name)
    assert status["calls"]["lapsed"] > 80
    assert status["holding_seconds"]["new"] == pytest.approx(30, rel=0.25)


def test_a_list_frees_only_its_controllers_older_calls(client, trunk):
    for call_id, controller, at in [("a", "x", 1), ("b", "x", 2), ("c", "y", 3), ("d", "x", 20)]:
        client.admit(trunk, call_id=call_id, controller=controller, at=at)
    assert client.reconcile(trunk, ["a"], controller="x", as_of=10, at=30) == {
        "renewed": 1,
        "adopted": 0,
        "freed": 1,
        "spared": 1,
        "busy": 3,
        "busy_elsewhere": 1,
        "thresholds": {"new": 5, "video": 3},
        "units": {"new": 1, "video": 3},
        "unknown_call_types": [],
    }
    assert held(client, trunk, controller="x") == ["a", "d"]


def test_a_list_may_come_in_parts_and_an_older_one_undoes_nothing(client, trunk):
    for call_id in "abc":
        client.admit(trunk, call_id=call_id, at=1)
    assert client.reconcile(trunk, ["a"], more=True, as_of=10, at=11)["freed"] == 0
    last = client.reconcile(trunk, ["b"], as_of=10, at=12)
    assert (last["freed"], last["spared"]) == (1, 0)
    client.reconcile(trunk, ["c"], as_of=9, at=13)
    assert held(client, trunk) == ["a", "b"]
    for live in (["a", "b"], ["b"]):
        client.reconcile(trunk, live, as_of=20, at=20)
    assert held(client, trunk) == ["b"]


def test_a_list_without_a_time_spares_the_last_seconds_calls(client, trunk):
    client.admit(trunk, call_id="old", at=100)
    client.admit(trunk, call_id="fresh", at=106)
    client.http.post(path("cells", trunk, "calls"), json={"calls": [], "at": 110})
    assert held(client, trunk) == ["fresh"]


def test_a_list_adopts_unknown_calls_but_not_those_that_ended_since(client, trunk):
    for call_id in ("released", "freed"):
        client.admit(trunk, call_id=call_id, at=1)
    client.release(trunk, "released", at=12)
    client.reconcile(trunk, [], as_of=13, at=14)
    unknown = [{"call_id": "v", "call_type": "video"}, {"call_id": "f", "call_type": "fax"}]
    late = client.reconcile(trunk, ["released", "freed", *unknown], as_of=10, at=15)
    assert (late["adopted"], late["busy"], late["unknown_call_types"]) == (2, 4, ["fax"])
    asked = client.admit(trunk, call_id="v", call_type="video", at=16)
    assert (asked.admit, asked.reason) == (True, "held")
    assert client.release(trunk, "f", at=17)
    assert client.get("cells", trunk)["busy_by_class"] == {"new": 0, "video": 3}


def test_a_lapsed_call_is_adopted_in_its_own_class(client, trunk):
    client.admit(trunk, call_id="a", call_type="video", at=1)
    assert client.reconcile(trunk, ["a"], at=2_000)["busy"] == 3


def test_a_call_keeps_its_units_when_its_class_changes(client, trunk):
    client.admit(trunk, call_id="a", call_type="video")
    client.admit(trunk, call_id="b")
    client.put_cell(
        trunk, capacity=6, algorithm="complete-sharing", classes={"hd": {}, "new": {"units": 2}}
    )
    assert client.admit(trunk, call_id="c").busy == 4
    assert client.get("cells", trunk)["busy_by_class"] == {"hd": 0, "new": 3, "video": 3}
    client.release_batch([{"cell_id": trunk, "call_id": each} for each in "ab"])
    assert client.admit(trunk, call_id="d").busy == 2


def test_a_reset_cell_knows_none_of_the_old_calls(client, trunk):
    client.admit(trunk, call_id="a", call_type="video")
    client.put_cell(trunk, capacity=1, reset=True)
    assert held(client, trunk) == []
    assert client.admit(trunk, call_id="a").admit
    assert client.get("cells", trunk)["busy"] == 1


def test_an_unknown_cell_has_no_calls(client, name):
    for ask in (
        lambda: client.release(name, "a"),
        lambda: client.reconcile(name, []),
        lambda: client.get("cells", name, "calls"),
    ):
        with pytest.raises(Refused, match="404"):
            ask()


def test_an_id_alone_that_is_adopted_by_a_cell_without_new_calls_is_reported(client, name):
    client.put_cell(name, capacity=5, classes={"voice": {}})
    client.admit(name, call_id="known", call_type="voice")
    assert client.reconcile(name, ["known"])["unknown_call_types"] == []
    assert client.reconcile(name, ["known", "other"])["unknown_call_types"] == ["new"]


@pytest.mark.parametrize("dated", [False, True])
def test_a_wild_time_lapses_no_call_of_a_live_cell_but_a_jump_of_days_does(client, trunk, dated):
    client.admit(trunk, call_id="a", at=time.time() if dated else None)
    assert client.admit(trunk, call_id="b", at=9e10).busy == 1
    assert client.get("cells", trunk)["busy"] == 2
    assert client.admit(trunk, call_id="c", at=time.time() + 7 * 86_400).busy == 0


def test_simulated_time_may_start_and_jump_anywhere(client, trunk):
    answers = [client.admit(trunk, call_id=str(at), at=at) for at in (5e9, 5e9 + 1, 9e10)]
    assert [each.busy for each in answers] == [0, 1, 0]
