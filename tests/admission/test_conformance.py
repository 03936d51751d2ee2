"""What every cell learner must do."""

import copy
import json
import random

import numpy as np
import pytest

from app.admission.batch import SPLIT_COLUMNS, Batch
from app.admission.events import ADJUSTED, ENDED, REASONS, Event
from app.admission.gate import Gate
from app.admission.registry import FIXED_THRESHOLDS, LEARNERS
from app.admission.state import cell_state, tally_size, traffic_state
from app.contract import limits
from app.contract.feedback import APPLIED, EXPIRED
from simulator_client.admission.cell import paper_cell
from simulator_client.admission.lockstep import Reporting
from tests.support.gates import calls_of, drive, table_of


@pytest.fixture(params=LEARNERS)
def config(request):
    params = {"threshold": 1} if request.param == "guard" else {}
    return {"capacity": 20, "algorithm": request.param, "params": params, "seed": 1}


def hostile_config(config, rng):
    capacity = rng.choice([1, 2, 7, 40])
    classes = {
        f"class{index}": {
            "weight": rng.choice([0, 1e-300, 1, 10, 1e9]),
            "units": rng.choice([1, rng.randint(1, capacity)]),
            "max_blocking": rng.choice([None, 1e-300, 0.05, 1]),
            "reserved_units": rng.choice([0, 0, capacity // 4]),
            "max_units": rng.choice([None, None, capacity // 2]),
            "always_admit": rng.random() < 0.2,
        }
        for index in rng.sample(range(5), rng.randint(1, 4))
    }
    if not LEARNERS[config["algorithm"]].lowest_blocking:
        classes = {name: each | {"max_blocking": None} for name, each in classes.items()}
    params = config["params"]
    if config["algorithm"] == "imaq":
        params = {"selection": rng.choice(["greedy", "boltzmann"]), "updates": rng.choice([1, 3])}
    return config | {"capacity": capacity, "classes": classes, "params": params}


def hostile_events(gate, rng, count, batch):
    capacity, classes = gate.config.capacity, len(gate.config.classes)
    wildness, with_split = rng.choice([0, 0.02, 0.5]), rng.choice([0, 0.9])

    def value(usual, *wild):
        return rng.choice(wild) if rng.random() < wildness else usual

    for second in range(count):
        event = Event(call_class=rng.randrange(classes), at=value(second, 0, 5e-324, 9.9e10))
        event.busy = value(rng.randint(capacity // 2, capacity), 0, 10 * limits.CAPACITY)
        event.taken = value(-1, 0, 1)
        if classes <= 2 and rng.random() < 0.5:
            event.cost = value(rng.choice([0, 1, 10]), 1e12)
            event.sojourn = value(1, 0, 5e-324, 1e12)
        if rng.random() < with_split:
            split = [0] * SPLIT_COLUMNS
            split[rng.randrange(classes)] = event.busy
            event.split, event.counted = batch.add_split(split), rng.random() < 0.5
            if event.counted and rng.random() < 0.3:
                event.kind, event.units = rng.choice([ENDED, ADJUSTED]), 1
                event.held_seconds = value(1, 0, 5e-324, 9.9e10)
        yield event


def run(gate, events, batch=None):
    batch = batch or Batch()
    cell = batch.add_cell(gate.state.tobytes())
    for position, event in enumerate(events):
        event.cell = cell
        batch.add(gate.config.algorithm, position, event)
    [(_, decisions)] = batch.run()
    gate.state = np.frombuffer(batch.state(cell), np.uint8)
    return decisions


@pytest.mark.parametrize("seed", range(40))
def test_any_requests_and_changes_leave_a_finite_cell_that_never_overfills(config, seed):
    rng = random.Random(seed)
    gate = Gate(**hostile_config(config, rng))
    for _ in range(3):
        batch, units = Batch(), [each.units for each in gate.config.classes.values()]
        events = list(hostile_events(gate, rng, 300, batch))
        for event, decision in zip(events, run(gate, events, batch), strict=True):
            assert (
                not decision.admit or event.busy + units[event.call_class] <= gate.config.capacity
            )
        gate.change(**hostile_config(config, rng))
        assert all(
            np.isfinite(part[name]).all() for part in parts_of(gate) for name in part.dtype.names
        )
        json.dumps([gate.status(), table_of(gate)], allow_nan=False)


def parts_of(gate):
    learner, cell = LEARNERS[gate.config.algorithm], cell_state(gate.state)
    layout = [(learner.parameters, 1), *learner.layout(gate.config.capacity, len(cell.classes))]
    dtype = [(str(number), kind.dtype, count) for number, (kind, count) in enumerate(layout)]
    used = np.dtype(dtype).itemsize
    return [
        cell.tally,
        cell.classes,
        *traffic_state(cell)[:4],
        *(np.frombuffer(cell.learner, dtype, 1)[0] if used else ()),
    ]


def test_cells_in_one_buffer_learn_as_they_would_alone(config):
    rng = random.Random(1)
    neighbour, gate = (Gate(**hostile_config(config, rng)) for _ in range(2))
    twin, alone, shared = copy.deepcopy(gate), Batch(), Batch()
    shared.add_cell(neighbour.state.tobytes())
    expected = run(gate, hostile_events(gate, random.Random(2), 200, alone), alone)
    assert (
        run(twin, hostile_events(twin, random.Random(2), 200, shared), shared) == expected
    ).all()
    assert (shared.state(0), shared.state(1)) == (neighbour.state.data, gate.state.data)


def test_both_ways_of_reporting_tally_the_true_cost(config):
    cell = paper_cell()
    calls = calls_of(cell, 1_000)
    for reporting in (Reporting.EVERY_CALL, Reporting.FEEDBACK):
        gate = Gate(**config)
        outcome = drive(gate, cell, calls, reporting)
        status = gate.status()
        assert status["cost"] == pytest.approx(outcome.costs[0] * len(calls))
        assert status["blocked"]["handoff"] == outcome.refused[0][calls.classes == 1].sum()
        assert status["blocking"]["new"] == pytest.approx(outcome.blocking[0, 0])
        assert status["rates"]["new"] == pytest.approx(5 / 60, rel=0.2)
        assert status["holding_seconds"]["new"] == pytest.approx(120, rel=0.25)
        assert (status["unreported_handoffs"] > 0) == (reporting == Reporting.FEEDBACK)
        assert (status["offered"]["handoff"] is None) == (reporting == Reporting.FEEDBACK)


def test_feedback_replaces_the_tally_and_never_adds_to_it(config):
    gate = Gate(**config)
    gate.admit(20)
    gate.admit(20, "handoff")
    gate.admit(0, feedback=(21, 5), taken=True)
    assert gate.status()["cost"] == 21


def test_feedback_that_names_another_call_than_the_last_new_one_has_expired(config):
    gate = Gate(**config)
    first = cell_state(gate.state).tally.next_id
    events = [Event(call_class=each, at=0) for each in (0, 1)]
    events += [Event(call_class=0, at=0, cost=cost, sojourn=1, stage_id=first) for cost in (7, 50)]
    assert run(gate, events)["feedback"][2:].tolist() == [APPLIED, EXPIRED]


@pytest.mark.parametrize("classes", [{"new": {}}, {"new": {}, "handoff": {"weight": 10}}])
def test_one_absurd_cost_is_not_counted(config, classes):
    gate = Gate(**config, classes=classes)
    for cost in (0, 10, 1e12, 0):
        gate.admit(0, feedback=(cost, 5), taken=True)
    assert gate.status()["cost"] == 10
    assert sum(gate.status()["blocked"].values()) == len(classes) - 1


def test_the_tally_alone_gives_the_thresholds(config):
    gate, cell, batch = Gate(**config), paper_cell(), Batch()
    drive(gate, cell, calls_of(cell, 500))
    batch.add_cell(gate.state[: tally_size(2)].tobytes())
    for index, threshold in enumerate(gate.status()["thresholds"].values()):
        for busy in (threshold - 1, threshold):
            batch.add(FIXED_THRESHOLDS, 0, Event(call_class=index, at=0, busy=busy))
        [(_, decisions)] = batch.run()
        assert decisions[["admit", "threshold"]].tolist() == [(True, threshold), (False, threshold)]


def test_units_reserved_for_a_class_are_kept_until_it_is_known_to_hold_them(config):
    classes = {"new": {"reserved_units": 5}, "handoff": {"weight": 10}}
    gate = Gate(**config, classes=classes)
    assert [gate.admit(busy, "handoff") for busy in (14, 15)] == [True, False]
    assert gate.status()["thresholds"]["handoff"] == 15
    assert gate.admit(17, "handoff", busy_by_class={"new": 3, "handoff": 14})
    assert not gate.admit(18, "handoff", busy_by_class={"new": 3, "handoff": 15})


def test_a_class_that_is_always_admitted_needs_only_to_fit(config):
    classes = {"new": {"always_admit": True}, "handoff": {"weight": 1e6, "reserved_units": 5}}
    gate = Gate(**config, classes=classes)
    for call in range(300):
        assert gate.admit(19, at=call)
        gate.admit(19, "handoff", at=call + 0.5)
    assert not gate.admit(20)


def test_counted_calls_move_the_count_and_stop_at_a_classs_limit(config):
    classes = {"new": {}, "handoff": {"weight": 10, "units": 2, "max_units": 5}}
    gate, batch = Gate(**config, classes=classes), Batch()
    count = {"split": batch.add_split([1] + [0] * limits.CLASSES), "counted": True, "at": 0}
    events = [Event(call_class=1, **count) for _ in range(6)]
    events[3] = Event(call_class=1, kind=ENDED, units=2, held_seconds=9, **count)
    events[4] = Event(call_class=-1, kind=ADJUSTED, units=4, **count)
    decisions = run(gate, events, batch)[[0, 1, 2, 5]]
    assert [REASONS[each] for each in decisions["reason"]] == ["room", "room", "limit", "room"]
    assert decisions["busy"].tolist() == [1, 3, 5, 7]
    assert batch.split(0) == [1, 4] + [0] * (limits.CLASSES - 2) + [4]
    assert gate.status()["unreported_handoffs"] == 0


def test_shadow_mode_ends_with_the_first_live_call(config):
    gate = Gate(**config)
    gate.admit(0, taken=True)
    assert gate.status()["shadow"]["active"]
    gate.admit(1)
    assert not gate.status()["shadow"]["active"]


def test_the_order_of_the_classes_changes_nothing(config):
    gate, cell = Gate(**config), paper_cell()
    drive(gate, cell, calls_of(cell, 1_000))
    gate.change()
    before = gate.status()
    gate.change(classes={"handoff": {"weight": 10}, "new": {}})
    for field in ("thresholds", "rates", "blocking", "cost"):
        assert gate.status()[field] == before[field]


def test_a_slice_of_the_table_is_that_part_of_the_whole(config):
    gate, cell = Gate(**config), paper_cell()
    drive(gate, cell, calls_of(cell, 100))
    assert table_of(gate, slice(15, 99)) == table_of(gate)[15:] != []
