"""What a channel is worth to try, beyond what it is expected to deliver."""

import math

from app.channels.learners.adaptive.state import ALL, HAZARDS, Models, SharedArm, State
from app.kernel.jit import jitable

_LIFE = 500.0  # the packets that a new device is expected to send
_AGE = 0.2  # and how many more for each that it has sent
_WIDTH = 6.2  # these three fit the bound to regret on the design scenarios
_PER_PACKET = 0.022
_SKEW = 0.3
_RECOVERY = 5e-4  # a lone device with four channels retries a dead one every 300 packets or so
_HEADROOM = 1.8  # how many times the best a channel that recovers may deliver
_PENDING = 5.0  # so at most 0.31 on a channel that nobody has tried, and nothing on a known one


@jitable
def horizon(own: State, weights: Models) -> float:
    """(10): the packets for which what is learned now should hold."""
    life, packets = _LIFE + _AGE * (own.clock - weights.scope[ALL] * own.shocked_at), 0.0
    for model in range(len(HAZARDS)):
        packets += weights.hazard[model] / (1 / life + HAZARDS[model])
    return packets


@jitable
def upper_bound(mean: float, doubt: float, packets: float) -> float:
    """(11): it mimics the finite-horizon Gittins index, in the form of Wilson's score bound."""
    width = _WIDTH * doubt * math.log(1 + _PER_PACKET * packets * doubt)
    a, b = 1 + width * _SKEW, width * (_SKEW * (1 - mean) - mean)
    return mean + (b + math.sqrt(b * b + 4 * a * width * mean * (1 - mean))) / (2 * a)


@jitable
def retry_bound(mean: float, best: float, idle: float, sharers: float) -> float:
    """(12): a channel may have recovered unseen, however seldom those in use have changed."""
    ceiling, promise = min(_HEADROOM * best, 1.0), _RECOVERY * idle * idle / sharers
    return ceiling - 2 * (ceiling - mean) / (1 + math.sqrt(1 + 2 * promise * (1 - mean / ceiling)))


@jitable
def pending(row: SharedArm, plays: float) -> float:
    """(13): without it, all who ask before their outcomes come would try one unknown channel."""
    known = row.mean_weight + 4
    return _PENDING * row.choices / ((row.choices + known) * (known * (1 + plays)) ** 2)
