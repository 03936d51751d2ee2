"""A grid filter over one link's mean SNR, at the power in use, and its law of fading."""

import math

from app.channels.learners.lorawan.fading import (
    DENSITY,
    EXCEEDS,
    FADED,
    LAWS,
    LEVELS,
    LOWEST_DB,
    PER_DB,
    SATURATED_DB,
    position,
)
from app.channels.learners.lorawan.state import LARGEST_STEP_DB, Band, Link, Model
from app.channels.lorawan.regions import DB_PER_POWER_INDEX, Setting, required_snr
from app.kernel.jit import jitable

_OUTAGES = 3e-4  # a frame, over k: the chance of a gap of k that says nothing of the link
_NEW_LAW = 1e-3  # a frame: fading may change with no step in the mean
_ANYWHERE = 1e-6  # a frame: so that no level is ever ruled out
_MOST_DRIFT = 2 / 3  # dB² that one pass over neighbouring levels can spread
_RADIO_SPREAD_DB = 4  # from a typical radio's full power to that of a strong one and its antenna
_LONGEST_GAP = 128  # frames that count: by then a device has left its setting by backing off
_LEVELS_ABOVE = 12.0  # that the top one stands for: near a gateway, SNR is far past saturation
_NEGLIGIBLE = 1e-3  # a step from a level this improbable is too rare to follow


@jitable
def unpack(model: Model, link: Link) -> None:
    """The link's own evidence times the network's prior of the laws, which may have moved since."""
    belief, roots, prior = model.belief, link.roots, model.law_prior
    for level in range(LEVELS):
        for law in range(LAWS):
            root = float(roots[level, law]) if link.heard else 1.0
            belief[level, law] = root * root * prior[law]
    if not link.heard:
        for law in range(LAWS):
            belief[LEVELS - 1, law] *= _LEVELS_ABOVE


@jitable
def pack(model: Model, link: Link) -> None:
    belief, roots, largest = model.belief, link.roots, 0.0
    for law in range(LAWS):
        scale = 1 / model.law_prior[law]
        for level in range(LEVELS):
            belief[level, law] *= scale
            largest = max(largest, belief[level, law])
    scale = 65_535.0**2 / largest
    for level in range(LEVELS):
        for law in range(LAWS):
            roots[level, law] = int(math.sqrt(belief[level, law] * scale) + 0.5)


@jitable
def normalise(model: Model) -> None:
    """Also works out the marginals."""
    belief, levels, laws, total = model.belief, model.levels, model.laws, 0.0
    for level in range(LEVELS):
        mass = 0.0
        for law in range(LAWS):
            mass += belief[level, law]
        levels[level] = mass
        total += mass
    scale = 1 / total
    for law in range(LAWS):
        laws[law] = 0.0
    for level in range(LEVELS):
        levels[level] *= scale
        for law in range(LAWS):
            belief[level, law] *= scale
            laws[law] += belief[level, law]


@jitable
def mean_and_spread(model: Model) -> tuple[float, float]:
    mean = square = 0.0
    for level in range(LEVELS):
        mean += model.levels[level] * level
        square += model.levels[level] * level * level
    return LOWEST_DB + mean, math.sqrt(max(square - mean * mean, 0.0))


@jitable
def predict(model: Model, frames: float) -> None:
    """Equation 1: let so many frames' drift and steps pass. The belief must be normalised."""
    belief, levels, stepped, rates = model.belief, model.levels, model.stepped, model.step_rates
    moved, frames = 0.0, min(frames, _LONGEST_GAP)
    for level in range(LEVELS):
        stepped[level] = _ANYWHERE / LEVELS + _NEW_LAW * levels[level]
    for level in range(LEVELS):
        if levels[level] > _NEGLIGIBLE:
            for size in range(1, LARGEST_STEP_DB + 1):
                mass = levels[level] * rates[size]
                stepped[max(level - size, 0)] += mass
                stepped[min(level + size, LEVELS - 1)] += mass
    for level in range(LEVELS):
        moved += stepped[level]
    stays = math.exp(-frames * moved)
    arrives, side = (1 - stays) / moved, min(frames * model.drift, _MOST_DRIFT) / 2
    for law in range(LAWS):
        below, share = belief[0, law], arrives * model.law_prior[law]
        for level in range(LEVELS):
            here, above = belief[level, law], belief[min(level + 1, LEVELS - 1), law]
            drifted = here + side * (below + above - 2 * here)
            belief[level, law] = stays * drifted + share * stepped[level]
            below = here


