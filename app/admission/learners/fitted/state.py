"""What `fitted` keeps. Its unit of time is the mean gap between reported calls."""

from typing import NamedTuple

import numpy as np

from app.admission.state import CellState
from app.kernel.jit import Floats, jitable
from app.kernel.state import Record

(
    STAGES,  # gaps between calls that were learned from
    MOVEMENT,  # how far `busy` usually moves in one
    UNSEEN,  # the arrival rate of unreported handoffs
    DEPARTURE,  # the rate at which a busy unit comes free, at a SPEED of 1
    STEADY_UNSEEN,  # those two by the longest memory alone, for the status
    STEADY_DEPARTURE,
    PLANNED_DEPARTURE,  # the mean over the busy units, as the thresholds assume it
    SINCE_PLAN,  # calls
    HAD_SPLIT,  # whether the last call had `busy_by_class`
    FREED,  # means over a gap: units that came free, unit-seconds held, and the squared error
    EXPOSURE,
    FREED_VARIANCE,
    SHADOW_LEFT,  # calls until the cell is taken to follow the advice again
    SAVING,  # in shadow mode, the cost that following the advice would have avoided
    SCALARS,
) = range(15)

# A class's row.
(
    REPORTED,  # its share of the reported calls
    HELD,  # its busy units now
    USUALLY_HELD,
    DEPARTED,  # its calls seen to end
    EXPECTED,  # and how many would have at a SPEED of 1
    SPEED,  # its departure rate over DEPARTURE
    REFUSALS,  # lately
    PREDICTED,  # and how many the model expected
    RATE,  # its arrival rate, as the thresholds assume it
    PLANNED_SPEED,  # likewise, its departure rate over PLANNED_DEPARTURE
    SHARE,  # of the busy units, by the model
    BLOCKING,  # by the model
    LOWEST_BLOCKING,  # if it has a cap: with the cell to itself
    BOOST,  # the logarithm of the factor on its weight that meets its cap
    DEBT,  # refusals beyond its cap
    OVERRULED,  # calls admitted against advice and not yet priced: see `shadow`
    OVERRULED_BUSY,
    OVERRULED_SQUARES,
    TURNED_AWAY,  # likewise, refused against advice
    TURNED_AWAY_BUSY,
    TURNED_AWAY_SQUARES,
    COLUMNS,
) = range(22)

# A row of sums for each memory, then one for the current block: see `estimation`. From COUNTS on
# come each class's calls, then each class's busy units.
(
    LOSS,
    RISE,
    FALL,
    ARRIVAL_ABOVE,
    ARRIVAL_BELOW,
    DEPARTURE_ABOVE,
    DEPARTURE_BELOW,
    CALLS,
    COUNTS,
) = range(9)

MEMORIES = 6


class State(NamedTuple):
    own: Floats
    classes: Floats
    sums: Floats
    noise: Floats  # the variance of a block's errors: in rise, in net change, and in each count


class Number(Record):
    value: float


def layout(capacity: int, classes: int) -> list[tuple[type[Record], int]]:
    sums = (MEMORIES + 1) * (COUNTS + 2 * classes)
    return [(Number, SCALARS + classes * COLUMNS + sums + 2 + classes)]


@jitable
def state_view(cell: CellState) -> State:
    own, classes = cell.learner.view(np.float64), len(cell.classes)
    sums, noise = SCALARS + classes * COLUMNS, len(own) - 2 - classes
    return State(
        own,
        own[SCALARS:sums].reshape((classes, COLUMNS)),
        own[sums:noise].reshape((MEMORIES + 1, COUNTS + 2 * classes)),
        own[noise:],
    )


def carry(old: CellState, new: CellState, origins: list[int]) -> None:
    """Rates don't depend on capacity or weights, so all of them carry over."""
    before, after = state_view(old), state_view(new)
    after.own[:SCALARS] = before.own[:SCALARS]
    after.own[HAD_SPLIT] = 0
    after.sums[:, :COUNTS], after.noise[:2] = before.sums[:, :COUNTS], before.noise[:2]
    for index, origin in enumerate(origins):
        if origin >= 0:
            after.classes[index, :BOOST] = before.classes[origin, :BOOST]
            after.noise[2 + index] = before.noise[2 + origin]
            after.sums[:, COUNTS + index :: len(origins)] = before.sums[
                :, COUNTS + origin :: len(before.classes)
            ]
