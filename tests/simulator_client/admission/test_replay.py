import numpy as np
import pytest

from simulator_client.admission.cell import paper_cell
from simulator_client.admission.lockstep import Reporting, Trial, play
from simulator_client.admission.replay import replay
from simulator_client.admission.traffic import Traffic


@pytest.mark.parametrize("reporting", Reporting)
def test_a_replay_decides_as_the_service_does(client, monkeypatch, reporting):
    monkeypatch.setattr("simulator_client.admission.replay._CHUNK", 100)
    cell = paper_cell(handoff=5)
    runs = [Traffic().calls(cell, 0.5, seed=1)]
    trials = [Trial(cell, runs, each, reporting) for each in ("fitted", "imaq")]
    for trial, served in zip(trials, play(client, trials, seed=7), strict=True):
        replayed = replay(trial, seed=7)
        assert served.refused[0].any()
        np.testing.assert_array_equal(replayed.refused, served.refused)
        assert replayed.thresholds == served.thresholds
