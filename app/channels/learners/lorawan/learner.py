"""`lorawan` as a device learner. An uplink is its feedback, so it learns as it chooses."""

import math
from typing import Any

from pydantic import Field

from app.channels import lora
from app.channels.learner import Device, Learner, Network, Offer, Pool, match_moments
from app.channels.learners.lorawan import belief
from app.channels.learners.lorawan.advice import nearest_arm, setting_at
from app.channels.learners.lorawan.census import enrol, merge_census
from app.channels.learners.lorawan.fading import FADED, LAWS, LEVELS, LOWEST_DB, PER_DB, position
from app.channels.learners.lorawan.pooling import merge_evidence
from app.channels.learners.lorawan.state import Link, Shared, Workspace
from app.channels.learners.lorawan.uplinks import advise, hear, recall
from app.channels.lorawan.commands import read
from app.channels.lorawan.regions import HEADER_BYTES, REGIONS
from app.channels.lorawan.silences import merge_traffic
from app.channels.lorawan.uplink import NOT_GIVEN, AdviceRow, UplinkRow
from app.channels.state import DeviceArm, Layout, PoolArm
from app.channels.usage import count
from app.contract.feedback import APPLIED
from app.kernel.jit import jitable
from app.kernel.parameters import Parameters


class Goal(Parameters):
    delivery_target: float | None = Field(
        default=None,
        gt=0,
        lt=1,
        description="Advise the cheapest setting that delivers this share of a device's frames.",
    )
    energy_weight: float = Field(
        default=1.0, ge=0, le=100, description="Multiplies `costs`: more saves energy."
    )
    dwell_limit: bool = Field(
        default=True, description="In AS923 and AU915, keep each frame within 400 ms."
    )


Links = Network[Goal, Shared]


def prepare(workspace: Workspace, config: Any) -> None:
    band, region, goal = workspace.band, REGIONS[config.preset], Goal(**config.params)
    band.rates, band.arms = rates, arms = len(region.payloads), len(region.settings)
    band.headroom_db = region.headroom_db
    band.tolerated_loss = 1 - (goal.delivery_target or math.nan)
    band.settings[:arms] = list(region.settings.values())
    band.costs[:arms] = config.costs or 0
    band.costs[:arms] *= goal.energy_weight
    band.payloads[:rates] = region.payloads
    band.dwell_payloads[:rates] = (goal.dwell_limit and region.dwell_payloads) or region.payloads


@jitable
def choose(network: Links, device: Device[Link], offer: Offer) -> tuple[int, float]:
    model, band, link = network.scratch.model, network.scratch.band, device.own
    uplink: UplinkRow = offer.request  # type: ignore[assignment]
    answer: AdviceRow = offer.answer  # type: ignore[assignment]
    if uplink.f_cnt == NOT_GIVEN:
        advise(model, band, network.pool.own, link, offer.allowed)
    else:
        counted = hear(model, band, network.pool.own, link, uplink, offer.allowed)
        answer.feedback = counted.status
        if counted.status == APPLIED:
            arm = nearest_arm(band, read(link.commands.in_use))
            _count(network, device, uplink, arm, counted.sent)
            enrol(band, network.pool.own, link, arm, answer)
    return nearest_arm(band, read(link.commands.advised)), 0.0


@jitable
def _count(network: Links, device: Device[Link], uplink: UplinkRow, arm: int, sent: int) -> None:
    band, pool = network.scratch.band, network.pool
    rate, _, copies = setting_at(band, arm)
    size = lora.PACKET_BYTES if uplink.size == NOT_GIVEN else HEADER_BYTES + uplink.size
    pool.own.airtime += sent * copies * lora.airtime(6 + band.rates - rate, size)
    if sent > 0:
        uplink.arm, uplink.plays, uplink.acks = arm, sent, 1
        count(pool, device, uplink)
        return
    for _ in range(band.arms):  # a late frame, which was counted as lost, perhaps on another arm
        if device.arms[arm].acks >= device.arms[arm].plays:
            arm = (arm + 1) % band.arms
    shared = pool.arms[arm]
    device.arms[arm].acks += 1
    shared.acks += 1
    shared.recent_acks = min(shared.recent_acks + 1, shared.recent_plays)


@jitable
def believe(network: Links, device: Device[Link]) -> None:
    model, band, link = network.scratch.model, network.scratch.band, device.own
    recall(model, network.pool.own, link)
    for arm in range(band.arms):
        setting, mean, square = setting_at(band, arm), 0.0, 0.0
        gain = belief.planned_gain(band, link.commands.in_use.tx_power_index, setting[1])
        first = position(LOWEST_DB + gain - belief.floor_db(model, band, setting.data_rate))
        collision = belief.collision_chance(model, setting.data_rate)
        for level in range(LEVELS):
            for law in range(LAWS):
                faded = FADED[first + PER_DB * level, law]
                loss = belief.frame_loss(model, collision, faded, setting.nb_trans)
                mean += model.belief[level, law] * loss
                square += model.belief[level, law] * loss * loss
        mean = min(max(mean, 1e-6), 1 - 1e-6)
        widest = mean * (1 - mean)
        variance = min(max(square - mean * mean, 1e-6 * widest), 0.99 * widest)
        match_moments(network.beliefs[arm], 1 - mean, variance)


@jitable
def merge(network: Links, delta: Pool[Shared]) -> None:
    total, added = network.pool.own, delta.own
    merge_evidence(total.evidence, added.evidence)
    merge_traffic(total.traffic, added.new_traffic)
    merge_census(total, added)
    total.lost_in_silences += added.lost_in_silences
    total.advice_changes += added.advice_changes
    total.airtime += added.airtime


LORAWAN = Learner(
    choose,
    believe=believe,
    merge=merge,
    parameters=Goal,
    device=Layout(Link, DeviceArm),
    pool=Layout(Shared, PoolArm),
    scratch=Workspace,
    prepare=prepare,
    request_row=UplinkRow,
    answer_row=AdviceRow,
)
