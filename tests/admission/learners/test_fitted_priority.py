"""Rare calls of great weight, and controllers whose count goes wrong."""

import numpy as np
import pytest

from app.admission.gate import Gate
from benchmarks.accept.priority_calls import (
    in_clusters,
    long_and_short,
    racing_calls,
    refused_below_half,
    trunk,
    with_leak,
    with_surge,
)
from simulator_client.admission.cell import paper_cell
from simulator_client.admission.lockstep import Reporting
from tests.support.gates import calls_of, drive, gate_of


@pytest.mark.parametrize("emergency", [{"weight": 1e6}, {"weight": 1e3}, {"max_blocking": 0.001}])
def test_a_class_that_has_never_called_finds_room_on_a_full_trunk(emergency):
    gate, busy = Gate(capacity=30, classes={"new": {}, "emergency": emergency}), 0
    for second in range(40):
        busy += gate.admit(busy, at=second)
    assert busy >= 20
    assert gate.admit(busy, "emergency", at=40)


def test_its_reserve_does_not_fade():
    gate, quiet = gate_of(trunk()), trunk(share=0)
    drive(gate, quiet, calls_of(quiet, 20_000))
    assert gate.status()["threshold"] == 29


@pytest.mark.parametrize("cap", [None, 0.001])
def test_it_keeps_room_for_all_the_callers_to_an_incident(cap):
    cell = trunk(cap=cap)
    gate = gate_of(cell)
    drive(gate, cell, in_clusters(run=7).first(8_000))
    assert 25 <= gate.status()["threshold"] <= 27


@pytest.mark.parametrize("cell", [paper_cell(), trunk()], ids=["paper", "trunk"])
@pytest.mark.parametrize("run", range(20, 23))
def test_a_racing_burst_shuts_nobody_out_afterwards(cell, run):
    gate, (burst, later) = gate_of(cell), racing_calls(cell, run)
    for call in burst:
        gate.admit(**call)
    assert all(gate.admit(**call) for call in later)


def test_late_reports_are_not_taken_for_handoffs_where_those_are_reported():
    cell, rng = paper_cell(), np.random.default_rng(1)
    gate = gate_of(cell)

    def late(number, request):
        return {"busy": max(request["busy"] - int(rng.integers(3)), 0)}

    drive(gate, cell, calls_of(cell, 2_000), tamper=late)
    assert gate.status()["rates"]["handoff"] == pytest.approx(3 / 60, rel=0.25)


@pytest.mark.parametrize("fault", [with_leak, with_surge])
@pytest.mark.parametrize("reporting", sorted(set(Reporting) - {Reporting.COUNTED}))
@pytest.mark.parametrize("cell", [paper_cell(), long_and_short()], ids=["paper", "unlike"])
def test_a_cell_that_has_emptied_is_open_at_once(cell, fault, reporting):
    [refused] = refused_below_half(drive(gate_of(cell), cell, fault(cell, 9), reporting))
    assert refused <= 20
