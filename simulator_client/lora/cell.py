"""A gateway and its nodes, some following a policy under test and the rest ADR."""

from contextlib import ExitStack
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from app.channels.lora import SETTINGS, cost
from guardband_client import Client
from simulator_client.arrays import Floats, Integers, Mask
from simulator_client.channels.lockstep import START, Devices, temporary_devices
from simulator_client.lora import radio
from simulator_client.lora.adr import Adr
from simulator_client.lora.radio import Fading
from simulator_client.report import Advance

ADR, INFORMED = "ADR", "known path loss"

_RADIUS_METRES = 2_000
_MOVE_METRES = (592, 1_975)
_SETTINGS = np.array(list(SETTINGS.values()))


@dataclass(frozen=True)
class Cell:
    """Node 0 moves away halfway. The first `tested` nodes follow the policy under test."""

    runs: int = 10
    nodes: int = 100
    tested: int = 1
    packets: int = 1_000
    retransmissions: int = 0
    fading: Fading = Fading.LOGNORMAL
    shadowing_db: float = 0.0

    def losses(self, rng: np.random.Generator) -> Floats:
        """Path loss by half of the run, run and node."""
        metres = _RADIUS_METRES * np.sqrt(1 - rng.random((self.runs, self.nodes)))
        loss = np.array(
            [radio.path_loss(metres) + rng.normal(0, self.shadowing_db, metres.shape)] * 2
        )
        shadows = rng.normal(0, self.shadowing_db, (2, self.runs))
        loss[:, :, 0] = radio.path_loss(_MOVE_METRES)[:, np.newaxis] + shadows
        return loss


class Record(NamedTuple):
    """By packet and run, the mean over the tested nodes."""

    delivered: Floats
    millijoules: Floats

    @property
    def lost(self) -> Floats:
        """By run, per 1,000 packets."""
        lost: Floats = 1_000 * (1 - self.delivered.mean(axis=0))
        return lost

    @property
    def millijoules_per_delivery(self) -> float:
        delivered = self.delivered.sum()
        return float(self.millijoules.sum() / delivered) if delivered else np.nan


def run(
    client: Client, cell: Cell, policy: str, seed: int = 1, advance: Advance = lambda packets: None
) -> Record:
    """`policy` is ADR, INFORMED or one of the service's algorithms. All get the same luck."""
    rng = np.random.default_rng(seed)
    losses, shape = cell.losses(rng), (cell.runs, cell.nodes)
    adr, air = Adr(shape), _Air(cell, rng)
    informed = _best_settings(cell.fading, losses[:, :, : cell.tested])
    record = Record(*np.zeros((2, cell.packets, cell.runs)))
    with ExitStack() as stack:
        devices = None
        if policy not in (ADR, INFORMED):
            config = {"preset": "lora-eu868", "algorithm": policy}
            configs = [config | {"seed": seed + number} for number in range(cell.runs)]
            devices = stack.enter_context(temporary_devices(client, configs, cell.tested))
        for packet in range(cell.packets):
            half, at = 2 * packet // cell.packets, START + packet * radio.PERIOD_SECONDS
            settings = np.stack((adr.factor, adr.dbm), axis=-1)
            if policy == INFORMED:
                settings[:, : cell.tested] = informed[half]
            waiting, snr = np.ones(shape, np.bool_), np.zeros(shape)
            for attempt in range(1 + cell.retransmissions):
                asking = waiting[:, : cell.tested].copy()
                if devices and asking.any():
                    settings[:, : cell.tested][asking] = _ask(devices, asking, at)
                factor, dbm = settings[..., 0], settings[..., 1]
                heard, power = air.send(attempt, waiting, factor, dbm - losses[half])
                if devices:
                    acks = heard[:, : cell.tested][asking].tolist()
                    for device, ack in zip(np.flatnonzero(asking).tolist(), acks, strict=True):
                        devices.report(device, ack=ack)
                spent = radio.millijoules(factor, dbm) * waiting
                record.millijoules[packet] += spent[:, : cell.tested].mean(axis=1)
                snr[heard] = power[heard] - radio.NOISE_DBM
                waiting &= ~heard
            adr.update(~waiting, snr)
            record.delivered[packet] = 1 - waiting[:, : cell.tested].mean(axis=1)
            advance(1)
    return record


def _ask(devices: Devices, asking: Mask, at: float) -> Integers:
    answers = devices.choose(at, np.flatnonzero(asking).tolist())
    return np.array([SETTINGS[answer["channel"]] for answer in answers])


def _best_settings(fading: Fading, losses: Floats) -> Integers:
    """What maximises ack minus cost, as the learners try to. It can't foresee collisions."""
    budgets = np.array([setting.budget_db for setting in SETTINGS.values()])
    costs = np.array([cost(setting) for setting in SETTINGS.values()])
    worth = fading.heard(budgets - losses[..., np.newaxis]) - costs
    best: Integers = _SETTINGS[worth.argmax(axis=-1)]
    return best


class _Air:
    """A period's packets, by attempt. The last period's retries stand in for those yet to come."""

    def __init__(self, cell: Cell, rng: np.random.Generator) -> None:
        self._fading, self._rng = cell.fading, rng
        shape = (1 + cell.retransmissions, cell.runs, cell.nodes)
        self._sent = np.zeros(shape, np.bool_)
        self._band, self._factor = np.zeros((2, *shape), np.int64)
        self._start, self._power = np.zeros((2, *shape))

    def send(
        self, attempt: int, sending: Mask, factor: Integers, mean_dbm: Floats
    ) -> tuple[Mask, Floats]:
        """Whether the gateway decoded each packet, and the power at which it arrived."""
        rng, shape, sent = self._rng, sending.shape, self._sent
        power = self._power[attempt] = mean_dbm + self._fading.draw(rng, shape)
        runs = np.arange(len(sending))[:, np.newaxis]  # each run has bands of its own
        self._band[attempt] = runs * radio.FREQUENCIES + rng.integers(0, radio.FREQUENCIES, shape)
        self._start[attempt] = rng.uniform(0, radio.PERIOD_SECONDS, shape)
        sent[attempt], self._factor[attempt] = sending, factor
        clear = np.zeros_like(sent)
        clear[sent] = radio.survivors(
            self._band[sent], self._factor[sent], self._start[sent], self._power[sent]
        )
        return clear[attempt] & (power >= radio.SENSITIVITY[factor]), power
