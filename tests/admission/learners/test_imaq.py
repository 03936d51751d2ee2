import pytest

from app.admission.gate import Gate
from simulator_client.admission.cell import CallClass, Cell, paper_cell
from simulator_client.admission.fixed import play_fixed
from simulator_client.admission.lockstep import Reporting
from tests.support.gates import calls_of, drive, gate_of, over_optimal, table_of

CELL = paper_cell()


def test_q_follows_equation_11():
    gate = Gate(capacity=2, algorithm="imaq", params={"alpha": 0.5, "selection": "greedy"})
    gate.admit(0, at=0)
    gate.admit(1, feedback=(0, 2))  # the first gap is passed over
    gate.admit(0, feedback=(10, 2))  # ρ = 5, so Q(1, admit) stays 0
    gate.admit(1, feedback=(0, 3))  # ρ = 2, so Q(0, admit) = 0.5 × (0 − 2 × 3)
    gate.admit(0, feedback=(0, 5))  # ρ = 1, so Q(1, admit) = 0.5 × (5 − 1 × 3.5 − 3)
    assert [row["q_admit"] for row in table_of(gate)[:3]] == [-3, -0.75, None]


@pytest.mark.parametrize(
    "params",
    [
        {},
        {"selection": "greedy"},
        {"selection": "boltzmann", "temperature": 1, "exploration_decay": 0.01},
        {"epsilon": 0.3, "exploration_decay": 0.01, "alpha": 0.1, "alpha_decay": 0.001},
        {"updates": 8},
    ],
)
def test_it_learns_to_do_far_better_than_complete_sharing(params):
    calls = calls_of(CELL, 15_000)
    outcome = drive(gate_of(CELL, "imaq", **params), CELL, calls, Reporting.FEEDBACK)
    assert over_optimal(outcome) < 1.5  # complete sharing is at 2.13


def test_many_updates_leave_q_bounded():
    gate = gate_of(CELL, "imaq", updates=64, alpha=1)
    drive(gate, CELL, calls_of(CELL, 5_000))
    assert max(abs(row["q_reject"]) for row in table_of(gate)[:21]) < 30


def test_exploring_refuses_half_of_epsilon():
    gate = Gate(capacity=5, algorithm="imaq", params={"epsilon": 0.2}, seed=1)
    refused = sum(not gate.admit(0, at=second, taken=True) for second in range(4_000))
    assert refused / 4_000 == pytest.approx(0.1, abs=0.02)


def test_it_takes_weights_and_units_into_account():
    classes = CallClass("voice", 4), CallClass("bulk", 1, units=4), CallClass("urgent", 3, 20)
    cell = Cell(20, classes)
    calls = calls_of(cell, 10_000)
    outcome = drive(gate_of(cell, "imaq"), cell, calls)
    assert outcome.over(play_fixed(cell, [calls], cell.complete_sharing))[0] < 0.8


@pytest.mark.parametrize("capacity", [15, 30])
def test_after_a_change_of_capacity_it_keeps_the_same_reserve(capacity):
    gate = gate_of(CELL, "imaq")
    drive(gate, CELL, calls_of(CELL, 8_000))
    before = [row["q_reject"] for row in table_of(gate)[10:21]]
    gate.change(capacity=capacity)
    assert [row["q_reject"] for row in table_of(gate)[capacity - 10 : capacity + 1]] == before


def test_one_wild_cost_or_sojourn_leaves_q_small():
    wild = {500: {"feedback": (1e12, 10)}, 600: {"feedback": (0, 1e12)}}
    gate, calls = gate_of(CELL, "imaq"), calls_of(CELL, 1_000)
    drive(gate, CELL, calls, Reporting.FEEDBACK, lambda number, _: wild.get(number, {}))
    assert max(abs(row["q_reject"]) for row in table_of(gate)[:21]) < 10
