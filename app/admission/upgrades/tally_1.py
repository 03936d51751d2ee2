"""Version 1 of the tally: the number of classes, their thresholds, the totals, a row a class."""

import numpy as np

from app.admission.state import CellState, ClassTally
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
    classes["threshold"] = old["thresholds"]
    cell.tally.in_shadow = 0 < cell.tally.shadowed == cell.tally.decisions
    return stored[old.nbytes :]
