"""The counts that are kept of every device and network, whatever the learner."""

import math

from app.channels.learner import Device, Outcome, Pool
from app.kernel.jit import jitable

_RECENT_PLAYS_PER_ARM = 250.0  # how much feedback the pool's recent counts remember


@jitable
def count(pool: Pool, device: Device, outcome: Outcome) -> None:
    own, shared = device.arms[outcome.arm], pool.arms[outcome.arm]
    own.plays += outcome.plays
    own.acks += outcome.acks
    shared.plays += outcome.plays
    shared.acks += outcome.acks


@jitable
def merge_counts(pool: Pool, delta: Pool) -> None:
    arms, fresh = len(pool.arms), 0.0
    for arm in range(arms):
        fresh += delta.arms[arm].plays
    kept = math.exp(-fresh / (_RECENT_PLAYS_PER_ARM * arms))
    for arm in range(arms):
        total, added = pool.arms[arm], delta.arms[arm]
        total.plays += added.plays
        total.acks += added.acks
        total.recent_plays = total.recent_plays * kept + added.plays
        total.recent_acks = total.recent_acks * kept + added.acks
    if delta.own.updated_at > 0:
        pool.own.updated_at = delta.own.updated_at
