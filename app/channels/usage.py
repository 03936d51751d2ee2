"""What is counted of every device and network, whatever the learner: the tables come from it."""

import math

from app.channels.learner import Device, Outcome, Pool
from app.channels.learners.confidence import change_nats
from app.channels.open_decisions import HELD
from app.channels.state import PoolArm
from app.kernel.jit import jitable

_LARGEST_REPORT = 1_000.0  # plays; in all but the exact counts, a larger one weighs no more
_REGULAR = 6  # a device uses a channel regularly if so many of its latest decisions are for it
_CHANGE_NATS = math.log(1_000)  # three losses in a row on a channel that delivered 97%
_EVIDENCE_PLAYS = 250.0  # the most that a channel's estimate rests on


@jitable
def count(pool: Pool, device: Device, outcome: Outcome) -> None:
    state, own, shared = device.own, device.arms[outcome.arm], pool.arms[outcome.arm]
    weight = min(outcome.plays, _LARGEST_REPORT)
    if _is_regular(device, outcome.arm):
        shared.regular_plays += weight
        shared.regulars_best += weight * _best_delivery(device)
    own.plays += outcome.plays
    own.acks += outcome.acks
    own.reported_minute = int(outcome.at / 60)
    shared.plays += outcome.plays
    shared.acks += outcome.acks
    shared.recent_plays += weight
    shared.recent_acks += weight * outcome.acks / outcome.plays
    shared.unmerged_at = outcome.at
    pool.own.reports += 1
    pool.own.devices += not state.has_reported
    state.has_reported, state.reported_arm = True, outcome.arm


@jitable
def _is_regular(device: Device, arm: int) -> bool:
    advised, decisions = 0, device.own.decisions
    for place in range(HELD):
        advised += decisions[place].made and decisions[place].arm == arm
    return advised >= _REGULAR


@jitable
def _best_delivery(device: Device) -> float:
    best = 0.0
    for arm in range(len(device.arms)):
        best = max(best, device.arms[arm].acks / (device.arms[arm].plays + 2))
    return best


@jitable
def merge_counts(pool: Pool, delta: Pool) -> None:
    own, arms, fresh = pool.own, len(pool.arms), 0.0
    if delta.own.updated_at > 0:
        own.previous_at, own.updated_at = own.updated_at, delta.own.updated_at
    own.reports += delta.own.reports
    own.devices += delta.own.devices
    for arm in range(arms):
        fresh += delta.arms[arm].recent_plays
    # "Recent" is about ten reports a device. Unplayed channels go stale twenty times as slowly.
    memory = min(max(10 * own.devices, 200.0), 20_000.0)
    kept = math.exp(-delta.own.reports / memory)
    ageing = fresh / max(20 * memory, 1_000.0 * arms)
    for arm in range(arms):
        total, added = pool.arms[arm], delta.arms[arm]
        total.plays += added.plays
        total.acks += added.acks
        total.recent_plays = total.recent_plays * kept + added.recent_plays
        total.recent_acks = total.recent_acks * kept + added.recent_acks
        total.regular_plays = total.regular_plays * kept + added.regular_plays
        total.regulars_best = total.regulars_best * kept + added.regulars_best
        total.staleness += ageing
        total.unmerged_at = 0
        if added.plays > 0:
            total.reported_at = added.unmerged_at or own.updated_at
            _weigh(total, added.recent_plays, min(max(added.recent_acks, 0.0), added.recent_plays))


@jitable
def _weigh(row: PoolArm, plays: float, acks: float) -> None:
    """Page's (1954) test, on the Bayes factor of "the delivery ratio changed" against "it held"."""
    kept = math.exp(-row.staleness)
    old, old_acks = row.run_plays * kept, row.run_acks * kept
    new, new_acks = row.suspect_plays * kept + plays, row.suspect_acks * kept + acks
    changed = change_nats(old, old_acks, new, new_acks)
    if changed > _CHANGE_NATS:
        old, old_acks, new, new_acks = new, new_acks, 0.0, 0.0
    elif changed <= 1e-9 or new > _EVIDENCE_PLAYS:
        old, old_acks, new, new_acks = old + new, old_acks + new_acks, 0.0, 0.0
    kept = _EVIDENCE_PLAYS / max(old, _EVIDENCE_PLAYS)
    row.run_plays, row.run_acks, row.staleness = old * kept, old_acks * kept, 0.0
    row.suspect_plays, row.suspect_acks = new, new_acks
