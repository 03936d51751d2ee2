"""What every cell learner must do."""

import json
import random

import numpy as np
import pytest

from app.admission import step
from app.admission.cell import advice, new_cell, policy_words
from app.admission.config import CellConfig
from app.admission.gate import Gate
from app.admission.layout import NEXT_ID, cell_view
from app.admission.registry import LEARNERS, STEPS
from app.contract import limits
from app.contract.feedback import APPLIED, EXPIRED, NO_DECISION
from simulator_client.admission.cell import paper_cell
from simulator_client.admission.lockstep import Reporting
from tests.admission.driving import calls_of, drive, table_of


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
        }
        for index in rng.sample(range(5), rng.randint(1, 4))
    }
    if not LEARNERS[config["algorithm"]].meets_caps:
        classes = {name: each | {"max_blocking": None} for name, each in classes.items()}
    params = config["params"]
    if config["algorithm"] == "imaq":
        params = {"selection": rng.choice(["greedy", "boltzmann"]), "updates": rng.choice([1, 3])}
    return config | {"capacity": capacity, "classes": classes, "params": params}


def hostile_calls(gate, rng, count):
    capacity, classes = gate.config.capacity, len(gate.config.classes)
    calls, splits = np.full((count, step.CALL_COLUMNS), -1.0), np.zeros((count, limits.CLASSES))
    calls[:, step.START], calls[:, step.END] = 0, len(gate.words)
    wildness, with_split = rng.choice([0, 0.02, 0.5]), rng.choice([0, 0.9])
    for row, call in enumerate(calls):

        def value(usual, *wild):
            return rng.choice(wild) if rng.random() < wildness else usual

        call[step.CLASS] = rng.randrange(classes)
        call[step.BUSY] = value(rng.randint(capacity // 2, capacity), 0, 10 * limits.CAPACITY)
        call[step.AT], call[step.TAKEN] = value(row, 0, 5e-324, 9.9e10), value(-1, 0, 1)
        if classes <= 2 and rng.random() < 0.5:
            call[step.COST] = value(rng.choice([0, 1, 10]), 1e12)
            call[step.SOJOURN] = value(1, 0, 5e-324, 1e12)
        if rng.random() < with_split:
            call[step.SPLIT], splits[row, rng.randrange(classes)] = row, call[step.BUSY]
    return calls, splits


def run(kernel, words, calls, splits):
    answers = np.zeros((len(calls), step.ANSWER_COLUMNS), np.int64)
    kernel(words, calls, splits, answers)
    return answers


@pytest.mark.parametrize("seed", range(40))
def test_any_requests_and_changes_leave_a_finite_cell_that_never_overfills(config, seed):
    rng = random.Random(seed)
    gate = Gate(**hostile_config(config, rng))
    for _ in range(3):
        calls, splits = hostile_calls(gate, rng, 300)
        admitted = run(STEPS[config["algorithm"]], gate.words, calls, splits)[:, step.ADMIT] == 1
        units = np.array([each.units for each in gate.config.classes.values()])
        after = calls[:, step.BUSY] + units[calls[:, step.CLASS].astype(int)]
        assert (after[admitted] <= gate.config.capacity).all()
        gate.change(**hostile_config(config, rng))
        assert np.isfinite(gate.words).all()
        json.dumps([gate.status(), table_of(gate)], allow_nan=False)


def test_cells_in_one_buffer_learn_as_they_would_alone(config):
    rng, kernel = random.Random(1), STEPS[config["algorithm"]]
    first, second = (Gate(**hostile_config(config, rng)) for _ in range(2))
    (calls, splits), shared = hostile_calls(second, rng, 200), np.r_[first.words, second.words]
    alone = run(kernel, second.words, calls, splits)
    calls[:, [step.START, step.END]] += len(first.words)
    assert (run(kernel, shared, calls, splits) == alone).all()
    assert shared.tobytes() == first.words.tobytes() + second.words.tobytes()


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
        assert (status["unreported_handoffs"] > 0) == (reporting == Reporting.FEEDBACK)
        assert (status["offered"]["handoff"] is None) == (reporting == Reporting.FEEDBACK)


def test_feedback_replaces_the_tally_and_never_adds_to_it(config):
    gate = Gate(**config)
    gate.admit(20)
    gate.admit(20, "handoff")
    gate.admit(0, feedback=(21, 5), taken=True)
    assert gate.status()["cost"] == 21


def test_feedback_that_names_another_call_than_the_last_new_one_has_expired(config):
    words = new_cell(CellConfig(**config))
    first = cell_view(words).tally[NEXT_ID]
    named = [(0, -1, NO_DECISION), (1, -1, NO_DECISION), (0, 7, first), (0, 50, first)]
    calls = [[0, len(words), each, 0, 0, 1, -1, cost, cost, id_] for each, cost, id_ in named]
    answers = run(STEPS[config["algorithm"]], words, np.array(calls, float), np.zeros((1, 1)))
    assert answers[2:, step.STATUS].tolist() == [APPLIED, EXPIRED]


def test_the_first_words_give_the_thresholds(config):
    gate, cell = Gate(**config), paper_cell()
    drive(gate, cell, calls_of(cell, 500))
    head = gate.words[: policy_words(2)]
    for index, threshold in enumerate(gate.status()["thresholds"].values()):
        assert advice(head, index, threshold - 1)
        assert not advice(head, index, threshold)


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
