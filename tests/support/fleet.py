"""Devices of one network, run straight through its kernel."""

import numpy as np

from app.channels.config import NetworkConfig
from app.channels.plan import Plan
from app.channels.ranking import device_rows, network_rows
from app.channels.request_row import ANY_ARM, NO_CHOICE, RequestRow
from app.kernel.state import packer, table


def request_rows(count, **columns):
    rows = table(RequestRow, bytearray(packer(RequestRow)(RequestRow()) * count))
    for name, values in columns.items():
        rows[name] = values
    return rows


class Fleet:
    def __init__(self, devices, channels=6, batch=1_000, seed=1, **config):
        config = config if "preset" in config else {"channels": list(range(channels))} | config
        self.plan = Plan(NetworkConfig(seed=seed, **config))
        self.pools = self.plan.new_pools()
        self.devices = np.array([self.plan.new_device(str(n)) for n in range(devices)])
        self.batch, self.rng, self.at = batch, np.random.default_rng(seed), 1.0

    def send(self, devices, mask=NO_CHOICE, arms=-1, plays=0, acks=0):
        rows = request_rows(
            len(devices), device=devices, mask=mask, arm=arms, plays=plays, acks=acks, at=self.at
        )
        parts = np.split(rows, range(self.batch, len(rows), self.batch))
        answers = [self.plan.step(self.pools, self.devices, part)[0]["arm"] for part in parts]
        return np.concatenate(answers)

    def run(self, delivery, rounds, devices=None, load=0):
        """The mean chance of delivery. `load` is the packets per slot, which may collide."""
        devices = np.arange(len(self.devices)) if devices is None else np.array(devices)
        delivery, chances = np.broadcast_to(delivery, (len(devices), self.plan.arms)), []
        for _ in range(rounds):
            self.at += 60
            self.arms = arms = self.send(devices, mask=ANY_ARM)
            clear = np.exp(-load * np.bincount(arms)[arms] / len(arms))
            chances.append(delivery[np.arange(len(devices)), arms] * clear)
            self.send(devices, arms=arms, plays=1, acks=self.rng.random(len(arms)) < chances[-1])
        return np.mean(chances)

    def rows(self, device=None):
        if device is None:
            return network_rows(self.plan, self.plan.network(self.pools))
        return device_rows(self.plan, self.pools, self.devices[device].tobytes())

    def estimates(self, device):
        return np.array([row["estimate"] for row in self.rows(device)])
