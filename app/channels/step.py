"""One network's requests, in order: credit the feedback, learn from it, choose."""

from typing import Any

import numpy as np

from app.channels.learner import Belief, Channel, Device, Learner, Network, Offer, Pool, Seat
from app.channels.open_decisions import credit, remember
from app.channels.request_row import ANY_ARM, NO_CHOICE, AnswerRow, RequestRow
from app.channels.usage import count, merge_counts
from app.contract.feedback import APPLIED
from app.kernel.jit import Floats, Kernel, Mask, jitable
from app.kernel.state import Bytes, Rows, inlined, rows, size


@inlined
def device_in(stored: Bytes, own: Any, arm: Any, arms: int) -> Device[Any, Any]:
    state, end = rows(own, stored, 0, 1)[0], size(own) + arms * size(arm)
    return Device(state, rows(arm, stored, size(own), arms), stored[end:], state.rng)


@inlined
def pool_in(words: Floats, own: Any, arm: Any, arms: int) -> Pool[Any, Any]:
    stored = words.view(np.uint8)
    return Pool(rows(own, stored, 0, 1)[0], rows(arm, stored, size(own), arms))


@jitable
def _narrow(offer: Offer, mask: Mask) -> tuple[int, int]:
    """Leave the free arms allowed. Gives their number, and the arm that the device holds or -1."""
    free, held = 0, -1
    for arm in range(len(mask)):
        offer.allowed[arm] = mask[arm] and offer.seats[arm].holder == 0
        if offer.allowed[arm]:
            free += 1
        elif mask[arm] and offer.seats[arm].holder == offer.request.tag:
            held = arm
    return free, held


@jitable
def _add(target: Floats, source: Floats, sign: float) -> None:
    for index in range(len(target)):
        target[index] += sign * source[index]


def step_kernel(learner: Learner) -> Kernel:
    choose, learn, believe, merge = learner.choose, learner.learn, learner.believe, learner.merge
    own, arm_row, slotted = learner.device.own, learner.device.arm, learner.slotted
    shared, shared_arm = learner.pool.own, learner.pool.arm

    def step(
        params: Rows[Any],
        channels: Rows[Channel],
        beliefs: Rows[Belief],
        scratch: Rows[Any],
        scores: Floats,
        flags: Mask,
        pools: Floats,
        delta: Floats,
        devices: Bytes,
        masks: Mask,
        seats: Any,
        requests: Rows[RequestRow],
        answers: Rows[AnswerRow],
        now: float,
    ) -> None:
        """`pools` holds the pool, then other workers' deltas. All end up merged in `pools[0]`."""
        arms, active = len(channels), masks[ANY_ARM]
        total = pool_in(pools[0], shared, shared_arm, arms)
        merged = Network(params[0], active, channels, total, beliefs, scratch[0])
        for row in range(1, len(pools)):
            earlier = pool_in(pools[row], shared, shared_arm, arms)
            merge(merged, earlier)
            merge_counts(total, earlier)

        _add(delta, pools[0], 1.0)  # the requests work on a copy
        pool = pool_in(delta, shared, shared_arm, arms)
        network = Network(params[0], active, channels, pool, beliefs, scratch[0])
        for row in range(len(requests)):
            request, answer = requests[row], answers[row]
            device = device_in(devices[request.device], own, arm_row, arms)
            state, answer.arm = device.own, -1
            state.seen_at = now
            if request.plays > 0:
                answer.feedback = credit(state.decisions, state.next_decision, request)
                if answer.feedback == APPLIED:
                    count(pool, device, request)
                    learn(network, device, request)
            if request.wants_beliefs:
                believe(network, device)
            if request.mask != NO_CHOICE:
                board = seats[request.board * arms :]
                offer = Offer(flags[0], scores, flags[1], board, request, answer)
                free, arm = _narrow(offer, masks[request.mask])
                note = 0.0
                if arm < 0 and free > 0:
                    arm, note = choose(network, device, offer)
                if arm >= 0:
                    if slotted:
                        board[arm].holder = request.tag
                    remember(state.decisions, state.next_decision, arm, note)
                    answer.arm, answer.decision = arm, state.next_decision
                    state.next_decision += 1
        _add(delta, pools[0], -1.0)

        if len(requests) > 0:
            pool.own.updated_at = requests[len(requests) - 1].at
            merge(merged, pool)
            merge_counts(total, pool)

    fixed = (learner.parameter_record, Channel, Belief, learner.scratch, "f8[::1]", "b1[:,::1]")
    state = ("f8[:,::1]", "f8[::1]", "u1[:,::1]")
    batch = ("b1[:,::1]", Seat, learner.request_row, learner.answer_row, "f8")
    return Kernel(step, *fixed, *state, *batch)
