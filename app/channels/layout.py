"""Where each number lies in a device's record and in a network's pool.

A device, in float64: two words left to the store, the next decision id, the random stream, the
server's time when last seen, plays per arm, acks per arm. Then in float32: open decisions, `own`,
`arms`.

A pool, all float64: the latest `at`, `own`, then a row per arm, so a new arm only appends.
"""

import numpy as np
from numpy.typing import NDArray

from app.channels.learner import Device, Network, Pool, Shape
from app.channels.open_decisions import AGE, COLUMNS, HELD
from app.kernel.jit import Floats, jitable

NEXT_ID, RNG, SEEN_AT, COUNTS = 2, 3, 4, 5
TABLE = HELD * COLUMNS

POOL_SEEN_AT = 0
_POOL_COUNTS = 4

ACTIVE, COST, MARGIN = range(3)  # the rows of a network's table of arms


@jitable
def narrow_span(arms: int, shape: Shape) -> tuple[int, int]:
    """The float32 part of a device, counted in float32 words."""
    start = 2 * (COUNTS + 2 * arms)
    return start, start + TABLE + shape.own + arms * shape.per_arm


def device_words(arms: int, shape: Shape) -> int:
    return (narrow_span(arms, shape)[1] + 1) // 2


def pool_words(arms: int, shape: Shape) -> int:
    return 1 + shape.pool_own + arms * (_POOL_COUNTS + shape.pool_per_arm)


@jitable
def device_view(words: Floats, widened: Floats, arms: int, shape: Shape, tag: float) -> Device:
    """`widened` is the float32 part, as float64."""
    return Device(
        words[COUNTS : COUNTS + arms],
        words[COUNTS + arms : COUNTS + 2 * arms],
        widened[TABLE : TABLE + shape.own],
        widened[TABLE + shape.own :].reshape((arms, shape.per_arm)),
        words[RNG : RNG + 1],
        tag,
    )


@jitable
def pool_view(words: Floats, arms: int, shape: Shape) -> Pool:
    rows = words[1 + shape.pool_own :].reshape((arms, _POOL_COUNTS + shape.pool_per_arm))
    own = words[1 : 1 + shape.pool_own]
    return Pool(rows[:, 0], rows[:, 1], rows[:, 2], rows[:, 3], own, rows[:, _POOL_COUNTS:])


@jitable
def network_view(
    params: Floats, table: Floats, shape: Shape, pool: Floats, news: Floats
) -> Network:
    arms = table.shape[1]
    active = np.empty(arms, np.bool_)
    for arm in range(arms):
        active[arm] = table[ACTIVE, arm] > 0
    return Network(
        params,
        active,
        table[COST],
        table[MARGIN],
        pool_view(pool, arms, shape),
        pool_view(news, arms, shape),
    )


def narrow_part(words: Floats, arms: int, shape: Shape) -> NDArray[np.float32]:
    return words.view(np.float32)[slice(*narrow_span(arms, shape))]


def skip_ids(words: Floats, arms: int, count: int) -> None:
    """Pass over the next decision ids. The open decisions keep theirs."""
    words[NEXT_ID] += count
    ages = narrow_part(words, arms, Shape()).reshape(HELD, COLUMNS)[:, AGE]
    ages[ages > 0] += count


def reshape_device(words: Floats, old_arms: int, old: Shape, arms: int, new: Shape) -> Floats:
    """The same device, after its network gained arms or a parameter changed its size."""
    grown = np.zeros(device_words(arms, new))
    grown[: COUNTS + old_arms] = words[: COUNTS + old_arms]
    grown[COUNTS + arms :][:old_arms] = words[COUNTS + old_arms :][:old_arms]
    source, target = narrow_part(words, old_arms, old), narrow_part(grown, arms, new)
    kept = TABLE + min(old.own, new.own)
    target[:kept] = source[:kept]
    target[TABLE + new.own :][: old_arms * old.per_arm] = source[TABLE + old.own :]
    return grown
