"""A LoRaWAN network run straight through its kernel, and one device in closed loop with it."""

import numpy as np

from app.channels import choice_terms
from app.channels.config import NetworkConfig
from app.channels.learners.lorawan.status import link_status, network_status
from app.channels.lorawan.regions import Setting, required_snr
from app.channels.plan import Plan
from app.contract.feedback import STATUS_NAMES

NOON = 1_700_049_600.0


class Network:
    def __init__(self, preset="lorawan-eu868", **params):
        self.plan = Plan(NetworkConfig(preset=preset, params=params))
        self.pools, self.devices, self.now = self.plan.new_pools(), {}, NOON

    def ask(self, requests):
        plan, answers = self.plan, []
        for request in requests:
            name = request["device_id"]
            device = self.devices.setdefault(name, plan.new_device(name))
            row, arms = choice_terms.read(plan, request)
            row.at, row.mask = request["at"], int(arms is not None)
            masks = arms and choice_terms.masks(plan, [arms])
            rows = bytearray(plan.pack_request(row))
            [answer], self.delta = plan.step(self.pools, device, rows, masks, now=self.now)
            channel, feedback = plan.channels[answer["arm"]], STATUS_NAMES[answer["feedback"]]
            answers.append({"channel": channel, "feedback": feedback})
        return answers

    def hear(self, f_cnt, data_rate=5, snr=0.0, *, device="meter", at=None, allowed=None, **more):
        """The advice, and what became of the frame. Frames are ten minutes apart."""
        uplink = {"f_cnt": f_cnt, "data_rate": data_rate, "snr": snr} | more
        at = NOON + 600 * f_cnt if at is None else at
        [answer] = self.ask([{"device_id": device, "at": at, "uplink": uplink, "allowed": allowed}])
        return self.plan.region.settings[answer["channel"]], answer["feedback"]

    def link(self, device="meter"):
        pool = self.plan.network(self.pools).pool
        return link_status(self.plan.region, pool, self.plan.device(self.devices[device]))

    def status(self):
        return network_status(self.plan.region, self.plan.network(self.pools).pool, self.now)


class Device:
    """`snr` is its mean at full power. Its radio's first `unreachable_db` of cuts do nothing."""

    def __init__(self, network, snr, *, fading=2.0, takes=None, unreachable_db=0, seed=1, **fields):
        self.network, self.snr, self.fading, self.fields = network, snr, fading, fields
        self.takes, self.unreachable_db = takes or (lambda setting: True), unreachable_db
        self.setting = self.advice = Setting(0, 0, 1)
        self.rng, self.f_cnt, self.commands, self.lost = np.random.default_rng(seed), 0, 0, 0

    def send(self, frames):
        """The advice after each frame that was heard."""
        advice = []
        for _ in range(frames):
            rate, power, copies = self.setting
            mean = self.snr - max(2 * power - self.unreachable_db, 0)
            snrs = self.rng.normal(mean, self.fading, copies)
            heard = snrs[snrs >= required_snr(self.network.plan.region.spreading_factor(rate))]
            self.f_cnt += 1
            self.lost += not len(heard)
            if len(heard):
                self.commands += self.advice != self.setting
                if self.takes(self.advice):
                    self.setting = self.advice
                snr = min(heard[0], 10)
                self.advice, _ = self.network.hear(self.f_cnt, rate, snr, **self.fields)
                advice.append(self.advice)
        return advice
