"""ChirpStack's default ADR algorithm, with NbTrans, as in its `adr/default.rs`."""

from collections.abc import Sequence

import numpy as np

from simulator_client.lorawan.devices import SETTING, Settings, Uplinks

_HISTORY = 20
_FASTEST, _LAST_POWER_INDEX = 5, 7
_LOSS_STEPS = (0.05, 0.1, 0.3)
_NB_TRANS = np.array([[1, 1, 2], [1, 2, 3], [2, 3, 3], [3, 3, 3]])  # by loss step and NbTrans


class Adr:
    """A run for each installation margin, in dB."""

    def __init__(self, margins: Sequence[float], devices: int) -> None:
        self.runs, shape = len(margins), (len(margins), devices)
        self._margins = np.array(margins)[:, np.newaxis]
        self._snrs = np.full((_HISTORY, *shape), -np.inf)
        self._f_cnts = np.zeros((_HISTORY, *shape), np.int64)
        self._count = np.zeros(shape, np.int64)  # frames heard at the present setting
        self._settings = np.zeros(shape, SETTING)

    def wanted(self, uplinks: Uplinks) -> Settings:
        heard, settings = uplinks.heard, uplinks.settings
        changed = settings != self._settings
        self._snrs[:, changed], self._count[changed], self._settings = -np.inf, 0, settings.copy()
        newest = (self._count[heard] % _HISTORY, *heard.nonzero())
        self._snrs[newest], self._f_cnts[newest] = uplinks.snr[heard], uplinks.f_cnt
        self._count += heard
        full = self._count >= _HISTORY

        lost = np.where(full, uplinks.f_cnt - self._f_cnts.min(axis=0) - (_HISTORY - 1), 0)
        copies = _NB_TRANS[np.digitize(lost / _HISTORY, _LOSS_STEPS), settings["copies"] - 1]
        spare = self._snrs.max(axis=0) + 20 - 2.5 * settings["rate"] - self._margins
        steps = np.where(heard, spare / 3, 0).astype(np.int64)  # truncated toward zero
        steps[(steps < 0) & ~full] = 0
        faster = steps.clip(0, _FASTEST - settings["rate"])
        power = (settings["power"] + steps - faster).clip(0, _LAST_POWER_INDEX)
        return np.rec.fromarrays([settings["rate"] + faster, power, copies], SETTING)
