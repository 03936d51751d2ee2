"""Whether the requests' times say anything of the calls: (7) of docs/fitted.md.

Batched or replayed requests carry times that don't.
"""

import math

from app.admission.learner import Call
from app.admission.state import CellState
from app.admission.traffic.state import TrafficState
from app.kernel.jit import jitable

_CLOCK_MEMORY = 300.0  # calls
_CLOCK_EVIDENCE = 2.0  # the lead at which the clock is trusted; a call gives twice that at most


@jitable
def clock_is_trusted(traffic: TrafficState) -> bool:
    return traffic.estimates.clock_lead > _CLOCK_EVIDENCE


@jitable
def _lasting(hazard: float) -> float:
    """(1 − exp(−hazard)) / hazard, to 4%."""
    return 1 / (1 + hazard / 2 + hazard * hazard / (12 + 2 * hazard))


@jitable
def judge_clock(cell: CellState, traffic: TrafficState, call: Call) -> None:
    estimates, usual = traffic.estimates, cell.tally.usual_gap
    if not clock_is_trusted(traffic):
        estimates.ticks_per_second = 1 / usual if usual > 0 else 0.0
    gaps, untimed, timed, variance = call.elapsed / max(usual, 1e-30), 0.0, 0.0, 1.0
    for index, own in enumerate(traffic.classes):
        units = cell.classes[index].units
        hazard = math.exp(own.log_speed) * usual * estimates.ticks_per_second
        freed = (own.calls * hazard - estimates.unseen * (index == cell.tally.protected)) * units
        untimed += freed / (1 + hazard)
        timed += freed * gaps * _lasting(hazard * gaps)
        variance += 2 * own.calls * hazard / (1 + hazard) * units * units
    fall = cell.tally.left_busy - call.busy
    lead = ((fall - untimed) ** 2 - (fall - timed) ** 2) / variance
    estimates.clock_lead += (
        min(max(lead, -2 * _CLOCK_EVIDENCE), 2 * _CLOCK_EVIDENCE)
        - estimates.clock_lead / _CLOCK_MEMORY
    )