@jitable
def loosen(model: Model, chance: float) -> None:
    """With this chance, the link is another one altogether."""
    normalise(model)
    for level in range(LEVELS):
        for law in range(LAWS):
            fresh = model.law_prior[law] / LEVELS
            model.belief[level, law] += chance * (fresh - model.belief[level, law])


@jitable
def power_gains(band: Band, old_index: int, new_index: int) -> tuple[int, int]:
    """The least and the most dB that a change of power index adds."""
    old, new = DB_PER_POWER_INDEX * old_index, DB_PER_POWER_INDEX * new_index
    capped = max(old, band.headroom_db) - max(new, band.headroom_db)
    return min(old - new, capped), max(old - new, capped)


@jitable
def planned_gain(band: Band, old_index: int, new_index: int) -> int:
    """The gain to count on: the least, but for the few radios that reach the region's limit."""
    least, most = power_gains(band, old_index, new_index)
    return max(least, most - _RADIO_SPREAD_DB) if most <= 0 else least


@jitable
def change_power(model: Model, gains: tuple[int, int], chance: float) -> None:
    """Equation 5: with this chance, the mean moves by any of the gains."""
    belief, before = model.belief, model.stepped
    least, most = gains
    for law in range(LAWS):
        for level in range(LEVELS):
            before[level] = belief[level, law]
            belief[level, law] *= 1 - chance
        for gain in range(least, most + 1):
            for level in range(LEVELS):
                share = chance * before[level] / (most + 1 - least)
                belief[min(max(level + gain, 0), LEVELS - 1), law] += share


@jitable
def floor_db(model: Model, band: Band, data_rate: int) -> float:
    return required_snr(6 + band.rates - data_rate) + model.floor_db


@jitable
def collision_chance(model: Model, data_rate: int) -> float:
    return float(min(model.exposure * model.collisions[data_rate], 0.9))


@jitable
def frame_loss(model: Model, collision: float, faded: float, copies: int) -> float:
    """Equation 2."""
    copy = collision + (1 - collision) * faded
    return mixed_loss(model, copy**copies, copy - collision + collision**copies)


@jitable
def mixed_loss(model: Model, apart: float, together: float) -> float:
    """From a frame's chance of loss if its copies fade independently, and if they fade alike."""
    return model.dropped + (1 - model.dropped) * (apart + model.alike * (together - apart))


@jitable
def gap_chance(frame_loss: float, lost: int) -> float:
    return frame_loss ** min(lost, _LONGEST_GAP)


@jitable
def outage_chance(lost: int) -> float:
    return _OUTAGES / lost


@jitable
def observe_losses(model: Model, band: Band, setting: Setting, lost: int) -> None:
    """Equation 3."""
    belief, outage = model.belief, outage_chance(lost)
    collision = collision_chance(model, setting.data_rate)
    first = position(LOWEST_DB - floor_db(model, band, setting.data_rate))
    for level in range(LEVELS):
        for law in range(LAWS):
            faded = FADED[first + PER_DB * level, law]
            loss = frame_loss(model, collision, faded, setting.nb_trans)
            belief[level, law] *= gap_chance(loss, lost) + outage


@jitable
def observe_snr(model: Model, band: Band, setting: Setting, snr: float) -> None:
    """Equation 4."""
    belief, table = model.belief, DENSITY if snr < SATURATED_DB else EXCEEDS
    first = position(min(snr, SATURATED_DB) - LOWEST_DB)
    for level in range(LEVELS):
        for law in range(LAWS):
            belief[level, law] *= table[first - PER_DB * level, law]
    if setting.nb_trans > 1:
        collision = collision_chance(model, setting.data_rate)
        first = position(LOWEST_DB - floor_db(model, band, setting.data_rate))
        third = 1.0 if setting.nb_trans > 2 else 0.0
        for level in range(LEVELS):
            for law in range(LAWS):
                copy = collision + (1 - collision) * FADED[first + PER_DB * level, law]
                belief[level, law] *= 1 + (1 - model.alike) * copy * (1 + third * copy)
