import itertools
import math

import numpy as np
import pytest

from app.admission.config import CellConfig
from app.admission.exact import guards, optimal_guard
from app.admission.planning.plan import Planner
from app.admission.planning.sharing import sharing_blocking
from app.admission.traffic.estimator import Traffic
from app.contract.refusal import Invalid

PAPER = Traffic((5 / 60, 3 / 60), (120, 120))
CAPS = {"new": 0.1, "handoff": 0.002}


def test_complete_sharing_is_the_product_form_over_the_counts_by_class():
    erlangs, units, capacity = np.array([4.0, 0.0, 1.5]), np.array([1, 2, 3]), 11
    weights = np.zeros(capacity + 1)
    for counts in itertools.product(range(capacity + 1), repeat=3):
        if (busy := units @ counts) <= capacity:
            weights[busy] += math.prod(erlangs**counts) / math.prod(map(math.factorial, counts))
    expected = [weights[-each:].sum() / weights.sum() for each in units]
    assert sharing_blocking(erlangs, units, capacity)[capacity] == pytest.approx(expected)


def test_the_largest_cell_is_erlang_b_too():
    blocking = sharing_blocking(np.array([99_500.0]), np.array([1]), 100_000)[-1, 0]
    assert blocking == pytest.approx(guards(100_000, 99_500, 0, (1, 1))[-1].new_blocking, rel=1e-5)


@pytest.mark.parametrize("algorithm", ["fitted", "imaq", "complete-sharing"])
def test_each_row_is_the_optimal_guard_at_its_capacity(algorithm):
    plan = Planner(CellConfig(capacity=20, algorithm=algorithm), PAPER, load_factor=1.5).plan(
        22, 30
    )
    assert [row["capacity"] for row in plan["rows"]] == list(range(22, 31))
    for row in plan["rows"]:
        best = optimal_guard(row["capacity"], 15, 9, (1, 10))
        assert row["thresholds"] == {"new": best.threshold, "handoff": row["capacity"]}
        assert [*row["blocking"].values(), row["cost"]] == pytest.approx(best[1:], rel=0.01)
        assert row["sharing_cost"] == pytest.approx(
            guards(row["capacity"], 15, 9, (1, 10))[-1].cost
        )
    assert plan["least_capacity"] == {"policy": None, "complete_sharing": None}


def test_a_guard_keeps_its_reserve():
    config = CellConfig(capacity=20, algorithm="guard", params={"threshold": 15})
    [row] = Planner(config, PAPER).plan(24, 24)["rows"]
    assert row["thresholds"]["new"] == 19
    assert row["cost"] == pytest.approx(guards(24, 10, 6, (1, 10))[19].cost, rel=0.01)


def test_the_least_capacity_is_the_first_whose_row_meets_every_cap():
    plan = Planner(CellConfig(capacity=10), PAPER, caps=CAPS).plan(15, 35)
    meeting = [row["capacity"] for row in plan["rows"] if row["meets_caps"]]
    sharing = next(n for n in range(99) if guards(n, 16, 0, (1, 1))[-1].new_blocking <= 0.002)
    assert plan["least_capacity"] == {"policy": meeting[0], "complete_sharing": sharing}
    assert meeting == list(range(meeting[0], 36)) and meeting[0] < sharing - 3


def test_the_usual_range_has_the_present_capacity_and_the_least_ones():
    plan = Planner(CellConfig(capacity=20), PAPER, load_factor=30, caps=CAPS).plan()
    capacities = {row["capacity"] for row in plan["rows"]}
    assert {20, *plan["least_capacity"].values()} <= capacities and len(capacities) <= 24


def test_a_load_beyond_any_cell_has_no_least_capacity():
    plan = Planner(CellConfig(capacity=20), Traffic((5e3, 3e3), (120, 120)), caps=CAPS).plan()
    assert plan["least_capacity"] == {"policy": None, "complete_sharing": None}


def test_a_range_too_small_for_a_class_is_refused():
    config = CellConfig(capacity=20, classes={"new": {}, "video": {"units": 4}})
    with pytest.raises(Invalid, match="at least 4 units"):
        Planner(config, PAPER).plan(highest=3)
