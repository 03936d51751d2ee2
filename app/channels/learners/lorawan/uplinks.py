"""One uplink from start to finish: count it, learn from it, and advise."""

import math

from app.channels.learners.lorawan import belief
from app.channels.learners.lorawan.advice import assess, choose, nearest_arm, setting_at
from app.channels.learners.lorawan.fading import HIGHEST_DB, LAWS, SPREAD_DB
from app.channels.learners.lorawan.pooling import estimate, learn_changes, learn_losses
from app.channels.learners.lorawan.state import Band, Link, Model, Shared
from app.channels.lorawan.commands import (
    BACK_OFF_FRAMES,
    may_try,
    note_setting,
    read,
    setting_of,
    write,
)
from app.channels.lorawan.frames import Count, count
from app.channels.lorawan.regions import DB_PER_POWER_INDEX, Setting
from app.channels.lorawan.silences import lost_in_silence, note_uplink
from app.channels.lorawan.uplink import NOT_GIVEN, UplinkRow
from app.contract.feedback import APPLIED
from app.kernel.jit import Mask, jitable

_COMMAND_LANDS = 0.85  # the chance that an unseen change of power came when it was due
_MOVED_AT_RESTART = 0.1  # a device often rejoins because someone has installed or moved it
_RESYNC_FRAMES = 3  # of advising full power, so that the server too learns of a back-off
_SIZE_MEMORY = 500  # heard frames: a daily report among ten-minute readings isn't forgotten
_RECENT_FRAMES = 100.0  # the memory of a link's recent delivery


@jitable
def hear(
    model: Model, band: Band, pool: Shared, link: Link, uplink: UplinkRow, allowed: Mask
) -> Count:
    """Changes `allowed`, as `advise` does."""
    counted = count(link.counters, uplink)
    if uplink.size != NOT_GIVEN:
        link.size_age += 1
        if uplink.size >= link.size or link.size_age > _SIZE_MEMORY:
            link.size, link.size_age = uplink.size, 0
    if counted.status == APPLIED and not counted.newest:
        link.recent_sent += counted.sent
        link.recent_heard += 1
        link.early_losses = min(link.early_losses + (counted.sent == 0), BACK_OFF_FRAMES)
    if not counted.newest:
        advise(model, band, pool, link, allowed)
        return counted

    gap = counted.sent - 1
    period, unheard = counted.seconds / counted.sent, 0
    if period > 0:
        note_uplink(pool.traffic, pool.new_traffic, period, uplink.at)
        unheard = lost_in_silence(pool.traffic, pool.new_traffic, gap, period, uplink.at)
    link.lost_in_silences += unheard
    pool.lost_in_silences += unheard
    _note_frame(band, link, uplink, gap - unheard)
    forgiven = min(gap - unheard, link.early_losses)
    link.early_losses -= forgiven

    estimate(model, pool.evidence, link)
    belief.unpack(model, link)
    afresh = _learn(model, band, pool, link, uplink, counted, gap - unheard - forgiven)
    _decide(model, band, pool, link, allowed, afresh)
    if link.heard:
        belief.pack(model, link)
    return counted


@jitable
def advise(model: Model, band: Band, pool: Shared, link: Link, allowed: Mask) -> None:
    """With nothing new to learn, the advice stands if it may. Narrows `allowed`."""
    _narrow(band, link, allowed)
    advised = read(link.commands.advised)
    if advised.nb_trans == 0 or not allowed[nearest_arm(band, advised)]:
        recall(model, pool, link)
        belief.predict(model, 0.0)
        _decide(model, band, pool, link, allowed, True)


@jitable
def recall(model: Model, pool: Shared, link: Link) -> None:
    estimate(model, pool.evidence, link)
    belief.unpack(model, link)
    belief.normalise(model)


@jitable
def _note_frame(band: Band, link: Link, uplink: UplinkRow, lost: int) -> None:
    frames = min(lost + 1.0, _RECENT_FRAMES)
    kept = math.exp(-frames / _RECENT_FRAMES)
    link.recent_sent = link.recent_sent * kept + frames
    link.recent_heard = link.recent_heard * kept + 1
    link.shadow = uplink.shadow
    if uplink.data_rate < band.rates:
        link.ignores_dwell |= band.dwell_payloads[uplink.data_rate] < max(uplink.size, 1)


