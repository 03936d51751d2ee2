"""What the multi-player learners read from an outcome, whichever of its fields were reported."""

from app.channels.learner import Outcome
from app.kernel.jit import jitable


@jitable
def vacancies(outcome: Outcome) -> float:
    """The plays that found the channel free. An ack or a collision shows that it was."""
    if outcome.free >= 0:
        return outcome.free * outcome.plays
    return outcome.plays if outcome.collision > 0 else outcome.acks


@jitable
def collisions(outcome: Outcome) -> float:
    """The transmissions that collided. Unless told, those lost on a free channel."""
    if outcome.collision == 0:
        return 0.0
    return max(vacancies(outcome) - outcome.acks, 0.0)
