"""From a belief to a setting: what each would lose and risk, and whether a command pays."""

import math

from app.channels.learners.lorawan.belief import (
    collision_chance,
    floor_db,
    mixed_loss,
    planned_gain,
)
from app.channels.learners.lorawan.fading import FADED, LAWS, LEVELS, LOWEST_DB, PER_DB, position
from app.channels.learners.lorawan.state import Band, Link, Model
from app.channels.lorawan.commands import read
from app.channels.lorawan.regions import Setting
from app.kernel.jit import Mask, jitable

_HEARD_TO_RECOVER = 3.0  # frames: one to notice, one to write the advice, one to carry it
_BACK_OFF_LOSSES = 100.0  # about what an unheard device loses before its own back-off saves it
_TENURE = 16.0  # frames over which the cost of misjudging a link is spread
_COMMAND_COST = 0.1  # in delivered frames: a gateway hears nobody while it sends
_REGRET_KEPT = 0.998  # a frame: a command must pay for itself within 500 frames
_SHORTFALL_WEIGHT = 20.0  # a point short of the target outweighs two transmissions at SF12
_TARGET_SLACK = 0.8  # of the tolerated loss: what a new setting must keep to, or advice would flap
_NEGLIGIBLE = 2e-5  # a level this improbable can't outweigh the least difference in cost
_STRANDING_LOSS = 0.1  # less than this delays a command by no time to speak of


@jitable
def setting_at(band: Band, arm: int) -> Setting:
    return Setting(band.settings[arm, 0], band.settings[arm, 1], band.settings[arm, 2])


@jitable
def nearest_arm(band: Band, setting: Setting) -> int:
    """The setting's arm. For one that is never advised, the next in power and then in copies."""
    nearest = 0
    for arm in range(band.arms):
        rate, power, copies = setting_at(band, arm)
        fits = rate <= setting.data_rate and copies <= setting.nb_trans
        if fits and power <= setting.tx_power_index:
            nearest = arm
    return nearest


@jitable
def assess(model: Model, band: Band, power_index: int) -> None:
    """Equations 9 and 10 for every arm. Arms that differ only in copies share the work."""
    belief, levels = model.belief, model.levels
    likeliest = 0
    for law in range(LAWS):
        if model.laws[law] > model.laws[likeliest]:
            likeliest = law
    loss_1 = loss_2 = loss_3 = risk_1 = risk_2 = risk_3 = 0.0
    for arm in range(band.arms):
        rate, power, copies = setting_at(band, arm)
        collision = collision_chance(model, rate)
        if copies == 1:
            gain = planned_gain(band, power_index, power)
            first = position(LOWEST_DB + gain - floor_db(model, band, rate))
            loss_1 = loss_2 = loss_3 = risk_1 = risk_2 = risk_3 = 0.0
            for level in range(LEVELS):
                row = first + PER_DB * level
                if levels[level] > _NEGLIGIBLE:
                    for law in range(LAWS):
                        copy = collision + (1 - collision) * FADED[row, law]
                        mass = belief[level, law] * copy
                        loss_1, loss_2 = loss_1 + mass, loss_2 + mass * copy
                        loss_3 += mass * copy * copy
                faded = FADED[row, likeliest]
                if faded > _STRANDING_LOSS:
                    chance = model.stepped[level] + levels[level] / _TENURE
                    risk_1 += chance * _stranding(faded)
                    risk_2 += chance * _stranding(faded * faded)
                    risk_3 += chance * _stranding(faded * faded * faded)
        apart = loss_1 if copies == 1 else loss_2 if copies == 2 else loss_3
        risk = risk_1 if copies == 1 else risk_2 if copies == 2 else risk_3
        together = max(loss_1 - collision, 0.0) + collision**copies
        model.losses[arm] = mixed_loss(model, apart, together)
        model.risks[arm] = risk + model.alike * (risk_1 - risk)


@jitable
def _stranding(loss: float) -> float:
    """The frames lost before a device that loses this share can be given another setting."""
    return _HEARD_TO_RECOVER * loss / (1 - loss + _HEARD_TO_RECOVER / _BACK_OFF_LOSSES)


@jitable
def choose(model: Model, band: Band, link: Link, usable: Mask, afresh: bool) -> int:
    """Equation 11. `afresh`: a command is due anyway, so the standing advice has no advantage."""
    standing = -1 if afresh else nearest_arm(band, read(link.commands.advised))
    best, least, link.least_loss = 0, math.inf, 1.0
    for arm in range(band.arms):
        if usable[arm]:
            link.least_loss = min(link.least_loss, model.losses[arm])
            price = _price(model, band, arm, arm == standing)
            if price < least:
                best, least = arm, price
    if standing >= 0 and usable[standing]:
        link.regret = link.regret * _REGRET_KEPT + _price(model, band, standing, True) - least
        if best == standing or link.regret < _COMMAND_COST:
            link.regret = min(link.regret, _COMMAND_COST)
            return standing
    link.regret = 0.0
    return best


@jitable
def _price(model: Model, band: Band, arm: int, standing: bool) -> float:
    harm = model.losses[arm] + model.risks[arm]
    if not math.isnan(band.tolerated_loss):
        tolerated = band.tolerated_loss * (1.0 if standing else _TARGET_SLACK)
        harm = _SHORTFALL_WEIGHT * max(harm - tolerated, 0.0)
    return float(band.costs[arm] + harm)