@jitable
def _learn(
    model: Model, band: Band, pool: Shared, link: Link, uplink: UplinkRow, counted: Count, lost: int
) -> bool:
    """Gives whether the standing advice has lapsed, so that a command is due anyway."""
    commands, gap = link.commands, counted.sent - 1
    before, sent = read(commands.in_use), read(commands.sent)
    backed_off = gap >= BACK_OFF_FRAMES and _seems_backed_off(link, uplink)
    now = setting_of(commands, uplink, gap, counted.restarted)
    if backed_off:
        now = Setting(now.data_rate, 0, now.nb_trans)
    in_gap = sent if gap >= BACK_OFF_FRAMES and not uplink.shadow else now
    seen = uplink.tx_power_index != NOT_GIVEN or now.data_rate != before.data_rate
    _change_power(model, band, link, before, in_gap, 1.0 if seen else _COMMAND_LANDS)
    if counted.restarted:
        belief.loosen(model, _MOVED_AT_RESTART)
    if gap > 0:
        if lost > 0 and in_gap.data_rate < band.rates:
            belief.observe_losses(model, band, in_gap, lost)
        belief.normalise(model)
        belief.predict(model, float(gap))
    _change_power(model, band, link, in_gap, now, 1.0 if seen else _COMMAND_LANDS)

    measured = now.data_rate < band.rates and not math.isnan(uplink.snr)
    if measured:
        belief.observe_snr(model, band, now, uplink.snr)
        link.heard = min(link.heard + 1, 1 << 30)
    belief.normalise(model)
    if measured:
        attributed = lost if in_gap == now else 0
        learn_losses(model, band, link, pool.evidence, now, attributed, uplink.snr)
        learn_changes(model, link, pool.evidence, counted.sent)
    link.fading_db = 0.0
    for law in range(LAWS):
        link.fading_db += model.laws[law] * SPREAD_DB[law]
    belief.predict(model, 1.0)

    resynced = link.full_power_for == 1
    link.full_power_for = _RESYNC_FRAMES if backed_off else max(link.full_power_for - 1, 0)
    stale = counted.restarted or gap >= BACK_OFF_FRAMES
    note_setting(commands, now, seen, not (uplink.shadow or stale))
    return counted.restarted or resynced or (stale and now.data_rate != sent.data_rate)


@jitable
def _seems_backed_off(link: Link, uplink: UplinkRow) -> bool:
    """After a long gap, a device may be at full power unseen. Only an unchanged SNR says not."""
    cut = DB_PER_POWER_INDEX * link.commands.sent.tx_power_index
    change = min(uplink.snr, HIGHEST_DB) - min(link.snr_db, HIGHEST_DB)
    unseen = uplink.tx_power_index == NOT_GIVEN and not uplink.shadow
    return cut > 0 and unseen and abs(change) > cut / 2


@jitable
def _change_power(
    model: Model, band: Band, link: Link, old: Setting, new: Setting, chance: float
) -> None:
    if link.heard and old.tx_power_index != new.tx_power_index:
        gains = belief.power_gains(band, old.tx_power_index, new.tx_power_index)
        belief.change_power(model, gains, chance)
        link.checkpoint_db += gains[0]
        link.has_checkpoint &= gains[0] == gains[1]


@jitable
def _narrow(band: Band, link: Link, allowed: Mask) -> None:
    """Leave the arms that carry the device's payload or, if none does, that come nearest."""
    payloads = band.payloads if link.ignores_dwell else band.dwell_payloads
    roomiest = 0
    for arm in range(band.arms):
        if allowed[arm]:
            roomiest = max(roomiest, payloads[band.settings[arm, 0]])
    needed = min(max(link.size, 1), roomiest)
    for arm in range(band.arms):
        allowed[arm] &= payloads[band.settings[arm, 0]] >= needed


@jitable
def _hold_back(band: Band, link: Link, allowed: Mask) -> None:
    """Rule out what isn't worth a command just now, unless that would leave nothing."""
    in_use = nearest_arm(band, read(link.commands.in_use))
    if not link.heard:  # with no SNR to go by: the setting in use, or else the slowest
        wanted = True
        # LR-FHSS has no SNR, and reaches further than any rate that is advised.
        advised_rate = link.commands.in_use.data_rate < band.rates
        stays = link.counters.current.span > 0 and advised_rate and allowed[in_use]
        for arm in range(band.arms):
            allowed[arm] &= arm == in_use if stays else wanted
            wanted &= not allowed[arm]
    elif allowed[in_use]:
        for arm in range(band.arms):
            rate, power, _ = setting_at(band, arm)
            resyncing = link.full_power_for > 0 and power > 0
            allowed[arm] &= arm == in_use or (may_try(link.commands, rate) and not resyncing)


@jitable
def _decide(
    model: Model, band: Band, pool: Shared, link: Link, allowed: Mask, afresh: bool
) -> None:
    in_use, standing = read(link.commands.in_use), read(link.commands.advised)
    _narrow(band, link, allowed)
    _hold_back(band, link, allowed)
    assess(model, band, in_use.tx_power_index)
    arm = choose(model, band, link, allowed, afresh)
    advised = setting_at(band, arm)
    write(link.commands.advised, advised)
    link.advised_loss = model.losses[arm]
    if advised != (standing if standing.nb_trans else in_use) and link.heard and not link.shadow:
        link.advice_changes += 1
        pool.advice_changes += 1
