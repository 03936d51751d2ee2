"""Adaptive data rate: ChirpStack's default algorithm, and the device's back-off.

The server's half follows ChirpStack's `adr/default.rs`, with the history cleared at each change
as in its `maccommand/link_adr.rs`. The device's half is table 9 of LoRaWAN 1.0.4. In ADR's
favour, every downlink arrives and the server always knows the device's power.
"""

import numpy as np

from simulator_client.arrays import Floats, Integers, Mask

_SLOWEST, _FASTEST = 12, 7
_FULL_DBM, _LEAST_DBM = 14, 2
_HISTORY = 20
_INSTALLATION_MARGIN_DB = 10
_ACK_LIMIT, _ACK_DELAY = 64, 32


class Adr:
    """An array of nodes, each starting at the slowest rate and full power."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.factor: Integers = np.full(shape, _SLOWEST)
        self.dbm: Integers = np.full(shape, _FULL_DBM)
        self._snrs = np.full((_HISTORY, *shape), -np.inf)
        self._heard: Integers = np.zeros(shape, np.int64)  # uplinks at the present setting
        self._unanswered: Integers = np.zeros(shape, np.int64)

    def update(self, delivered: Mask, snr_db: Floats) -> None:
        """After each node's packet. Frames are confirmed, so each one delivered is answered."""
        self._snrs[(self._heard[delivered] % _HISTORY, *delivered.nonzero())] = snr_db[delivered]
        self._heard += delivered
        self._unanswered = np.where(delivered, 0, self._unanswered + 1)

        required = -7.5 - 2.5 * (self.factor - _FASTEST)
        spare = self._snrs.max(axis=0) - required - _INSTALLATION_MARGIN_DB
        steps = np.where(delivered, spare / 3, 0).astype(np.int64)  # truncated toward zero
        steps[(steps < 0) & (self._heard < _HISTORY)] = 0
        faster = steps.clip(0, self.factor - _FASTEST)
        factor, dbm = self.factor - faster, self.dbm - 2 * (steps - faster)

        overdue = self._unanswered - _ACK_LIMIT - _ACK_DELAY
        dbm = np.where(overdue >= 0, _FULL_DBM, dbm.clip(_LEAST_DBM, _FULL_DBM))
        factor = np.minimum(factor + ((overdue > 0) & (overdue % _ACK_DELAY == 0)), _SLOWEST)

        changed = (factor != self.factor) | (dbm != self.dbm)
        self._snrs[:, changed], self._heard[changed] = -np.inf, 0
        self.factor, self.dbm = factor, dbm
