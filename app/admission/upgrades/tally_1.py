"""Version 1 of the tally: the number of classes, their thresholds, the totals, a row a class."""

import numpy as np

from app.admission.state import CellState, ClassTally, traffic_state
from app.admission.traffic.state import ClassEstimates, ClassMemory, Memory
from app.admission.upgrades.floats import float_row
from app.kernel.state import copy_fields, table

_TOTALS = float_row(
    "_capacity _protected rng next_id decisions cost seen_at clock usual_gap left_busy stage_id"
    " stage_cost stage_seconds feedbacks unexplained unseen_refusals usual_refusals recent_calls"
    " latest_calls latest_seconds shadowed differed"
)
_CLASS = float_row(
    "_weight _units _cap offered blocked recent_offered recent_blocked recent_closed latest_offered"
)


def upgrade(stored: bytes, cell: CellState) -> bytes:
    count = len(cell.classes)
    parts = [
        ("", "<f8"),
        ("thresholds", "<f8", count),
        ("totals", _TOTALS),
        ("rows", _CLASS, count),
    ]
    [old], classes = np.frombuffer(stored, parts, 1), table(ClassTally, cell.classes)
    copy_fields(old["totals"], cell.tally)
    copy_fields(old["rows"], classes)
    for name in ("threshold", "lowest_threshold", "highest_threshold"):
        classes[name] = old["thresholds"]
    blocking = classes["recent_blocked"] / np.maximum(classes["recent_offered"], 1e-9)
    classes["latest_blocked"] = classes["latest_offered"] * blocking
    calls, seconds = old["totals"]["latest_calls"], old["totals"]["latest_seconds"]
    if seconds > 1e-9:
        estimates, shares, memories, class_memories, _ = traffic_state(cell)
        estimates.call_seconds, estimates.ticks_per_second = seconds / calls, calls / seconds
        table(ClassEstimates, shares)["share"] = classes["latest_offered"] / calls
        table(Memory, memories)[["calls", "timed_calls", "seconds"]][:-1] = calls, calls, seconds
        table(ClassMemory, class_memories)["calls"].reshape(-1, count)[:-1] = classes[
            "latest_offered"
        ]
    cell.tally.in_shadow = 0 < cell.tally.shadowed == cell.tally.decisions
    return stored[old.nbytes :]
