import pytest

from app.admission.gate import Gate
from simulator_client.admission.cell import CallClass, Cell, paper_cell
from simulator_client.admission.fixed import best_in_hindsight
from simulator_client.admission.lockstep import Reporting
from simulator_client.admission.traffic import Arrivals
from tests.support.gates import calls_of, drive, gate_of, over_optimal, table_of

CELL = paper_cell()
WAYS = [Reporting.EVERY_CALL, Reporting.FEEDBACK, Reporting.NEW_ONLY]


def trained(cell=CELL, new_calls=4_000, reporting=Reporting.EVERY_CALL):
    gate = gate_of(cell)
    drive(gate, cell, calls_of(cell, new_calls), reporting)
    return gate


@pytest.mark.parametrize("reporting", WAYS)
def test_it_finds_the_rates_and_comes_near_the_optimal_guard(reporting):
    cell = paper_cell(35, new=7, handoff=9)
    gate = gate_of(cell)
    assert over_optimal(drive(gate, cell, calls_of(cell, 8_000), reporting)) < 1.06
    status = gate.status()
    assert status["rates"] == pytest.approx({"new": 7 / 60, "handoff": 9 / 60}, rel=0.25)
    assert status["holding_seconds"]["new"] == pytest.approx(120, rel=0.25)


def test_its_model_gives_the_exact_blocking_of_its_threshold():
    gate = trained(new_calls=15_000)
    status = gate.status()
    exact = CELL.guards[status["threshold"]]
    assert status["predicted_blocking"]["new"] == pytest.approx(exact.new_blocking, rel=0.25)


def test_its_table_prefers_admitting_exactly_below_the_thresholds():
    gate = trained()
    thresholds = gate.status()["thresholds"]
    for row in table_of(gate):
        assert row["admit"] == (row["busy"] < thresholds[row["call_type"]])
        assert row["admit"] == (row["q_admit"] is not None and row["q_admit"] <= row["q_reject"])


@pytest.mark.parametrize("reporting", WAYS[:2])
def test_it_follows_a_change_of_load_within_hundreds_of_calls(reporting):
    gate, rush = trained(paper_cell(handoff=1), reporting=reporting), paper_cell(handoff=8)
    assert gate.status()["threshold"] >= 18
    drive(gate, rush, calls_of(rush, 500, seed=2), reporting)
    assert gate.status()["threshold"] <= 14


