"""The settings that a LinkADRReq can command in each region, at 125 kHz, and what each costs."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from app.channels import lora
from app.contract.link_setting import LinkSetting
from app.kernel.jit import jitable

DB_PER_POWER_INDEX = 2
HEADER_BYTES = 13  # around the application's payload
MOST_RATES = 6
MOST_SETTINGS = 28

_LAST_COMMON_INDEX = 10  # older devices in US915 and AU915 refuse any lower power
_PRICE = 0.1  # of one transmission at SF12 and full power, in delivered frames
_MILLIAMPS = lora.MILLIAMPS | {17: 87, 20: 120}  # by dBm; the last two are the SX1276's PA_BOOST


class Setting(NamedTuple):
    data_rate: int
    tx_power_index: int
    nb_trans: int

    @property
    def name(self) -> str:
        return f"DR{self.data_rate}-P{self.tx_power_index}-N{self.nb_trans}"

    def fields(self) -> LinkSetting:
        rate, power, copies = self
        return {"data_rate": rate, "tx_power_index": power, "nb_trans": copies}


@jitable
def required_snr(spreading_factor: int) -> float:
    """The demodulator's floor in dB, as network servers tabulate it."""
    return 10 - 2.5 * spreading_factor


@dataclass(frozen=True)
class Region:
    payloads: tuple[int, ...]  # by data rate, the most application bytes. The last rate is SF7.
    last_power_index: int
    full_dbm: int  # what a typical radio gives at index 0
    headroom_db: int = 0  # how far index 0 is above that, so that the first steps may do nothing
    dwell_payloads: tuple[int, ...] | None = None  # under a 400 ms dwell limit

    def spreading_factor(self, data_rate: int) -> int:
        return 6 + len(self.payloads) - data_rate

    @cached_property
    def settings(self) -> dict[str, Setting]:
        """Slowest first. Only SF7 has less than full power: elsewhere a faster rate saves more."""
        rates, powers = range(len(self.payloads)), range(1, _LAST_COMMON_INDEX + 1)
        cuts = [each for each in powers if self._milliwatts(each) < self._milliwatts(each - 1)]
        full = [Setting(rate, 0, copies) for rate in rates for copies in (1, 2, 3)]
        reduced = [Setting(rates[-1], index, copies) for index in cuts for copies in (1, 2)]
        return {setting.name: setting for setting in full + reduced}

    def airtime(self, setting: Setting) -> float:
        """Seconds for all the copies of a 20-byte frame."""
        return setting.nb_trans * lora.airtime(self.spreading_factor(setting.data_rate))

    def millijoules(self, setting: Setting) -> float:
        return self.airtime(setting) * self._milliwatts(setting.tx_power_index)

    def cost(self, setting: Setting) -> float:
        """A frame's price in delivered frames, in proportion to its energy."""
        dearest = lora.airtime(12) * self._milliwatts(0)
        return round(_PRICE * self.millijoules(setting) / dearest, 6)

    def _milliwatts(self, power_index: int) -> float:
        dbm = self.full_dbm - max(DB_PER_POWER_INDEX * power_index - self.headroom_db, 0)
        return lora.VOLTS * float(np.interp(dbm, list(_MILLIAMPS), list(_MILLIAMPS.values())))


_SF12_TO_7, _DWELL = (51, 51, 51, 115, 242, 242), (0, 0, 11, 53, 125, 242)

REGIONS = {
    "lorawan-eu868": Region(_SF12_TO_7, 7, 14),
    "lorawan-us915": Region((11, 53, 125, 242), 14, 20, headroom_db=10),
    "lorawan-as923": Region(_SF12_TO_7, 7, 14, dwell_payloads=_DWELL),
    "lorawan-au915": Region(_SF12_TO_7, 14, 20, headroom_db=10, dwell_payloads=_DWELL),
}
