import heapq

import numpy as np
import pytest

from app.admission.batch import SPLIT_COLUMNS, Batch
from app.admission.events import ENDED, Event
from app.admission.gate import Gate
from simulator_client.admission.cell import CallClass, Cell, Occupancy, paper_cell
from simulator_client.admission.fixed import play_fixed
from simulator_client.admission.lockstep import Controller, Reporting
from simulator_client.admission.replay import answered
from simulator_client.admission.traffic import Load, Traffic

UNLIKE = Cell(40, (CallClass("new", 1.5, 1, 3, units=4), CallClass("handoff", 16, 5, 1)))


def served(cell, reporting, **config):
    calls = Traffic(Load.DAILY).calls(cell, 500 / sum(each.rate for each in cell.classes), seed=1)
    gate = Gate(**cell.config("fitted", 1) | config)
    controller = Controller("a", cell, calls, reporting)
    for _ in answered(gate, controller):
        pass
    [sharing] = play_fixed(cell, [calls], cell.complete_sharing).refused
    fewer = sharing.astype(int) - np.frombuffer(controller.refused, np.uint8)
    return gate.status(), np.bincount(calls.classes, fewer)


@pytest.mark.parametrize(
    ("cell", "reporting", "config"),
    [
        *((paper_cell(), way, {}) for way in Reporting if way != Reporting.COUNTED),
        (UNLIKE, Reporting.EVERY_CALL, {}),
        (UNLIKE, Reporting.BY_CLASS, {"algorithm": "guard", "params": {"threshold": 30}}),
    ],
)
def test_the_saving_is_near_the_true_one_on_the_same_calls(cell, reporting, config):
    status, avoided = served(cell, reporting, **config)
    weights = [each.weight for each in cell.classes]
    assert status["saving"] == pytest.approx(avoided @ weights, rel=0.2)
    assert list(status["avoided"].values()) == pytest.approx(avoided, rel=0.2)
    assert status["complete_sharing"]["cost"] == status["cost"] + status["saving"]


def test_counted_calls_give_the_saving_too():
    calls, gate, batch = (
        Traffic().calls(UNLIKE, 100, seed=1),
        Gate(**UNLIKE.config("fitted", 1)),
        Batch(),
    )
    batch.add_cell(gate.state.tobytes())
    counted, ends = {"counted": True, "split": batch.add_split([0] * SPLIT_COLUMNS)}, []
    for start, call_class, duration in calls:
        while ends and ends[0][0] <= start:
            batch.add("fitted", 0, heapq.heappop(ends)[1])
        batch.add("fitted", 0, Event(call_class=call_class, at=start, **counted))
        [(_, decisions)] = batch.run()
        if decisions["admit"][-1]:
            held = {"units": UNLIKE.classes[call_class].units, "held_seconds": duration}
            end = Event(kind=ENDED, call_class=call_class, at=start + duration, **held, **counted)
            heapq.heappush(ends, (end.at, end))
    gate.state = np.frombuffer(batch.state(0), np.uint8)
    sharing, status = play_fixed(UNLIKE, [calls], UNLIKE.complete_sharing), gate.status()
    assert status["saving"] == pytest.approx(
        sharing.costs[0] * len(calls) - status["cost"], rel=0.15
    )


def test_complete_sharing_saves_nothing():
    status, _ = served(paper_cell(), Reporting.EVERY_CALL, algorithm="complete-sharing")
    assert status["saving"] == 0 and status["complete_sharing"]["blocked"] == status["blocked"]


def test_in_shadow_mode_it_is_what_the_advice_would_have_saved():
    cell, gate = paper_cell(), Gate(capacity=20, algorithm="guard", params={"threshold": 18})
    calls, occupancy = Traffic().calls(cell, 40, seed=1), Occupancy(cell)
    for start, call_class, duration in calls:
        occupancy.release_until(start)
        gate.admit(occupancy.busy, cell.classes[call_class].name, start, taken=occupancy.busy < 20)
        if occupancy.busy < 20:
            occupancy.hold(call_class, start + duration)
    actual, advised = (play_fixed(cell, [calls], (each, 20)).costs[0] for each in (20, 18))
    status = gate.status()
    assert status["saving"] == 0
    assert status["shadow"]["estimated_saving"] == pytest.approx(
        (actual - advised) * len(calls), rel=0.15
    )
