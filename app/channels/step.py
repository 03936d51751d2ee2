"""One network's requests, in order: credit the feedback, learn from it, choose."""

import math

import numpy as np
from numpy.typing import NDArray

from app.channels.layout import (
    NEXT_ID,
    POOL_SEEN_AT,
    TABLE,
    device_view,
    narrow_span,
    network_view,
    pool_view,
)
from app.channels.learner import Device, Learner, Network, Offer, Outcome, Pool, Shape
from app.channels.open_decisions import COLUMNS, HELD, NOTE, close, find, newest_open, remember
from app.contract.feedback import APPLIED, DUPLICATE, EXPIRED, NO_DECISION
from app.kernel.jit import Floats, Kernel, Mask, jitable

# The columns of a request. DEVICE, MASK and BOARD are rows of the other arguments. PLAYS is 0
# without feedback, MASK is -1 when no decision is wanted, and the others are -1 when not given.
DEVICE, TAG, AT, MASK, BOARD, DECISION, ARM, PLAYS, ACKS, FREE, COLLISION = range(11)
REQUEST_COLUMNS = 11

# The columns of an answer: the arm or -1, the decision's id, the feedback's status, and its arm.
CHOSEN, ISSUED, STATUS, CREDITED = range(4)
ANSWER_COLUMNS = 4

_RECENT_PLAYS_PER_ARM = 250.0  # how much feedback the pool's recent counts remember

_SIGNATURE = (
    "f8[::1] f8[:,::1] i8[::1] f8[:,::1] f8[::1] f8[:,::1] f4[:,::1]"
    " b1[:,::1] f8[:,::1] f8[:,::1] i8[:,::1]"
)


@jitable
def _credit(table: Floats, next_id: float, request: Floats) -> tuple[int, int, float]:
    """The feedback's status, the arm that it is about, and the learner's note on that choice."""
    arm = int(request[ARM])
    if request[DECISION] == NO_DECISION:
        row = newest_open(table, arm)
        if row < 0:
            return APPLIED, arm, 0.0
    else:
        row = find(table, next_id - request[DECISION])
        if row < 0:
            return EXPIRED, -1, 0.0
    advised = close(table, row)
    if advised < 0:
        return DUPLICATE, -1, 0.0
    if arm < 0 or arm == advised:
        return APPLIED, advised, table[row, NOTE]
    return APPLIED, arm, 0.0


@jitable
def _count(network: Network, device: Device, outcome: Outcome) -> None:
    arm, news = outcome.arm, network.news
    device.plays[arm] += outcome.plays
    device.acks[arm] += outcome.acks
    news.plays[arm] += outcome.plays
    news.acks[arm] += outcome.acks
    news.recent_plays[arm] += outcome.plays
    news.recent_acks[arm] += outcome.acks


@jitable
def _merge_counts(pool: Pool, news: Pool) -> None:
    arms, fresh = len(pool.plays), 0.0
    for arm in range(arms):
        fresh += news.recent_plays[arm]
    kept = math.exp(-fresh / (_RECENT_PLAYS_PER_ARM * arms))
    for arm in range(arms):
        pool.plays[arm] += news.plays[arm]
        pool.acks[arm] += news.acks[arm]
        pool.recent_plays[arm] = pool.recent_plays[arm] * kept + news.recent_plays[arm]
        pool.recent_acks[arm] = pool.recent_acks[arm] * kept + news.recent_acks[arm]


@jitable
def _narrow_offer(offer: Offer, mask: Mask, tag: float) -> tuple[int, int]:
    """Leave the free arms allowed. Gives their number, and the arm that the device holds or -1."""
    free, held = 0, -1
    for arm in range(len(mask)):
        offer.allowed[arm] = mask[arm] and offer.holders[arm] == 0
        if offer.allowed[arm]:
            free += 1
        elif mask[arm] and offer.holders[arm] == tag:
            held = arm
    return free, held


def step_kernel(learner: Learner) -> Kernel:
    choose, learn, merge, slotted = learner.choose, learner.learn, learner.merge, learner.slotted

    def step(
        params: Floats,
        arm_table: Floats,
        sizes: NDArray[np.int64],
        pools: Floats,
        news: Floats,
        devices: Floats,
        narrow_devices: NDArray[np.float32],
        masks: Mask,
        boards: Floats,
        requests: Floats,
        answers: NDArray[np.int64],
    ) -> None:
        """`pools` holds the pool, then other workers' news. All news ends up in `pools[0]`."""
        arms = arm_table.shape[1]
        shape = Shape(sizes[0], sizes[1], sizes[2], sizes[3], sizes[4])
        network = network_view(params, arm_table, shape, pools[0], news)
        for row in range(1, len(pools)):
            earlier = pool_view(pools[row], arms, shape)
            merge(network, earlier)
            _merge_counts(network.pool, earlier)
            if pools[row, POOL_SEEN_AT] > 0:
                pools[0, POOL_SEEN_AT] = pools[row, POOL_SEEN_AT]

        start, end = narrow_span(arms, shape)
        widened = np.empty(end - start)
        table = widened[:TABLE].reshape((HELD, COLUMNS))
        allowed, scores = np.empty(arms, np.bool_), np.zeros(arms)
        for row in range(len(requests)):
            request, answer = requests[row], answers[row]
            words = devices[int(request[DEVICE])]
            narrow = narrow_devices[int(request[DEVICE]), start:end]
            for index in range(len(widened)):
                widened[index] = narrow[index]
            device = device_view(words, widened, arms, shape, request[TAG])
            news[POOL_SEEN_AT] = request[AT]
            answer[CHOSEN], answer[ISSUED], answer[STATUS], answer[CREDITED] = -1, 0, 0, -1

            if request[PLAYS] > 0:
                status, arm, note = _credit(table, words[NEXT_ID], request)
                answer[STATUS], answer[CREDITED] = status, arm
                if status == APPLIED:
                    outcome = Outcome(
                        arm, request[PLAYS], request[ACKS], request[FREE], request[COLLISION], note
                    )
                    _count(network, device, outcome)
                    learn(network, device, outcome)

            if request[MASK] >= 0:
                board = boards[int(request[BOARD])]
                offer = Offer(allowed, scores, board[:arms], board[arms:])
                free, arm = _narrow_offer(offer, masks[int(request[MASK])], device.tag)
                note = 0.0
                if arm < 0 and free > 0:
                    arm, note = choose(network, device, offer)
                if arm >= 0:
                    if slotted:
                        offer.holders[arm] = device.tag
                    remember(table, arm, note)
                    answer[CHOSEN], answer[ISSUED] = arm, int(words[NEXT_ID])
                    words[NEXT_ID] += 1

            for index in range(len(widened)):
                narrow[index] = widened[index]

        if len(requests) > 0:
            merge(network, network.news)
            _merge_counts(network.pool, network.news)
            pools[0, POOL_SEEN_AT] = news[POOL_SEEN_AT]

    return Kernel(step, *_SIGNATURE.split())
