"""LoRa's settings in the EU868 band, at 125 kHz and coding rate 4/5, as a network's channels."""

import math
from typing import NamedTuple

from app.kernel.jit import jitable

SENSITIVITY_DBM = {7: -124, 8: -127, 9: -130, 10: -133, 11: -135, 12: -137}  # at the gateway

_BANDWIDTH_HZ = 125_000
VOLTS = 3.3
MILLIAMPS = dict(enumerate((24, 24, 24, 25, 25, 25, 25, 26, 31, 32, 34, 35, 44), start=2))  # by dBm
_DEAREST_COST = 0.5  # in delivered packets

PACKET_BYTES = 20


class Setting(NamedTuple):
    spreading_factor: int
    dbm: int

    @property
    def name(self) -> str:
        return f"SF{self.spreading_factor}-{self.dbm}dBm"

    @property
    def budget_db(self) -> float:
        """The path loss at which a packet arrives just at the gateway's sensitivity."""
        return float(self.dbm - SENSITIVITY_DBM[self.spreading_factor])

    @property
    def millijoules(self) -> float:
        return airtime(self.spreading_factor) * MILLIAMPS[self.dbm] * VOLTS


@jitable
def airtime(spreading_factor: int, size: int = PACKET_BYTES) -> float:
    """Seconds on the air for `size` bytes, with an explicit header and a CRC.

    >>> [round(1000 * airtime(*each), 3) for each in [(7, 10), (8, 10), (12, 50)]]
    [41.216, 72.192, 2301.952]
    """
    bits_per_symbol = spreading_factor - (2 if spreading_factor >= 11 else 0)  # low data rate mode
    blocks = max(math.ceil((8 * size - 4 * spreading_factor + 44) / (4 * bits_per_symbol)), 0)
    return (12.25 + 8 + 5 * blocks) * (1 << spreading_factor) / _BANDWIDTH_HZ


SETTINGS = {
    setting.name: setting
    for setting in (Setting(factor, dbm) for factor in SENSITIVITY_DBM for dbm in (2, 5, 8, 11, 14))
}


def cost(setting: Setting) -> float:
    """A transmission's price in delivered packets, in proportion to its energy."""
    dearest = max(each.millijoules for each in SETTINGS.values())
    return round(_DEAREST_COST * setting.millijoules / dearest, 5)
