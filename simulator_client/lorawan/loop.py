"""One gateway's EU868 devices, period by period, under a policy that sets their settings."""

from typing import NamedTuple, Protocol

import numpy as np

from app.channels.lorawan.regions import REGIONS, Setting
from simulator_client.arrays import Floats, Integers, Mask
from simulator_client.lora import radio
from simulator_client.lorawan.devices import ACK_DELAY, Devices, Settings, Uplinks
from simulator_client.lorawan.links import Links
from simulator_client.report import Advance

PRESET = "lorawan-eu868"
REGION = REGIONS[PRESET]
MOST_COPIES = 3

_HIGHEST_SNR_DB = 10.0
_MILLIJOULES = np.array(
    [[REGION.millijoules(Setting(rate, power, 1)) for power in range(8)] for rate in range(6)]
)


class Policy(Protocol):
    runs: int  # networks side by side, each with the same luck

    def wanted(self, uplinks: Uplinks) -> Settings:
        """The settings that the server would command in reply to these frames."""


class World:
    """All the luck that doesn't depend on the policy."""

    def __init__(self, links: Links, devices: int, frames: int, seed: int) -> None:
        self.links, self.devices, self.frames, self.seed = links, devices, frames, seed
        self.mean_snr = links.mean_snr(np.random.default_rng([seed, 0]), frames, devices)

    def margin_db(self, snr: Floats, rate: Integers) -> Floats:
        return snr + 20 - 2.5 * rate - self.links.deafness_db


class Outcome(NamedTuple):
    """Each is by run."""

    lost: Floats  # of 1,000 frames
    millijoules: Floats  # for each delivered frame
    commands: Floats  # for each 100 frames
    silenced: Floats  # devices that lost 32 frames in a row while the gateway was up


def run(world: World, policy: Policy, advance: Advance = lambda _: None) -> Outcome:
    links, shape = world.links, (policy.runs, world.devices)
    rng, devices = np.random.default_rng([world.seed, 1]), Devices(shape)
    delivered, spent, commands, streak, longest = np.zeros((5, *shape))
    for frame in range(world.frames):
        settings = devices.settings
        spent += _MILLIJOULES[settings["rate"], settings["power"]] * settings["copies"]
        heard, snr = _transmit(world, rng, frame, settings)
        up = not 0 <= frame - world.frames // 2 < links.outage_frames
        heard &= up
        forwarded = heard & (rng.random(world.devices) >= links.missed_events)
        wanted = policy.wanted(Uplinks(frame, heard, forwarded, snr, devices.as_heard(heard)))
        commands += devices.answer(heard, wanted, rng.random(world.devices) >= links.lost_downlinks)
        delivered += heard
        streak = np.where(heard, 0, streak + up)
        longest = np.maximum(longest, streak)
        advance(1)
    sent, arrived = world.frames * world.devices, delivered.sum(axis=1)
    return Outcome(
        1_000 * (1 - arrived / sent),
        spent.sum(axis=1) / np.maximum(arrived, 1),
        100 * commands.sum(axis=1) / sent,
        (longest >= ACK_DELAY).sum(axis=1).astype(float),
    )


def _transmit(
    world: World, rng: np.random.Generator, frame: int, settings: Settings
) -> tuple[Mask, Floats]:
    """Whether any copy of each frame was heard, and the SNR reported for the first that was."""
    links, luck = world.links, (MOST_COPIES, 1, world.devices)
    rate, runs = settings["rate"], np.arange(len(settings))[:, np.newaxis]
    fading = links.fading(rng, luck)
    snr = world.mean_snr[frame] - 2 * settings["power"] + fading
    if links.copies_fade_alike:
        snr[1:] = snr[0]
    sent = np.arange(MOST_COPIES).reshape(-1, 1, 1) < settings["copies"]
    band = runs * radio.FREQUENCIES + rng.integers(0, radio.FREQUENCIES, luck)
    start = rng.uniform(0, radio.PERIOD_SECONDS, luck)
    heard = np.zeros_like(sent)
    heard[sent] = radio.survivors(
        *(each[sent] for each in np.broadcast_arrays(band, 12 - rate, start, snr))
    )
    heard &= (world.margin_db(snr, rate) >= 0) & (rng.random(luck) >= links.interference)
    first = np.take_along_axis(snr, heard.argmax(axis=0)[np.newaxis], axis=0)[0]
    return np.asarray(heard.any(axis=0)), np.minimum(np.round(4 * first) / 4, _HIGHEST_SNR_DB)
