"""MCTopM (Besson and Kaufmann, 2018), for N players who know N and can't talk to each other.

A player keeps its channel while that is among its N best by kl-UCB on what it has sensed, and
gives way after a collision only until it is seated. Departures from the slides' version:
- Their line 2, which plays the best index in every slot, would cancel the rest and is left out.
- As in the paper, a player whose channel leaves the top N moves to one that ranked below it before.
- A player sits down only on a free channel. A busy one hides collisions, and two players who
  sat down together would never part.

>>> from app.channels.bandit import Bandit
>>> bandit = Bandit(channels=[11, 12, 13], algorithm="mc-top-n", params={"players": 2}, seed=1)
>>> for channel, acks in [(11, 10), (12, 80), (13, 90)]:
...     bandit.observe(channel, plays=100, acks=acks)
>>> for _ in range(20):  # another player is seated on 13
...     channel = bandit.choose()
...     bandit.observe(channel, acks=channel != 13, free=True, collision=channel == 13)
>>> bandit.status()
{'seat': 12}
"""

from typing import Any

from pydantic import Field

from app.channels.learner import Device, Learner, Network, Offer, Outcome, Shape
from app.channels.learners.confidence import kl_bound, log_total
from app.channels.learners.multi_player.sensing import collisions, vacancies
from app.channels.learners.selection import any_arm, keep_best
from app.channels.learners.tally import SUCCESSES, TALLY, TRIALS, add_trials
from app.contract import limits
from app.kernel.jit import jitable
from app.kernel.parameters import Parameters


class TopParameters(Parameters):
    players: int = Field(
        default=2, ge=1, le=limits.CHANNELS, description="N: how many devices share the channels."
    )


_PLAYERS = 0
_ARM, _STATE = range(2)  # of `own`
_ADRIFT, _STANDING, _SEATED = range(3)  # adrift: new, or collided while standing
_PREVIOUS_INDEX = TALLY  # an arm's row: a tally of its vacancies, then this
_ADVISED = 1.0


@jitable
def _in_top(offer: Offer, own_arm: int, players: int) -> bool:
    better = 0
    for arm in range(len(offer.allowed)):
        if offer.allowed[arm] and offer.scores[arm] > offer.scores[own_arm]:
            better += 1
    return bool(offer.allowed[own_arm]) and better < players


@jitable
def _keep_risers(device: Device, offer: Offer, last: int) -> None:
    """Leave the arms whose previous index was at most the last arm's, if there are any."""
    risers, found = offer.allowed.copy(), False
    for arm in range(len(risers)):
        if device.arms[arm, _PREVIOUS_INDEX] > device.arms[last, _PREVIOUS_INDEX]:
            risers[arm] = False
        found = found or risers[arm]
    if found:
        for arm in range(len(risers)):
            offer.allowed[arm] = risers[arm]


@jitable
def choose(network: Network, device: Device, offer: Offer) -> tuple[int, float]:
    own, players, level = device.own, int(network.params[_PLAYERS]), log_total(device.plays)
    for arm in range(len(offer.allowed)):
        bound = kl_bound(device.arms[arm, TRIALS], device.arms[arm, SUCCESSES], level)
        offer.scores[arm] = bound - network.costs[arm]
    last = int(own[_ARM])
    left_top = not _in_top(offer, last, players)
    if left_top or own[_STATE] == _ADRIFT:
        keep_best(offer.scores, offer.allowed, players, device.rng)
        if left_top:
            _keep_risers(device, offer, last)
        own[_ARM], own[_STATE] = any_arm(offer.allowed, device.rng), _STANDING
    for arm in range(len(offer.allowed)):
        device.arms[arm, _PREVIOUS_INDEX] = offer.scores[arm]
    return int(own[_ARM]), _ADVISED


@jitable
def learn(network: Network, device: Device, outcome: Outcome) -> None:
    own, sent = device.own, vacancies(outcome)
    add_trials(device.arms[outcome.arm], outcome.plays, sent)
    if outcome.note == _ADVISED and outcome.arm == own[_ARM] and own[_STATE] == _STANDING:
        if collisions(outcome) > 0:
            own[_STATE] = _ADRIFT
        elif sent > 0:
            own[_STATE] = _SEATED


def status(network: Network, device: Device, channels: list[int | str]) -> dict[str, Any]:
    return {"seat": channels[int(device.own[_ARM])] if device.own[_STATE] == _SEATED else None}


MC_TOP_N = Learner(
    choose,
    learn,
    parameters=TopParameters,
    shape=lambda parameters: Shape(own=2, per_arm=TALLY + 1),
    status=status,
    senses=True,
)
