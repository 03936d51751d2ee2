"""Opportunistic spectrum access: players sense a channel, and send if no primary user is on it."""

from collections.abc import Sequence

import numpy as np

from guardband_client import Client, Json
from simulator_client.arrays import Floats, Mask
from simulator_client.channels.lockstep import START, temporary_devices
from simulator_client.channels.scenarios import Arms
from simulator_client.report import Advance

VACANCY = tuple(tenths / 10 for tenths in range(1, 10))


class Spectrum:
    """Independent runs of one setting. Choices are by slot, run and player."""

    def __init__(
        self,
        vacancy: Sequence[float] = VACANCY,
        players: int = 3,
        slots: int = 3_000,
        runs: int = 20,
        seed: int = 1,
    ) -> None:
        self.vacancy, self.players, self.seed = np.array(vacancy), players, seed
        self.free = np.random.default_rng(seed).random((slots, runs, len(vacancy))) < self.vacancy

    def expected(self, arms: Arms) -> Floats:
        """The chance that each choice delivers a packet."""
        expected: Floats = self.vacancy[arms] * ~shared(arms)
        return expected

    def shortfall(self, arms: Arms) -> Floats:
        """By slot and run, the loss against one player on each of the best channels."""
        best = np.sort(self.vacancy)[-self.players :].sum()
        shortfall: Floats = best - self.expected(arms).sum(axis=2)
        return shortfall

    def regret(self, arms: Arms) -> Floats:
        """By run, in packets."""
        regret: Floats = self.shortfall(arms).sum(axis=0)
        return regret

    def collisions(self, arms: Arms) -> Floats:
        """By run, the transmissions that collided."""
        collided = shared(arms) & np.take_along_axis(self.free, arms, axis=2)
        counts: Floats = collided.sum(axis=(0, 2), dtype=float)
        return counts

    def unfairness(self, arms: Arms) -> Floats:
        """By run, the best-served player's delivery ratio less the worst-served player's."""
        spread: Floats = np.ptp(self.expected(arms).mean(axis=0), axis=1)
        return spread

    def play(
        self,
        client: Client,
        algorithm: str,
        advance: Advance = lambda decisions: None,
        params: Json | None = None,
    ) -> Arms:
        """Players always ask in the same order, and see a collision only if they send."""
        slots, runs, channels = self.free.shape
        config: Json = {"channels": list(range(channels)), "algorithm": algorithm}
        if algorithm == "mc-top-n":
            params = params or {"players": self.players}
        configs = [
            config | {"params": params or {}, "seed": self.seed * runs + run} for run in range(runs)
        ]
        senses = algorithm in {"musical-chairs", "mc-top-n", "coordinated"}
        arms = np.empty((slots, runs, self.players), np.intp)
        with temporary_devices(client, configs, self.players) as devices:
            for slot, chosen in enumerate(arms):
                fields = [{"slot": slot}] * chosen.size if algorithm == "coordinated" else []
                answers = devices.choose(START + slot, fields=fields)
                chosen.flat[:] = [answer["channel"] for answer in answers]
                sent = np.take_along_axis(self.free[slot], chosen, axis=1)
                sensed = np.stack([sent, sent & shared(chosen)], axis=-1).reshape(-1, 2)
                for device, (free, collision) in enumerate(sensed.tolist()):
                    if senses:
                        devices.report(device, free=free, collision=collision)
                    else:
                        devices.report(device, ack=free and not collision)
                advance(chosen.size)
        return arms


def shared(arms: Arms) -> Mask:
    """Whether another player, along the last axis, made the same choice."""
    same = arms[..., np.newaxis] == arms[..., np.newaxis, :]
    crowded: Mask = same.sum(axis=-1) > 1
    return crowded
