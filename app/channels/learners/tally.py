"""Trials and successes, in half the space of exact counts."""

from app.kernel.jit import jitable
from app.kernel.state import Float32, Record

_MOST = 2.0**20  # well short of where float32 would lose a single trial


class Tally(Record):
    trials: Float32
    successes: Float32


@jitable
def add_trials(tally: Tally, trials: float, successes: float) -> None:
    """Past a million trials, the ratio is kept and the count is not."""
    kept = min(1.0, _MOST / max(tally.trials + trials, 1.0))
    tally.trials = (tally.trials + trials) * kept
    tally.successes = min((tally.successes + successes) * kept, tally.trials)


@jitable
def success_rate(tally: Tally) -> float:
    """The posterior mean, from a flat prior."""
    return (tally.successes + 1) / (tally.trials + 2)
