"""Version 1 of `fitted`, which had the traffic's estimates to itself."""

import numpy as np

from app.admission.learners.fitted.state import ClassPlan, plans_of, schedule_of
from app.admission.state import CellState, traffic_state
from app.admission.traffic.state import ClassEstimates, ClassMemory, Memory
from app.admission.upgrades.floats import float_row
from app.kernel.state import copy_fields, table

_TOTALS = float_row(
    "gaps usual_movement _unseen departure unseen steady_departure _planned_departure _since_plan"
    " _had_split _freed _exposure _freed_variance calls_to_trust saving"
)
_CLASS = float_row(
    "_share held _usually_held departed _expected speed refusals predicted _rate _planned_speed"
    " _held_share blocking lowest_blocking boost debt _overruled _overruled_busy _overruled_squares"
    " _turned_away _turned_away_busy _turned_away_squares"
)
_SUMS = float_row(
    "loss rise fall arrival_above arrival_below departure_above departure_below calls"
)
_MEMORIES = 7
_PRIOR_DEPARTURES = 1.0


def upgrade(stored: bytes, cell: CellState) -> None:
    """After the tally's upgrade, which has estimated the shares and the mean gap."""
    count, traffic = len(cell.classes), traffic_state(cell)
    memory = [("sums", _SUMS), ("calls", "<f8", count), ("held", "<f8", count)]
    parts = [("totals", _TOTALS), ("rows", _CLASS, count), ("memories", memory, _MEMORIES)]
    noise = [("rise", "<f8"), ("change", "<f8"), ("shares", "<f8", count)]
    [old] = np.frombuffer(stored, [*parts, ("noise", noise)])
    totals, rows, estimates = old["totals"], old["rows"], traffic.estimates
    copy_fields(totals, schedule_of(cell))
    copy_fields(rows, table(ClassPlan, plans_of(cell)))
    cell.tally.shadow_saving = totals["saving"]
    if not totals["steady_departure"]:
        return
    copy_fields(totals, estimates)
    kept = old["memories"][[0, *range(_MEMORIES)]]  # version 2 has a shorter one too
    estimates.rise_noise, estimates.change_noise = old["noise"]["rise"], old["noise"]["change"]
    memories, classes = table(Memory, traffic.memories), table(ClassEstimates, traffic.classes)
    copy_fields(kept["sums"], memories)
    memories["timed_calls"] = memories["calls"]
    memories["seconds"] = memories["calls"] * estimates.call_seconds
    for name in ("calls", "held"):
        table(ClassMemory, traffic.class_memories)[name] = kept[name].ravel()
    classes["share_noise"] = old["noise"]["shares"]
    classes["calls"] = rows["held"] / [each.units for each in cell.classes]
    classes["departure"] = totals["departure"] * rows["speed"]
    classes["log_speed"] = np.log(totals["steady_departure"] * rows["speed"])
    # A speed is as sure as the departures that it was learned from.
    departed = np.maximum(rows["departed"], 0) + _PRIOR_DEPARTURES
    traffic.covariance[count:, count:] = 1 / totals["gaps"] + np.diag(1 / departed)
