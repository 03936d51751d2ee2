import numpy as np
import pytest

from simulator_client.admission.cell import CallClass, Cell, paper_cell
from simulator_client.admission.fixed import play_fixed
from simulator_client.admission.records.call_log import CallLog
from simulator_client.admission.records.demand import demand
from simulator_client.admission.records.record_file import Findings
from simulator_client.admission.traffic import Arrivals, Calls, Load, Traffic

OVERLOADED = paper_cell(new=11, handoff=3)
UNLIKE = Cell(30, (CallClass("voice", 10), CallClass("video", 0.6, 8, holding=6, units=4)))


def log_of(calls, kept=slice(None), refused=None, failed=None):
    none = np.zeros(len(calls), bool)
    refused, failed = (none if each is None else each for each in (refused, failed))
    durations = np.where(refused | failed, 0, calls.durations)
    logged = Calls(calls.starts[kept], calls.classes[kept], durations[kept])
    return CallLog(logged, refused[kept], failed[kept], None, Findings())


def served(cell, thresholds, traffic=None):
    calls = (traffic or Traffic()).calls(cell, 72, seed=1)
    return calls, play_fixed(cell, [calls], thresholds)


@pytest.mark.parametrize(
    ("cell", "thresholds", "load"),
    [
        (OVERLOADED, (20, 20), Load.STEADY),
        (OVERLOADED, (17, 20), Load.DAILY),
        (UNLIKE, UNLIKE.complete_sharing, Load.DAILY),
    ],
)
def test_a_log_of_carried_calls_alone_gets_its_blocking_back(cell, thresholds, load):
    calls, truth = served(cell, thresholds, Traffic(load))
    log = log_of(calls, ~truth.refused[0])
    replayed = play_fixed(cell, [demand(log, cell, seed=1).calls], thresholds)
    assert replayed.blocking == pytest.approx(truth.blocking, rel=0.1, abs=0.005)
    assert len(demand(log, cell, seed=1, as_logged=True).calls) == len(log.calls)


@pytest.mark.parametrize("arrivals", Arrivals)
def test_nothing_is_added_to_a_log_that_has_every_call(arrivals):
    calls = Traffic(Load.DAILY, arrivals).calls(UNLIKE, 72, seed=2)
    assert list(demand(log_of(calls), UNLIKE, seed=1).calls) == list(calls)


def test_nothing_is_added_to_calls_made_like_clockwork():
    calls = Calls(10.0 * np.arange(500), np.zeros(500, np.intp), np.full(500, 65.0))
    assert len(demand(log_of(calls), paper_cell(), seed=1).calls) == 500


@pytest.mark.parametrize("marked", ["refused", "failed"])
def test_refused_attempts_of_no_duration_leave_each_thresholds_cost_as_it_was(marked):
    cell = paper_cell(handoff=4)
    calls, truth = served(cell, cell.complete_sharing)
    found = demand(log_of(calls, **{marked: truth.refused[0]}), cell, seed=1)
    assert (found.refused.sum(), found.ceilings) == (truth.refused[0].sum(), {})
    for guard in range(15, 21):
        true, replayed = (play_fixed(cell, [each], (guard, 20)) for each in (calls, found.calls))
        assert replayed.costs == pytest.approx(true.costs, rel=0.08)


def test_attempts_that_fail_with_room_to_spare_are_no_refusals():
    calls = Traffic().calls(paper_cell(), 24, seed=3)
    failed = np.random.default_rng(3).random(len(calls)) < 0.2
    found = demand(log_of(calls, failed=failed), paper_cell(), seed=1)
    assert found.failed > 0.99 * failed.sum()
