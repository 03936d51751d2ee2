"""Trials and successes in the first two numbers of a row that is stored as float32."""

from app.kernel.jit import Floats, jitable

TRIALS, SUCCESSES = range(2)
TALLY = 2  # numbers in a tally

_MOST = 2.0**20  # well short of where float32 would lose a single trial


@jitable
def add_trials(tally: Floats, trials: float, successes: float) -> None:
    """Past a million trials, the ratio is kept and the count is not."""
    kept = min(1.0, _MOST / max(tally[TRIALS] + trials, 1.0))
    tally[TRIALS] = (tally[TRIALS] + trials) * kept
    tally[SUCCESSES] = min((tally[SUCCESSES] + successes) * kept, tally[TRIALS])


@jitable
def success_rate(tally: Floats) -> float:
    """The posterior mean, from a flat prior."""
    return float((tally[SUCCESSES] + 1) / (tally[TRIALS] + 2))
