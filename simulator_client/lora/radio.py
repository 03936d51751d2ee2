"""Path loss, fading and collisions around one indoor gateway."""

import math
from enum import StrEnum

import numpy as np
from numpy.typing import ArrayLike

from app.channels.lora import SENSITIVITY_DBM, Setting, airtime
from simulator_client.arrays import Floats, Integers, Mask

PERIOD_SECONDS = 600.0  # each node sends one packet at a random moment of each period
FREQUENCIES = 3
NOISE_DBM = -117.0  # thermal noise in 125 kHz, and a noise figure of 6 dB

_INDOOR_DB = 6.0
_FADING_DB = 4.0
_CAPTURE_DB = 6.0


def _by_factor(values: list[float]) -> Floats:
    return np.array([math.nan] * min(SENSITIVITY_DBM) + values)


SENSITIVITY = _by_factor(list(SENSITIVITY_DBM.values()))
_AIRTIME = _by_factor([airtime(factor) for factor in SENSITIVITY_DBM])
_MILLIJOULES = np.array(  # by spreading factor and dBm, each from its least
    [[Setting(factor, dbm).millijoules for dbm in range(2, 15)] for factor in SENSITIVITY_DBM]
)


def millijoules(factor: Integers, dbm: Integers) -> Floats:
    return _MILLIJOULES[factor - 7, dbm - 2]


def path_loss(metres: ArrayLike) -> Floats:
    """Okumura-Hata, and the walls.

    >>> (14 - path_loss([592, 1975])).round(1).tolist()
    [-110.0, -128.4]
    """
    loss: Floats = 126.01 + 35.22 * np.log10(np.divide(metres, 1_000)) + _INDOOR_DB
    return loss


class Fading(StrEnum):
    LOGNORMAL = "lognormal"
    RAYLEIGH = "rayleigh"

    def draw(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Floats:
        """Each packet's gain in dB."""
        if self is Fading.LOGNORMAL:
            return rng.normal(0, _FADING_DB, shape)
        return 10 * np.log10(rng.exponential(size=shape))

    def heard(self, margin_db: Floats) -> Floats:
        """The chance that a packet, on average this far above the sensitivity, is above it."""
        if self is Fading.LOGNORMAL:
            return np.asarray(np.vectorize(math.erfc)(-margin_db / (_FADING_DB * math.sqrt(2))) / 2)
        return np.exp(-(10 ** (-margin_db / 10)))


def survivors(band: Integers, factor: Integers, start: Floats, power_dbm: Floats) -> Mask:
    """Which packets are 6 dB above each that overlaps them in band and spreading factor."""
    order = np.lexsort((start, factor, band))
    band, factor, start, power_dbm = band[order], factor[order], start[order], power_dbm[order]
    end, alive = start + _AIRTIME[factor], np.ones(len(order), np.bool_)
    for gap in range(1, len(order)):
        overlap = (band[gap:] == band[:-gap]) & (factor[gap:] == factor[:-gap])
        overlap &= start[gap:] < end[:-gap]
        if not overlap.any():
            break
        lead = power_dbm[gap:] - power_dbm[:-gap]
        alive[gap:] &= ~overlap | (lead >= _CAPTURE_DB)
        alive[:-gap] &= ~overlap | (lead <= -_CAPTURE_DB)
    return alive[order.argsort()]
