import pytest

from app.admission.config import CellConfig
from app.admission.exact import optimal_guard
from app.admission.planning.policy import policy_for
from app.admission.traffic.estimator import Traffic
from simulator_client.admission.cell import CallClass, Cell
from simulator_client.admission.fixed import best_in_hindsight, play_fixed
from tests.support.gates import calls_of


def policy_of(cell, *thresholds, **bounds):
    config = cell.config("fitted", 1)
    for name, each in bounds.items():
        config["classes"][name] |= each
    rates, minutes = zip(
        *((each.rate / 60, each.holding * 60) for each in cell.classes), strict=True
    )
    return policy_for(CellConfig(**config), Traffic(rates, minutes), thresholds)


@pytest.mark.parametrize("capacity", [5, 100, 3_000, 100_000])
def test_with_one_size_and_holding_time_it_is_exact(capacity):
    loads = 0.6 * capacity, 0.4 * capacity
    policy = policy_for(CellConfig(capacity=capacity), Traffic(loads, (1, 1)))
    exact = optimal_guard(capacity, *loads, (1, 10))
    assert policy.thresholds == (exact.threshold, capacity)
    assert policy.blocking == pytest.approx((exact.new_blocking, exact.handoff_blocking), rel=0.005)


@pytest.mark.parametrize(
    "classes",
    [
        (CallClass("short", 30, 2, 0.5), CallClass("long", 1.5, 1, 10)),
        (CallClass("short", 30, 1, 0.5), CallClass("long", 0.4, 60, 10, units=4)),
        (CallClass("a", 12, 1, 0.5), CallClass("b", 5, 3, 3), CallClass("c", 0.35, 10, 30)),
    ],
)
def test_with_unlike_holding_times_it_agrees_with_simulation(classes):
    cell = Cell(30, classes)
    runs, policy = [calls_of(cell, 200_000)], policy_of(cell)
    played = play_fixed(cell, runs, policy.thresholds)
    assert played.over(best_in_hindsight(cell, runs))[0] < 1.03
    assert policy.blocking == pytest.approx(played.blocking[0], rel=0.15, abs=0.002)


def test_it_does_its_best_inside_the_bounds():
    cell = Cell(20, (CallClass("a", 4), CallClass("b", 3, 3), CallClass("c", 3, 9)))
    free = policy_of(cell).thresholds
    assert policy_of(cell, a={"reserved_units": 4}).thresholds[1:] <= (16, 16)
    assert policy_of(cell, c={"max_units": 1}).thresholds[0] > free[0]
    assert policy_of(cell, a={"always_admit": True}).thresholds[0] == 20 > free[0]
