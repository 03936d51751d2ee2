"""What links learn from each other: the floor, collisions, fading, drift and steps."""

import math

import numpy as np

from app.channels.learners.lorawan.belief import (
    collision_chance,
    floor_db,
    frame_loss,
    gap_chance,
    mean_and_spread,
    outage_chance,
)
from app.channels.learners.lorawan.fading import (
    FADED,
    FLOOR_WIDTH_DB,
    LAWS,
    LEVELS,
    LOWEST_DB,
    PER_DB,
    position,
)
from app.channels.learners.lorawan.state import LARGEST_STEP_DB, Band, Evidence, Link, Model
from app.channels.lorawan.regions import MOST_RATES, Setting
from app.kernel.jit import jitable

_NETWORK_MEMORY = 200_000.0  # frames: enough to see forty steps at the prior's rate
_LINK_MEMORY = 2_000.0  # frames: two weeks at one in ten minutes

# Each prior is a value, and the evidence that it is worth. The manual has their reasons.
_COLLISIONS, _COLLISIONS_COPIES = 0.001, 200.0  # hopeful, since repeats would hide that it is wrong
_DROPPED, _DROPPED_FRAMES = 2e-4, 200.0
_ALIKE, _ALIKE_FRAMES = 0.2, 5.0
_MOST_ALIKE = 0.95  # so that repeated frames still tell of collisions
_DRIFT, _DRIFT_FRAMES = 0.01, 200.0  # dB² a frame
_STEPS, _STEPS_FRAMES = 2e-4, 4_000.0
_FEWEST_STEPS = 5e-5  # however calm a network has been
_STEP_DB = 6.0  # the mean size of the prior's steps, beyond the smallest
_LAW_CHECKPOINTS = 16.0  # the worth of an even prior: two for each law
_RAREST_LAW = 0.005  # a link can differ from all the others
_FLOOR_INFORMATION, _FLOOR_MEMORY = 1.0, 50.0  # 1/dB²: within 1 dB at first, and 0.15 dB at best
_LOWEST_FLOOR_DB, _HIGHEST_FLOOR_DB = -1.0, 8.0  # too low a floor silences; too high only costs
_OWN_EVENTS = 2.0  # a link's own steps or collisions count as much as the network's after so many
_OWN_DRIFT_FRAMES = 100.0  # likewise for its drift: six checkpoints

_CHECKPOINT_FRAMES = 16  # enough to place the mean within 1 dB under 4 dB of fading
_CHECKPOINT_SPREAD_DB = 2.5  # a vaguer belief can't tell a step from its own error
_SMALLEST_STEP_DB = 4  # about three standard errors of such a move
_MOST_COUNTED = 8  # frames of one gap, so that a stranded device doesn't outweigh the network
_NEGLIGIBLE = 1e-3  # of a level's chance, which would add its tail and no information

_SIZES = np.arange(LARGEST_STEP_DB + 1)
_STEP_SHARES = np.exp(-_SIZES / _STEP_DB) * (_SIZES >= _SMALLEST_STEP_DB)
_STEP_SHARES /= _STEP_SHARES.sum()


@jitable
def estimate(model: Model, evidence: Evidence, link: Link) -> None:
    """The model's parameters for one link, from the network's evidence and its own."""
    model.floor_db = floor_offset(evidence)
    model.dropped = _dropped_share(evidence)
    model.alike = alike_share(evidence)
    for rate in range(MOST_RATES):
        collided, copies = evidence.collided[rate], evidence.copies[rate]
        model.collisions[rate] = _mean(collided, copies, _COLLISIONS, _COLLISIONS_COPIES)
    model.exposure = _mean(link.collided, link.collided_expected, 1.0, _OWN_EVENTS)

    checkpoints = steps = 0.0
    for law in range(LAWS):
        checkpoints += evidence.laws[law]
    for law in range(LAWS):
        share = _mean(evidence.laws[law], checkpoints, 1 / LAWS, _LAW_CHECKPOINTS)
        model.law_prior[law] = _RAREST_LAW + (1 - LAWS * _RAREST_LAW) * share

    own, rates = link.changes, model.step_rates
    drift = _mean(evidence.drift, evidence.watched, _DRIFT, _DRIFT_FRAMES)
    model.drift = _mean(own.drift, own.frames, drift, _OWN_DRIFT_FRAMES)
    for size in range(LARGEST_STEP_DB + 1):
        share = _STEP_SHARES[size]
        rates[size] = _mean(evidence.steps[size], evidence.watched, _STEPS * share, _STEPS_FRAMES)
        rates[size] += _FEWEST_STEPS * share
        steps += rates[size]
    each_way = _mean(own.steps, own.frames * steps, 1.0, _OWN_EVENTS) / 2
    for size in range(LARGEST_STEP_DB + 1):
        rates[size] *= each_way


@jitable
def floor_offset(evidence: Evidence) -> float:
    """Equation 8: how far the gateways' floor is above the table's."""
    offset = evidence.floor_sum / (evidence.floor_information + _FLOOR_INFORMATION)
    return min(max(offset, _LOWEST_FLOOR_DB), _HIGHEST_FLOOR_DB)


@jitable
def alike_share(evidence: Evidence) -> float:
    """Twice r is set aside: were a lossy feed taken for ρ, repeats would stop, and never resume."""
    unsaved = evidence.unsaved - 2 * _dropped_share(evidence) * evidence.repeated
    return min(_mean(unsaved, evidence.savable, _ALIKE, _ALIKE_FRAMES), _MOST_ALIKE)


