import httpx
import pytest

from app.admission.exact import optimal_guard
from benchmarks.servers import wait_for
from guardband_client import Refused
from simulator_client.admission.cell import paper_cell
from simulator_client.admission.lockstep import Controller, Reporting
from simulator_client.admission.replay import send
from simulator_client.admission.traffic import Traffic
from simulator_client.channels.lockstep import START
from simulator_client.server import unique_name


@pytest.fixture(scope="module")
def trunk(client):
    cell, cell_id = paper_cell(), unique_name("test")
    client.put_cell(cell_id, **(config := cell.config("fitted", 1)))
    calls = Traffic().calls(cell, 10, seed=1)
    send(client, config, Controller(cell_id, cell, calls, Reporting.EVERY_CALL))
    return cell_id


def test_a_cell_plans_from_what_it_learned_and_is_left_as_it_was(client, trunk):
    before = client.get("cells", trunk)
    plan = client.get("cells", trunk, "planning", load_factor=2, max_blocking="new:.1,handoff:1e-2")
    assert plan["traffic"]["erlangs"] == pytest.approx({"new": 20, "handoff": 12}, rel=0.12)
    assert plan["max_blocking"] == {"new": 0.1, "handoff": 0.01}
    least = plan["least_capacity"]
    assert 35 <= least["policy"] <= 41 and least["policy"] < least["complete_sharing"]
    assert client.get("cells", trunk) == before


def test_the_busy_hour_is_found_in_history(client, name):
    cell = paper_cell()
    client.put_cell(name, **cell.config("fitted", 1))
    loads = [paper_cell(new=2, handoff=1), cell, paper_cell(new=2, handoff=1)]
    calls = [
        (3_600 * hour + at, kind, held)
        for hour, each in enumerate(loads)
        for at, kind, held in Traffic().calls(each, 1, seed=hour)
    ]
    controller = Controller(name, cell, calls, Reporting.EVERY_CALL)
    for request in iter(controller.request, None):
        controller.hear(client.admit_batch([request])[0])
    wait_for(
        lambda: sum(r["decisions"] for r in client.rows("cells", name, "history")) == len(calls)
    )
    traffic = client.get("cells", name, "planning", traffic="busy-hour")["traffic"]
    assert traffic["busy_hour"] == pytest.approx(START + 3_600, abs=300)
    assert traffic["rates"] == pytest.approx({"new": 5 / 60, "handoff": 3 / 60}, rel=0.15)


def test_the_rows_come_as_csv(client, trunk):
    query = {"min_capacity": 20, "max_capacity": 20, "format": "csv"}
    answer = httpx.get(f"{client.url}/cells/{trunk}/planning", params=query, trust_env=False)
    row = dict(zip(*(line.split(",") for line in answer.text.splitlines()), strict=True))
    assert float(row["blocking_new"]) == pytest.approx(
        optimal_guard(20, 10, 6, (1, 10))[1], rel=0.4
    )
    assert (row["capacity"], row["threshold_handoff"]) == ("20", "20")


@pytest.mark.parametrize(
    ("query", "status", "cause"),
    [
        ({"max_blocking": "video:0.1"}, 422, "no class 'video'"),
        ({"max_blocking": "2%"}, 422, "max_blocking: should be shares"),
        ({"max_blocking": "new:0"}, 422, "max_blocking: should be shares"),
        ({"min_capacity": 30, "max_capacity": 25}, 422, "more than max_capacity"),
        ({"load_factor": "nan"}, 422, "load_factor"),
        ({"traffic": "busy-hour", "end": 5}, 409, "history has no calls"),
    ],
)
def test_a_plan_that_cannot_be_made_is_refused_with_the_cause(client, trunk, query, status, cause):
    with pytest.raises(Refused, match=cause) as refusal:
        client.get("cells", trunk, "planning", **query)
    assert refusal.value.status == status


def test_a_new_cell_has_nothing_to_plan_from(client, name):
    client.put_cell(name, capacity=20)
    with pytest.raises(Refused, match="too few calls"):
        client.get("cells", name, "planning")


def test_a_taught_cell_has_the_policy_and_keeps_its_own_counts_and_calls(client, trunk, name):
    client.put_cell(name, capacity=20, classes={"handoff": {"weight": 10}, "new": {}})
    client.admit(name, call_id="held")
    taught = client.teach_cell(name, from_cell=trunk)
    assert taught["threshold"] == pytest.approx(18, abs=1)
    assert (taught["decisions"], taught["cost"], taught["saving"], taught["busy"]) == (1, 0, 0, 1)
    assert client.release(name, "held")
    erlangs = client.get("cells", name, "planning")["traffic"]["erlangs"]
    assert erlangs == pytest.approx({"new": 10, "handoff": 6}, rel=0.12)


def test_a_cell_learns_only_from_its_own_algorithm(client, trunk, name):
    client.put_cell(name, capacity=20, algorithm="imaq")
    with pytest.raises(Refused, match=r"409: from_cell: .* fitted"):
        client.teach_cell(name, from_cell=trunk)
    with pytest.raises(Refused, match="404: from_cell: no cell"):
        client.teach_cell(name, from_cell="nowhere")
