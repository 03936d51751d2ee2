"""What a device learner is given, and what it must provide.

An arm is a channel's position among all the channels that the network has ever had. A removed
channel stays as an inactive arm, and an added one gets zeros: all zeros must mean "knows nothing".
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from app.kernel.jit import Floats, Mask, jitable
from app.kernel.parameters import Parameters


class Device(NamedTuple):
    """One device's state. `own` and `arms` are the learner's, and are stored as float32."""

    plays: Floats  # per arm, exact over its lifetime, with the outcome being learned counted in
    acks: Floats
    own: Floats
    arms: Floats  # a row per arm
    rng: Floats
    tag: float  # a positive hash of the device's id


class Pool(NamedTuple):
    """Statistics of a whole network. `own` and `arms` are the learner's."""

    plays: Floats  # per arm, over the network's lifetime
    acks: Floats
    recent_plays: Floats  # the same, fading as newer feedback comes
    recent_acks: Floats
    own: Floats
    arms: Floats  # a row per arm


class Network(NamedTuple):
    params: Floats
    active: Mask
    costs: Floats
    margins: Floats  # per arm, its link margin in dB where the arms are ordered; else NaN
    pool: Pool  # as it stood before this batch: read only
    news: Pool  # starts each batch at zero: add to it, and `merge` takes it into the pool


class Outcome(NamedTuple):
    arm: int
    plays: float
    acks: float
    free: float  # 1, 0, or -1 when not reported
    collision: float  # likewise
    note: float  # what `choose` returned with this arm; 0 if it wasn't the advice


class Offer(NamedTuple):
    """What one request may choose from."""

    allowed: Mask  # active, allowed by the request, and free in the slot; never empty
    scores: Floats  # scratch, one per arm
    holders: Floats  # per arm, the tag of the device that has it in this slot, or 0
    board: Floats  # the learner's, shared by all requests of this slot; starts at zero


class Shape(NamedTuple):
    """How many numbers a learner keeps. Only `own` may depend on the parameters."""

    own: int = 0  # a change cuts it short or pads it with zeros
    per_arm: int = 0
    pool_own: int = 0
    pool_per_arm: int = 0
    board_per_arm: int = 0


@jitable
def learn_nothing(network: Network, device: Device, outcome: Outcome) -> None:
    """For learners that need only the lifetime counts."""


@jitable
def add_news(network: Network, news: Pool) -> None:
    pool = network.pool
    for index in range(len(pool.own)):
        pool.own[index] += news.own[index]
    for arm in range(pool.arms.shape[0]):
        for index in range(pool.arms.shape[1]):
            pool.arms[arm, index] += news.arms[arm, index]


def lifetime_belief(network: Network, device: Device) -> tuple[Floats, Floats]:
    return np.add(device.acks, 1), np.subtract(device.plays + 1, device.acks)


@dataclass(frozen=True)
class Learner:
    """`choose`, `learn` and `merge` are `jitable`. The rest serves the tables."""

    choose: Callable[[Network, Device, Offer], tuple[int, float]]  # the arm, and a note
    learn: Callable[[Network, Device, Outcome], None] = learn_nothing
    merge: Callable[[Network, Pool], None] = add_news  # runs before the pool's counts are added
    parameters: type[Parameters] = Parameters
    shape: Callable[[Any], Shape] = lambda parameters: Shape()
    # Per arm, the two parameters of a Beta distribution of its delivery ratio now.
    belief: Callable[[Network, Device], tuple[Floats, Floats]] = lifetime_belief
    # More fields for the device's status, given the channel of each arm.
    status: Callable[[Network, Device, list[int | str]], dict[str, Any]] = lambda *state: {}
    senses: bool = False  # takes `free` and `collision`
    slotted: bool = False  # needs `slot`
    # The fields, of "costs", "allowed" and "plays", that it must refuse.
    refuses: frozenset[str] = frozenset()