@jitable
def _dropped_share(evidence: Evidence) -> float:
    return _mean(evidence.dropped, evidence.sure, _DROPPED, _DROPPED_FRAMES)


@jitable
def _mean(total: float, count: float, prior: float, worth: float) -> float:
    return (max(total, 0.0) + prior * worth) / (max(count, 0.0) + worth)


@jitable
def learn_losses(
    model: Model, band: Band, link: Link, pool: Evidence, setting: Setting, lost: int, snr: float
) -> None:
    """Equations 6 and 8: share out a gap and the frame after it among the causes of loss."""
    floor, copies = floor_db(model, band, setting.data_rate), setting.nb_trans
    first, faded, slope = position(LOWEST_DB - floor), 0.0, 0.0
    for level in range(LEVELS):
        if model.levels[level] > _NEGLIGIBLE:
            row = first + PER_DB * level
            for law in range(LAWS):
                faded += model.belief[level, law] * FADED[row, law]
                slope += model.belief[level, law] * (FADED[row - 1, law] - FADED[row + 1, law])
    collision = collision_chance(model, setting.data_rate)
    copy = collision + (1 - collision) * faded
    frame, apart = frame_loss(model, collision, faded, copies), copy**copies
    alike = model.alike if copies > 1 else 0.0

    counted = 0.0
    if lost > 0:
        by_chance = gap_chance(frame, lost)
        counted = min(lost, _MOST_COUNTED) * by_chance / (by_chance + outage_chance(lost))
    pool.frames += counted + 1
    # r goes by the frames that little else could have lost.
    weight = (model.dropped / frame) ** 2
    pool.sure += weight * (counted + 1)
    pool.dropped += weight * (counted - (counted + 1) * (frame - model.dropped))
    if copies > 1:
        pool.repeated += counted + 1
        pool.savable += (counted + 1) * (copy - collision + collision**copies - apart)
        pool.unsaved += counted - (counted + 1) * apart

    # Where copies fade independently, the heard frame's first ones may have been lost too.
    ways = earlier = 0.0
    for failures in range(copies):
        ways += copy**failures
        earlier += failures * copy**failures
    heard = (1 - alike) / (alike + (1 - alike) * ways)
    failed = counted * (1 - alike) * apart / frame * copies + heard * earlier
    sent, collided = failed + heard * ways, failed * collision / copy
    pool.copies[setting.data_rate] += sent
    pool.collided[setting.data_rate] += collided
    kept, expected = 1 - sent / _LINK_MEMORY, sent * model.collisions[setting.data_rate]
    link.collided = link.collided * kept + collided
    link.collided_expected = link.collided_expected * kept + expected

    score = (failed / copy + counted * alike / frame) * (1 - collision) * slope * PER_DB / 2
    score -= 1 / (1 + math.exp(min((snr - floor) / FLOOR_WIDTH_DB, 40.0))) / FLOOR_WIDTH_DB
    pool.floor_information += score * score
    pool.floor_sum += score * score * model.floor_db + score


@jitable
def learn_changes(model: Model, link: Link, pool: Evidence, frames: int) -> None:
    """Equation 7: how far the mean has moved since the last checkpoint."""
    link.since_checkpoint += min(frames, _CHECKPOINT_FRAMES)
    mean, spread = mean_and_spread(model)
    link.snr_db = mean
    if link.since_checkpoint < _CHECKPOINT_FRAMES or spread > _CHECKPOINT_SPREAD_DB:
        return
    if link.has_checkpoint:
        own, move = link.changes, abs(mean - link.checkpoint_db)
        size = min(round(move), LARGEST_STEP_DB)
        steps, drift = (1.0, 0.0) if size >= _SMALLEST_STEP_DB else (0.0, move * move)
        kept = math.exp(-link.since_checkpoint / _LINK_MEMORY)
        own.frames = own.frames * kept + link.since_checkpoint
        own.steps, own.drift = own.steps * kept + steps, own.drift * kept + drift
        pool.watched += link.since_checkpoint
        pool.steps[size] += steps
        pool.drift += drift
    for law in range(LAWS):
        pool.laws[law] += model.laws[law]
    link.checkpoint_db, link.since_checkpoint, link.has_checkpoint = mean, 0, True


@jitable
def merge_evidence(pool: Evidence, delta: Evidence) -> None:
    kept = math.exp(-delta.frames / _NETWORK_MEMORY)
    pool.frames = pool.frames * kept + delta.frames
    pool.dropped = pool.dropped * kept + delta.dropped
    pool.sure = pool.sure * kept + delta.sure
    pool.repeated = pool.repeated * kept + delta.repeated
    pool.savable = pool.savable * kept + delta.savable
    pool.unsaved = pool.unsaved * kept + delta.unsaved
    pool.watched = pool.watched * kept + delta.watched
    pool.drift = pool.drift * kept + delta.drift
    for rate in range(MOST_RATES):
        pool.copies[rate] = pool.copies[rate] * kept + delta.copies[rate]
        pool.collided[rate] = pool.collided[rate] * kept + delta.collided[rate]
    for law in range(LAWS):
        pool.laws[law] = pool.laws[law] * kept + delta.laws[law]
    for size in range(LARGEST_STEP_DB + 1):
        pool.steps[size] = pool.steps[size] * kept + delta.steps[size]
    kept = math.exp(-delta.floor_information / _FLOOR_MEMORY)
    pool.floor_information = pool.floor_information * kept + delta.floor_information
    pool.floor_sum = pool.floor_sum * kept + delta.floor_sum
