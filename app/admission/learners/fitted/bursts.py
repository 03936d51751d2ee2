"""Whether calls come in bursts, from the gaps between them: (20) of docs/fitted.md."""

from app.admission.learner import Call
from app.admission.learners.fitted.state import schedule_of
from app.admission.state import CellState
from app.kernel.jit import jitable

_MEAN_MEMORY = 200.0  # calls: longer than a surge, and shorter than a change of load
_VARIANCE_MEMORY = 2_000.0  # the excess is then known to 0.04
_POISSON_GAPS = 100.0  # the prior, so that the first few gaps show nothing
_LONGEST_GAP = 10.0  # mean gaps, so that one lull is no evidence
_BY_CHANCE = 0.08  # of excess: two standard errors
_PLAINLY_BURSTY = 0.25  # a quarter of what calls in pairs have


@jitable
def note_gap(cell: CellState, call: Call) -> None:
    if not call.timed:
        return
    schedule = schedule_of(cell)
    schedule.gaps = min(schedule.gaps + 1, _VARIANCE_MEMORY)
    schedule.mean_gap += (call.elapsed - schedule.mean_gap) / min(schedule.gaps, _MEAN_MEMORY)
    gap = min(call.elapsed / (schedule.mean_gap + 1e-12), _LONGEST_GAP)
    excess = gap * gap / 2 - gap  # 0 on average for exponential gaps
    schedule.excess_variance += (excess - schedule.excess_variance) / (
        schedule.gaps + _POISSON_GAPS
    )


@jitable
def burstiness(cell: CellState) -> float:
    """From 0 for Poisson arrivals to 1."""
    excess = schedule_of(cell).excess_variance - _BY_CHANCE
    return min(max(excess / (_PLAINLY_BURSTY - _BY_CHANCE), 0.0), 1.0)
