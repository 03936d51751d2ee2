"""What a device's request means in its network's terms, or why it doesn't suit the network."""

from collections.abc import Sequence

import numpy as np

from app.channels.config import TSCH_SEQUENCE
from app.channels.lorawan.regions import Region
from app.channels.lorawan.uplink import carrying, uplink_row
from app.channels.plan import Plan
from app.channels.request_row import NO_CHOICE, RequestRow
from app.channels.requests import FEEDBACK_ONLY
from app.contract.feedback import decision_number
from app.contract.refusal import Invalid, Refusal
from app.contract.requests import Request
from app.kernel.jit import Mask

Offsets = dict[int, int | None]  # the arms that may be used, each with its TSCH offset if any


def read(plan: Plan, request: Request) -> tuple[RequestRow, Offsets | None]:
    """The request's row, and its arms unless any will do."""
    if plan.region:
        return _read_uplink(plan, plan.region, request)
    if request.get("uplink") is not None:
        raise Invalid("uplink: only a network with a lorawan-* preset takes one")
    row = RequestRow()
    if FEEDBACK_ONLY in request:
        row.mask = NO_CHOICE
        _report(plan, request, row)
        return row, None
    if (feedback := request.get("feedback")) is not None:
        _report(plan, feedback, row)
    return row, _permitted(plan, request)


def masks(plan: Plan, permitted: Sequence[Offsets]) -> Mask:
    """The active arms, then a row for each request that narrows them."""
    table = np.zeros((1 + len(permitted), plan.arms), np.bool_)
    table[0] = plan.all_active[0]
    cells = [row * plan.arms + arm for row, arms in enumerate(permitted, 1) for arm in arms]
    table.ravel()[cells] = True
    return table


def _read_uplink(plan: Plan, region: Region, request: Request) -> tuple[RequestRow, Offsets | None]:
    if FEEDBACK_ONLY in request or request.get("feedback") is not None:
        raise Invalid("feedback: a LoRaWAN network takes `uplink` on /choose-channel instead")
    row, arms = uplink_row(region, request.get("uplink")), _permitted(plan, request)
    if arms is not None:
        carrying(region, arms, row.size)
    return row, arms


def _report(plan: Plan, feedback: Request, row: RequestRow) -> None:
    get = feedback.get
    decision_id, channel, ack = get("decision_id"), get("channel"), get("ack")
    if channel is not None:
        row.arm = plan.arm_of.get(channel, -1)  # a removed one's feedback may be on its way
        if row.arm < 0:
            raise _no_channel("channel", channel, plan)
    elif decision_id is None:
        raise Invalid("feedback: give decision_id, channel or both")
    plays, acks, row.decision = get("plays"), get("acks"), decision_number(decision_id)

    if get("free") is not None or get("collision") is not None:
        _sensed(plan, feedback, row)
    elif plays is None and acks is None and ack is not None:
        row.plays, row.acks = 1, ack
    elif plays is None or acks is None or ack is not None:
        raise Invalid("feedback: give either ack, or both plays and acks")
    elif acks > plays:
        raise Invalid(f"acks: {acks} is more than the {plays} plays")
    else:
        row.plays, row.acks = plays, acks


def _sensed(plan: Plan, feedback: Request, row: RequestRow) -> None:
    ack, free, collision = map(feedback.get, ("ack", "free", "collision"))
    field = "collision" if free is None else "free"
    if not plan.learner.senses:
        raise Invalid(f"{field}: {plan.config.algorithm} isn't a multi-player learner")
    if feedback.get("plays") is not None or feedback.get("acks") is not None:
        raise Invalid(f"{field}: it describes one slot, so it can't go with plays and acks")
    if ack is None:
        if free is None and not collision:
            raise Invalid("feedback: give ack or free")
        ack = bool(free and not collision)
    row.plays, row.acks = 1, ack
    row.free, row.collision = (-1 if flag is None else flag for flag in (free, collision))


def _permitted(plan: Plan, request: Request) -> Offsets | None:
    get = request.get
    if (get("slot") is not None) != plan.learner.slotted:
        need = "needs one" if plan.learner.slotted else "takes none; coordinated does"
        raise Invalid(f"slot: {plan.config.algorithm} {need}")
    allowed, asn, offsets = get("allowed"), get("asn"), get("offsets")
    if allowed is None and asn is None and offsets is None:
        return None
    active = plan.active_arm_of
    if asn is None and offsets is None and allowed is not None:
        try:
            return {active[channel]: None for channel in allowed}
        except KeyError as error:
            raise _no_channel("allowed", error.args[0], plan) from None
    if asn is None or offsets is None or allowed is not None:
        raise Invalid("asn, offsets: give both, and not with allowed")
    sequence = plan.config.hopping_sequence or TSCH_SEQUENCE
    hops = ((sequence[(asn + offset) % len(sequence)], offset) for offset in reversed(offsets))
    arms = {active[channel]: offset for channel, offset in hops if channel in active}
    if not arms:
        raise Invalid("offsets: by hopping_sequence, none is on a channel of this network")
    return arms


def _no_channel(field: str, channel: int | str, plan: Plan) -> Refusal:
    alike = [each for each in plan.config.channels if str(each) == str(channel)]
    hint = f"; it has {alike[0]!r}" if alike else ""
    return Invalid(f"{field}: this network has no channel {channel!r}{hint}")
