"""What a device's request means in its network's terms, or why it doesn't suit the network."""

from app.channels.config import TSCH_SEQUENCE
from app.channels.plan import Plan
from app.contract.feedback import NO_DECISION, decision_number
from app.contract.refusal import Invalid, Refusal
from app.contract.requests import Request

# The kernel's DECISION, ARM, PLAYS, ACKS, FREE and COLLISION.
Report = tuple[float, int, int, int, int, int]
NO_REPORT: Report = (NO_DECISION, -1, 0, 0, -1, -1)


def report(plan: Plan, feedback: Request) -> Report:
    get = feedback.get
    decision_id, channel, ack = get("decision_id"), get("channel"), get("ack")
    arm = -1
    if channel is not None:
        arm = plan.arm_of.get(channel, -1)  # a removed channel's feedback may still be on its way
        if arm < 0:
            raise _no_channel("channel", channel, plan)
    elif decision_id is None:
        raise Invalid("feedback: give decision_id, channel or both")
    plays, acks, free, collision = get("plays"), get("acks"), get("free"), get("collision")
    decision = decision_number(decision_id)

    if free is not None or collision is not None:
        return (decision, arm, 1, *_sensed(plan, feedback))
    if plays is None and acks is None and ack is not None:
        return decision, arm, 1, ack, -1, -1
    if plays is None or acks is None or ack is not None:
        raise Invalid("feedback: give either ack, or both plays and acks")
    if acks > plays:
        raise Invalid(f"acks: {acks} is more than the {plays} plays")
    if "plays" in plan.learner.refuses:
        raise Invalid(f"plays: {plan.config.algorithm} needs each outcome on its own")
    return decision, arm, plays, acks, -1, -1


def _sensed(plan: Plan, feedback: Request) -> tuple[int, int, int]:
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
    return ack, -1 if free is None else free, -1 if collision is None else collision


def permitted(plan: Plan, request: Request) -> dict[int, int | None] | None:
    """The arms that it may use, each with its TSCH offset if it has one. None for all arms."""
    get = request.get
    if (get("slot") is not None) != plan.learner.slotted:
        need = "needs one" if plan.learner.slotted else "takes none; coordinated does"
        raise Invalid(f"slot: {plan.config.algorithm} {need}")
    allowed, asn, offsets = get("allowed"), get("asn"), get("offsets")
    if allowed is None and asn is None and offsets is None:
        return None
    if "allowed" in plan.learner.refuses:
        field = "offsets" if allowed is None else "allowed"
        raise Invalid(f"{field}: {plan.config.algorithm} needs all channels to choose from")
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