@pytest.mark.parametrize(
    ("reporting", "tamper"),
    [
        (WAYS[0], lambda n, request: {"at": 1e9}),
        (WAYS[0], lambda n, request: {"at": 1e9 + n // 500 * 0.03}),
        (WAYS[2], lambda n, request: {"at": 1e9 + n % 7}),
        (WAYS[0], lambda n, request: {"at": request["at"] + n // 300 * 1e6}),
        (WAYS[0], lambda n, request: {"at": 9e10} if n == 900 else {}),
        (WAYS[1], lambda n, request: {"feedback": (0, 1e12)} if n == 900 else {}),
        (WAYS[1], lambda n, request: {"feedback": (1e12, 10)} if n == 900 else {}),
        (WAYS[0], lambda n, request: {"busy": 10**6} if n in (0, 1, 900) else {}),
    ],
    ids=["frozen", "batched", "jitter", "silences", "at", "sojourn", "cost", "busy"],
)
def test_a_bad_clock_or_a_wild_value_costs_nothing(reporting, tamper):
    calls, gate = calls_of(CELL, 5_000), gate_of(CELL)
    clean = drive(gate_of(CELL), CELL, calls, reporting)
    assert drive(gate, CELL, calls, reporting, tamper).over(clean)[0] < 1.08
    assert 16 <= gate.status()["threshold"] <= 19


@pytest.mark.parametrize("at", [0, 9e10])
def test_one_wild_time_leaves_the_rates_alone(at):
    gate, calls = gate_of(CELL), calls_of(CELL, 1_000)
    drive(gate, CELL, calls, tamper=lambda n, _: {"at": at} if n in (1, 1_200) else {})
    assert gate.status()["rates"]["new"] == pytest.approx(5 / 60, rel=0.2)


def test_it_reserves_more_against_calls_that_come_in_groups():
    calls = calls_of(CELL, 10_000, arrivals=Arrivals.GROUPED)
    assert over_optimal(drive(gate_of(CELL), CELL, calls)) < 0.95


def test_a_change_of_capacity_or_weight_moves_the_threshold_at_once():
    gate = trained()
    gate.change(capacity=12)
    assert abs(gate.status()["threshold"] - paper_cell(12).optimal_guard.threshold) <= 1
    gate.change(capacity=20, classes={"new": {}, "handoff": {}})
    assert gate.status()["threshold"] == 20
    gate.change(classes={"new": {}, "handoff": {"weight": 1_000}, "video": {"units": 3}})
    assert 11 <= gate.status()["thresholds"]["new"] <= 15


@pytest.mark.parametrize("reporting", WAYS)
def test_a_cap_is_met_though_the_weights_would_not_meet_it(reporting):
    cell = Cell(20, (CallClass("new", 5), CallClass("handoff", 4, max_blocking=0.01)))
    gate = gate_of(cell)
    outcome = drive(gate, cell, calls_of(cell, 12_000), reporting)
    assert 0.003 < outcome.blocking[0, 1] < 0.0115
    assert gate.status()["caps"]["handoff"]["state"] == "met"


def test_a_cap_that_the_load_makes_impossible_shows_as_such():
    cap = trained(paper_cell(handoff=9, max_blocking=0.01), 1_000).status()["caps"]["handoff"]
    assert (cap["state"], cap["feasible"]) == ("impossible", False)
    assert cap["lowest_blocking"] == pytest.approx(0.109, rel=0.5)


def test_caps_that_exclude_each_other_show_as_such():
    gate = trained()
    gate.change(classes={name: {"max_blocking": 0.01} for name in ("new", "handoff")})
    caps = gate.status()["caps"].values()
    assert "impossible" in [cap["state"] for cap in caps]
    assert all(cap["feasible"] == (cap["lowest_blocking"] <= 0.01) for cap in caps)


def test_a_cap_that_could_be_met_but_is_not_shows_as_broken():
    cell = paper_cell(max_blocking=0.01)
    gate = gate_of(cell)
    drive(gate, cell, calls_of(cell, 1_000), tamper=lambda _, call: {"taken": call["busy"] < 20})
    assert gate.status()["caps"]["handoff"]["state"] == "broken"


@pytest.mark.parametrize("reporting", [Reporting.EVERY_CALL, Reporting.BY_CLASS])
@pytest.mark.parametrize("weights", [(1, 4), (2, 1)])
def test_it_tells_long_calls_from_short_ones_of_the_same_size(weights, reporting):
    cell = Cell(
        30, (CallClass("short", 30, weights[0], 0.5), CallClass("long", 1.5, weights[1], 10))
    )
    gate, calls = gate_of(cell), calls_of(cell, 20_000)
    assert drive(gate, cell, calls, reporting).over(best_in_hindsight(cell, [calls]))[0] < 1.12
    assert gate.status()["holding_seconds"] == pytest.approx({"short": 30, "long": 600}, rel=0.3)


@pytest.mark.parametrize("seed", range(1, 7))
def test_a_cold_start_does_not_pin_the_long_calls_on_another_class(seed):
    classes = [("a", 15, 8, 1.6), ("b", 6, 3, 0.8), ("long", 5, 2, 12), ("d", 3, 1, 0.6)]
    cell = Cell(82, tuple(CallClass(*each) for each in classes))
    gate = gate_of(cell)
    drive(gate, cell, calls_of(cell, 5_000, seed))
    seconds = gate.status()["holding_seconds"]
    assert max(seconds, key=seconds.get) == "long"


@pytest.mark.parametrize("reporting", WAYS[1:])
def test_it_does_not_underrate_handoffs_that_far_outnumber_the_reported_calls(reporting):
    cell = Cell(30, (CallClass("new", 2, holding=8), CallClass("handoff", 16, 8, holding=0.75)))
    gate, rates = gate_of(cell), []
    for seed in range(12):
        drive(gate, cell, calls_of(cell, 500, seed), reporting)
        rates.append(gate.status()["rates"]["handoff"])
    assert sum(rates) / len(rates) == pytest.approx(16 / 60, rel=0.3)


def test_the_rates_shown_are_those_of_a_surge_in_progress():
    gate, surge = trained(), paper_cell(handoff=15)
    drive(gate, surge, calls_of(surge, 30))
    assert gate.status()["rates"]["handoff"] == pytest.approx(15 / 60, rel=0.35)


@pytest.mark.parametrize("reporting", [Reporting.EVERY_CALL, Reporting.BY_CLASS])
def test_it_learns_the_holding_time_of_each_class(reporting):
    voice, video = CallClass("voice", 8), CallClass("video", 1, weight=6, holding=5, units=4)
    cell = Cell(40, (voice, CallClass("handoff", 3, weight=10, holding=1), video))
    gate, calls = gate_of(cell), calls_of(cell, 10_000)
    assert drive(gate, cell, calls, reporting).over(best_in_hindsight(cell, [calls]))[0] < 1.1
    seconds = gate.status()["holding_seconds"]
    assert seconds["video"] > 1.4 * seconds["voice"]


def test_shadow_mode_learns_the_same_threshold():
    gate, calls = gate_of(CELL), calls_of(CELL, 10_000)
    drive(gate, CELL, calls, tamper=lambda _, request: {"taken": request["busy"] < 20})
    status = gate.status()
    assert status["threshold"] in (17, 18)
    assert 0.05 < status["shadow"]["differed_share"] < 0.25


@pytest.mark.parametrize("capacity", [1, 20, 10_000])
def test_with_no_traffic_or_no_handoffs_nothing_is_reserved(capacity):
    assert Gate(capacity=capacity).status()["threshold"] == capacity
    overloaded = paper_cell(capacity, new=5 * capacity, handoff=0)
    assert trained(overloaded, 2 * capacity + 500).status()["threshold"] == capacity


@pytest.mark.parametrize("capacity", [1, 20, 10_000])
def test_under_tenfold_overload_it_keeps_the_cell_for_handoffs(capacity):
    cell = paper_cell(capacity, 2.5 * capacity, 2.5 * capacity)
    calls = calls_of(cell, 3 * capacity + 500)
    refused, later = drive(gate_of(cell), cell, calls).refused[0], slice(len(calls) // 2, None)
    assert refused[later][calls.classes[later] == 0].mean() > 0.97


def test_its_record_is_small_whatever_the_capacity():
    assert Gate(capacity=100_000).state.nbytes == Gate(capacity=1).state.nbytes < 2_000
