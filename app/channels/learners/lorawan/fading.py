"""The laws that a link's SNR may follow about its mean, as tables in steps of a quarter dB."""

import numpy as np

from app.kernel.jit import Floats, jitable

PER_DB = 4  # gateways report SNR in quarters
LOWEST_DB, LEVELS = -28, 48  # the grid of mean SNR, in whole dB: from unheard at SF12 to saturated
SATURATED_DB, HIGHEST_DB = 7.0, 10.0  # where reported SNR starts to bend, and where it stops
FLOOR_WIDTH_DB = 0.5  # real gateways go from hearing 10% to hearing 90% within about 2 dB

_LOGNORMAL_DB = (1.0, 1.5, 2.2, 3.2, 4.6, 6.6)  # even in ratio, from a roof to a city street
_RICE_FACTORS = (5.0, 0.0)  # multipath with a direct ray, and without one (Rayleigh)
_OUTLIERS = 2e-5  # density per dB: one SNR in a thousand may be anything
_REACH_DB = 100
_DB = np.arange(-_REACH_DB * PER_DB, _REACH_DB * PER_DB + 1) / PER_DB


def _rice(factor: float) -> Floats:
    power = (1 + factor) * 10 ** (np.minimum(_DB, 20) / 10)
    density: Floats = power * np.exp(-power) * np.i0(2 * np.sqrt(factor * power))
    mean = np.average(_DB, weights=density)
    return np.interp(_DB + mean, _DB, density)


def _masses() -> Floats:
    shapes = [np.exp(-((_DB / spread) ** 2) / 2) for spread in _LOGNORMAL_DB]
    shapes += map(_rice, _RICE_FACTORS)
    masses: Floats = np.array(shapes) / np.sum(shapes, axis=1, keepdims=True)
    return np.where(masses > 1e-30, masses, 0)  # products of smaller ones would be denormal


_MASS = _masses()
_UNDER_FLOOR = 1 / (1 + np.exp(np.minimum(_DB / FLOOR_WIDTH_DB, 40)))

LAWS = len(_MASS)
SPREAD_DB = np.sqrt(_MASS @ _DB**2)

# Each is by `position` and law.
DENSITY = np.ascontiguousarray((PER_DB * _MASS + _OUTLIERS).T)  # of an SNR so far above the mean
EXCEEDS = np.ascontiguousarray((1 - _MASS.cumsum(axis=1) + _MASS / 2 + 10 * _OUTLIERS).T)
# Equation 2: the share of transmissions that fade out, with the mean so far above the floor.
FADED = np.column_stack(
    [
        np.convolve(np.pad(_UNDER_FLOOR, len(_DB) // 2, "edge"), mass[::-1], "valid")
        for mass in _MASS
    ]
).clip(1e-12, 1)


@jitable
def position(db: float) -> int:
    """A row of the tables, far enough from their ends to step through all the levels."""
    room = _REACH_DB - LEVELS
    return round((min(max(db, -room), room) + _REACH_DB) * PER_DB)
