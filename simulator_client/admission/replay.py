"""A log's calls through the service's own learners, in this process.

Each call's `busy` depends on the answers before it, so over HTTP each would take a round trip.
"""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from pydantic import ValidationError

from app.admission.batch import Batch
from app.admission.config import CellConfig
from app.admission.gate import Gate
from app.admission.schema import CallSchema
from app.contract.refusal import invalid
from guardband_client import Client, GuardbandError, Json
from simulator_client.admission.cell import Cell
from simulator_client.admission.lockstep import Controller, Reporting, Trial
from simulator_client.admission.outcome import Outcome
from simulator_client.report import Advance

_CHUNK = 1_000


def checked_config(cell: Cell, algorithm: str) -> CellConfig:
    try:
        return CellConfig(**cell.config(algorithm, seed=0))
    except ValidationError as error:
        raise GuardbandError(str(invalid(error))) from None


def answered(gate: Gate, controller: Controller) -> Iterator[list[Json]]:
    """In batches. `Gate.admit` would spend most of its time checking them."""
    schema, requests = CallSchema.of(gate.config), iter(controller.request, None)
    while True:
        batch, asked = Batch(), []
        batch.add_cell(gate.state.tobytes())
        for request in islice(requests, _CHUNK):
            if "busy" not in request:
                raise ValueError("counted calls need the service, which keeps their count")
            batch.add(schema.algorithm, 0, schema.arrival(request, 0, batch))
            [(_, decisions)] = batch.run()
            controller.hear({"decision_id": None, "admit": decisions["admit"][0]})
            asked.append(request)
        gate.state = np.frombuffer(batch.state(0), np.uint8)
        if not asked:
            return
        yield asked


def send(client: Client, config: Json, controller: Controller) -> None:
    """Serve the controller's calls by a new cell of the service, with this configuration and seed.

    They are answered here first, as the cell will answer them, so that they can go in batches.
    """
    for requests in answered(Gate(**config), controller):
        client.admit_batch(requests)


def replay(trial: Trial, seed: int, advance: Advance = lambda calls: None) -> Outcome:
    """As `lockstep.play` would give it."""
    refused, thresholds = [], []
    # A `Gate` keeps no count, and the split teaches it the same.
    reporting = Reporting.BY_CLASS if trial.reporting == Reporting.COUNTED else trial.reporting
    for run, calls in enumerate(trial.runs):
        gate, done = Gate(**trial.cell.config(trial.algorithm, seed + run)), 0
        controller = Controller("replay", trial.cell, calls, reporting)
        for _ in answered(gate, controller):
            advance(len(controller.refused) - done)
            done = len(controller.refused)
        refused.append(np.frombuffer(controller.refused, np.bool_))
        thresholds.append(list(gate.status()["thresholds"].values()))
    return Outcome(trial.cell, trial.runs, refused, thresholds)
