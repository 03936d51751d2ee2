"""Kinds of link: where the devices are, how their SNR moves, and what the gateway hears."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from simulator_client.arrays import Floats
from simulator_client.lora import radio

Shape = tuple[int, ...]
Fading = Callable[[np.random.Generator, Shape], Floats]  # each transmission's gain in dB
Motion = Callable[[np.random.Generator, int, int], Floats]  # the mean's, by frame and device

_RADIUS_METRES = 2_000
_FULL_DBM = 14


def lognormal(db: float) -> Fading:
    return lambda rng, shape: rng.normal(0, db, shape)


def lognormal_between(least_db: float, most_db: float) -> Fading:
    """Each device has a spread of its own. The last axis is the devices'."""
    return lambda rng, shape: rng.normal(0, np.linspace(least_db, most_db, shape[-1]), shape)


def nakagami(m: float) -> Fading:
    """With m = 1 it is Rayleigh's."""
    return lambda rng, shape: 10 * np.log10(rng.gamma(m, 1 / m, shape))


def student(db: float, freedom: int) -> Fading:
    return lambda rng, shape: db * rng.standard_t(freedom, shape)


def drift(db: float, memory: float) -> Motion:
    """A Gauss-Markov process with this spread, which forgets in `memory` frames."""

    def motion(rng: np.random.Generator, frames: int, devices: int) -> Floats:
        kept, path = np.exp(-1 / memory), rng.normal(0, db, (frames, devices))
        for frame in range(1, frames):
            path[frame] = kept * path[frame - 1] + np.sqrt(1 - kept**2) * path[frame]
        return path

    return motion


def drop_halfway(db: float, share: float) -> Motion:
    def motion(rng: np.random.Generator, frames: int, devices: int) -> Floats:
        path = np.zeros((frames, devices))
        path[frames // 2 :, : round(share * devices)] = -db
        return path

    return motion


def blockages(least_db: float, most_db: float, clear: float, blocked: float) -> Motion:
    """Cars park over the sensors. `clear` and `blocked` are the mean lengths in frames."""

    def motion(rng: np.random.Generator, frames: int, devices: int) -> Floats:
        path = np.zeros((frames, devices))
        for frame in range(1, frames):
            under = path[frame - 1] < 0
            flips = rng.random(devices) < np.where(under, 1 / blocked, 1 / clear)
            flipped = np.where(under, 0, -rng.uniform(least_db, most_db, devices))
            path[frame] = np.where(flips, flipped, path[frame - 1])
        return path

    return motion


def daily(db: float) -> Motion:
    def motion(rng: np.random.Generator, frames: int, devices: int) -> Floats:
        days = np.arange(frames)[:, np.newaxis] * radio.PERIOD_SECONDS / 86_400
        return db * np.sin(2 * np.pi * (days + rng.random(devices)))

    return motion


@dataclass(frozen=True)
class Links:
    fading: Fading
    motions: tuple[Motion, ...] = ()
    metres_a_frame: float = 0.0  # how far each device walks, at random
    deafness_db: float = 0.0  # the gateway's floor above the table's
    outage_frames: int = 0  # for which the gateway is down, from halfway
    interference: float = 0.0  # the share of transmissions that other networks destroy
    missed_events: float = 0.0  # the share of heard frames that only the server learns of
    copies_fade_alike: bool = False
    lost_downlinks: float = 0.1

    def mean_snr(self, rng: np.random.Generator, frames: int, devices: int) -> Floats:
        """At full power, by frame and device."""
        turns = np.exp(2j * np.pi * rng.random((frames, devices)))
        places = _RADIUS_METRES * np.sqrt(rng.random(devices)) + np.cumsum(
            self.metres_a_frame * turns, axis=0
        )
        metres = _RADIUS_METRES - abs(abs(places) % (2 * _RADIUS_METRES) - _RADIUS_METRES)
        snr = _FULL_DBM - radio.path_loss(np.maximum(metres, 10)) - radio.NOISE_DBM
        for motion in self.motions:
            snr += motion(rng, frames, devices)
        return snr


_STREET = Links(lognormal(3))

REFERENCE = {
    "calm": Links(lognormal(2)),
    "fading": Links(lognormal(4)),
    "shifting": Links(lognormal(4), (drift(2, 200), drop_halfway(10, 0.25))),
}
# Run while the learner was designed.
WATCHED = {
    "rayleigh": Links(nakagami(1)),
    "parking": replace(_STREET, motions=(blockages(6, 14, 150, 50),)),
    "deaf-gateway": replace(_STREET, deafness_db=2),
    "outage": replace(_STREET, outage_frames=72),
    "walking": replace(_STREET, metres_a_frame=60),
    "slow-fading": Links(lognormal(4), copies_fade_alike=True),
    "lossy-feed": replace(_STREET, missed_events=0.05),
}
# Nothing in the learner was designed or tuned on these.
HELD_OUT = {
    "nakagami": Links(nakagami(2)),
    "heavy-tails": Links(student(2, 3)),
    "mixed-fading": Links(lognormal_between(1, 7)),
    "daily-cycle": Links(lognormal(2), (daily(5),)),
    "deep-steps": Links(lognormal(2), (blockages(12, 20, 400, 200),)),
    "driving": replace(_STREET, metres_a_frame=300),
    "interference": replace(_STREET, interference=0.1),
    "gusty": Links(nakagami(4), (drift(3, 3),)),
    "poor-downlink": replace(_STREET, lost_downlinks=0.5),
}
KINDS = REFERENCE | WATCHED | HELD_OUT
