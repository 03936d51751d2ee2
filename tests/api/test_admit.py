import pytest

from guardband_client import Refused


@pytest.fixture
def client(either_client):
    return either_client


@pytest.fixture
def guard(client, name):
    client.put_cell(name, capacity=20, algorithm="guard", params={"threshold": 18})
    return name


def test_a_guard_keeps_its_last_units_for_handoffs(client, guard):
    asked = [(17, "new"), (18, "new"), (19, "handoff"), (20, "handoff"), (25, "handoff")]
    answers = [client.admit(guard, *call) for call in asked]
    assert [each.admit for each in answers] == [True, False, True, False, False]
    assert len({each.decision_id for each in answers}) == 5
    assert {(each.feedback, each.degraded) for each in answers} == {(None, False)}


def test_feedback_that_names_another_than_the_last_new_call_has_expired(client, name):
    client.put_cell(name, capacity=20)
    first = client.admit(name, 3)
    second = client.admit(name, 4, feedback=first.stage(cost=0, sojourn=9))
    assert second.feedback == "applied"
    assert client.admit(name, 4, feedback=first.stage(0, 9)).feedback == "expired"
    stage = {"cost": 0, "sojourn": 9, "decision_id": "-1"}
    assert client.admit(name, 4, feedback=stage).feedback == "expired"


def test_a_repeat_gets_the_first_answer_and_changes_nothing(client, guard):
    first = client.admit(guard, 3, request_id="r")
    client.admit_batch([{"cell_id": guard, "busy": 5}] * 1_500)
    client.patch_cell(guard, params={"threshold": 1})
    assert client.admit(guard, 3, request_id="r") == first
    with pytest.raises(Refused, match="422: request_id: already used"):
        client.admit(guard, 4, request_id="r")
    assert client.get("cells", guard)["decisions"] == 1_501


def test_a_request_id_belongs_to_one_cell_and_to_one_life_of_it(client, guard):
    client.admit(guard, 3, request_id="r")
    client.put_cell(f"{guard}-2", capacity=2)
    assert not client.admit(f"{guard}-2", 2, request_id="r").admit
    client.put_cell(guard, capacity=2, reset=True)
    assert not client.admit(guard, 3, request_id="r").admit


def test_a_batch_goes_on_past_bad_items_and_counts_duplicates_once(client, guard):
    call = {"cell_id": guard, "busy": 1, "request_id": "r"}
    batch = [call | {"call_type": "video"}, call, call, call | {"busy": 2}, call | {"busy": -1}]
    batch.append({"cell_id": "nobody", "busy": 1})
    results = client.admit_batch(batch, check=False)
    statuses = [each.get("error", {}).get("status") for each in results]
    assert statuses == [422, None, None, 422, 422, 404]
    assert results[1] == results[2]
    assert client.get("cells", guard)["decisions"] == 1


def test_one_batch_serves_cells_of_every_algorithm_in_order(client, name):
    algorithms = ["fitted", "imaq", "complete-sharing"]
    for algorithm in algorithms:
        client.put_cell(name + algorithm, capacity=5, algorithm=algorithm)
    calls = [{"cell_id": name + each, "busy": busy} for busy in (0, 5, 0) for each in algorithms]
    results = client.admit_batch(calls)
    assert not any(each["admit"] for each in results[3:6])
    numbers = [int(each["decision_id"], 16) for each in results]
    assert [late - early for early, late in zip(numbers, numbers[3:], strict=False)] == [1] * 6


def test_visits_are_exact_across_a_change_of_capacity_and_classes(client, guard):
    client.admit_batch([{"cell_id": guard, "busy": busy % 3} for busy in range(900)])
    client.admit(guard, 19, "handoff")
    classes = {"video": {"weight": 2}, "handoff": {"weight": 10}, "new": {"weight": 1}}
    client.put_cell(guard, capacity=30, algorithm="guard", params={"threshold": 9}, classes=classes)
    client.admit(guard, 99, "video")
    rows = client.get("cells", guard, "q-table")
    assert {(row["call_type"], row["busy"]): row["visits"] for row in rows if row["visits"]} == {
        **{("new", busy): 300 for busy in range(3)},
        ("handoff", 19): 1,
        ("video", 30): 1,
    }


def test_a_seed_gives_the_same_decisions(client, name):
    def decisions(cell_id, seed):
        client.put_cell(cell_id, capacity=9, algorithm="imaq", params={"epsilon": 0.5}, seed=seed)
        calls = [{"cell_id": cell_id, "busy": n % 9, "at": 10.0 * n} for n in range(200)]
        return [each["admit"] for each in client.admit_batch(calls)]

    assert decisions(f"{name}a", 1) == decisions(f"{name}b", 1) != decisions(f"{name}c", 2)


def test_another_algorithm_needs_a_reset(client, guard):
    client.admit(guard, 1)
    for change in (client.put_cell, client.patch_cell):
        with pytest.raises(Refused, match=r"409: algorithm: .*reset=true"):
            change(guard, capacity=20, algorithm="fitted")
    assert client.patch_cell(guard, capacity=25)["decisions"] == 1
    assert client.patch_cell(guard, algorithm="fitted", reset=True)["decisions"] == 0


def test_a_patch_changes_only_what_it_names(client, guard):
    status = client.patch_cell(guard, classes={"handoff": {"weight": 5}})
    assert [each["weight"] for each in status["classes"].values()] == [1, 5]
    assert (status["capacity"], status["threshold"]) == (20, 18)


def test_a_deleted_cell_is_gone_and_nothing_else_creates_one(client, guard):
    client.delete("cells", guard)
    for ask in (lambda: client.get("cells", guard), lambda: client.admit(guard, 1)):
        with pytest.raises(Refused, match="404: cell_id: no cell"):
            ask()
    assert client.http.patch(f"/cells/{guard}", json={"capacity": 3}).status_code == 404
    assert guard not in [row["id"] for row in client.rows("cells", limit=1_000)]
