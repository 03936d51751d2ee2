"""How many devices are on each setting, and which links are weak, with no pass over them all.

A device is counted under the day when it was last heard, and only two days are kept. So one that
falls silent or is deleted drops out by itself.
"""

import math

import numpy as np

from app.channels.learners.lorawan.state import Band, Census, Link, Shared, Standing
from app.channels.lorawan.regions import MOST_SETTINGS
from app.channels.lorawan.uplink import AdviceRow
from app.kernel.jit import jitable

DAY_SECONDS = 86_400

_LOSS_GRADES = np.array([0.5, 0.3, 0.2, 0.1, 0.05, 0.02])  # a link that loses less isn't weak
_BENEFIT_FRAMES = 10.0  # counted as delivered, so that a new link's first loss doesn't list it
_JUDGED_AFTER = 16  # heard frames; until then a link may only seem unable to meet the target


@jitable
def census_of(pool: Shared, day: int) -> Census:
    return pool.odd_day if day % 2 else pool.even_day


@jitable
def enrol(band: Band, pool: Shared, link: Link, arm: int, answer: AdviceRow) -> None:
    standing, today = link.standing, math.floor(link.seen_at / DAY_SECONDS)
    day, grade = standing.day, standing.grade
    if day >= today - 1:
        _add(census_of(pool, day), standing, -1.0)
    standing.day, standing.arm, pool.new_day = today, arm, today
    standing.below_target = link.heard >= _JUDGED_AFTER and link.least_loss > band.tolerated_loss
    standing.refusing = link.commands.paused_for > 0
    standing.grade = _grade(link)
    _add(census_of(pool, today), standing, 1.0)
    if standing.grade != grade:
        answer.left = grade
    if standing.grade != grade or day != today:  # daily, which mends an entry lost to a race
        answer.joined = standing.grade


@jitable
def _grade(link: Link) -> int:
    """Lower is worse, and those below the target come first. 0 for a link that isn't weak."""
    loss, grade = (link.recent_sent - link.recent_heard) / (link.recent_sent + _BENEFIT_FRAMES), 1
    for bound in _LOSS_GRADES:
        grade += loss < bound
    if link.standing.below_target:
        return 10 + grade
    return 20 + grade if grade <= len(_LOSS_GRADES) else 0


@jitable
def _add(census: Census, standing: Standing, sign: float) -> None:
    census.devices[standing.arm] += sign
    census.below_target += sign * standing.below_target
    census.refusing += sign * standing.refusing


@jitable
def merge_census(pool: Shared, delta: Shared) -> None:
    today = int(delta.new_day)
    for day in (today - 1, today):
        if today > 0 and day >= pool.day - 1:
            total, added = census_of(pool, day), census_of(delta, day)
            kept = 1.0 if day <= pool.day else 0.0
            total.below_target = kept * total.below_target + added.below_target
            total.refusing = kept * total.refusing + added.refusing
            for arm in range(MOST_SETTINGS):
                total.devices[arm] = kept * total.devices[arm] + added.devices[arm]
    pool.day = max(pool.day, today)
