"""Simulated calls through a `Gate`, with no server."""

import numpy as np

from app.admission.gate import Gate
from app.admission.status import q_table
from simulator_client.admission.fixed import play_fixed
from simulator_client.admission.lockstep import Controller, Reporting
from simulator_client.admission.outcome import Outcome
from simulator_client.admission.traffic import Traffic


def calls_of(cell, new_calls, seed=1, **traffic):
    return Traffic(**traffic).until_new_calls(cell, new_calls, seed)


def gate_of(cell, algorithm="fitted", **params):
    return Gate(**cell.config(algorithm, seed=1), params=params)


def drive(gate, cell, calls, reporting=Reporting.EVERY_CALL, tamper=lambda number, request: {}):
    """`tamper` gives fields that replace those of a request."""
    controller, number = Controller("", cell, calls, reporting), 0
    while request := controller.request():
        del request["cell_id"]
        if stage := request.get("feedback"):
            request["feedback"] = stage["cost"], stage["sojourn"]
        request |= tamper(number, request)
        advised = gate.admit(**request)
        controller.hear({"decision_id": "", "admit": request.get("taken", advised)})
        number += 1
    thresholds = list(gate.status()["thresholds"].values())
    return Outcome(cell, [calls], [np.frombuffer(controller.refused, np.bool_)], [thresholds])


def over_optimal(outcome):
    return outcome.over(play_fixed(outcome.cell, outcome.runs, outcome.cell.optimal_thresholds))[0]


def table_of(gate, *rows):
    visits = np.zeros((gate.config.capacity + 1, len(gate.config.classes)), int)
    return q_table(gate.config, gate.state, visits, *rows)
