"""A warm start: a live cell learns from a log, whose calls stay out of its counts and history."""

from collections import deque

from app.admission.config import CellConfig
from guardband_client import Client, Json
from simulator_client.admission.cell import CallClass, Cell
from simulator_client.admission.lockstep import Controller, Reporting, temporary_cell
from simulator_client.admission.replay import send
from simulator_client.admission.traffic import Calls

LESSON_CALLS = 20_000  # the latest ones: the learners have forgotten any before those


def live_config(client: Client, cell_id: str) -> Json:
    status = client.get("cells", cell_id)
    return {field: status[field] for field in CellConfig.model_fields}


def simulated_cell(config: Json) -> Cell:
    classes = (
        CallClass(
            name, weight=each["weight"], units=each["units"], max_blocking=each["max_blocking"]
        )
        for name, each in config["classes"].items()
    )
    return Cell(config["capacity"], tuple(classes))


def teach(client: Client, cell_id: str, calls: Calls, seed: int) -> int:
    """Gives the number of calls. A copy serves them, and the cell takes over what it learned."""
    config, latest = live_config(client, cell_id) | {"seed": seed}, deque(calls, LESSON_CALLS)
    with temporary_cell(client, config) as copy:
        controller = Controller(copy, simulated_cell(config), latest, Reporting.BY_CLASS)
        send(client, config, controller)
        client.teach_cell(cell_id, from_cell=copy)
    return len(latest)
