"""What `lorawan` keeps of each link and of the network, and what it is told of the region."""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from app.channels.learners.lorawan.fading import LAWS, LEVELS
from app.channels.lorawan.commands import Commands
from app.channels.lorawan.frames import Counters
from app.channels.lorawan.regions import MOST_RATES, MOST_SETTINGS
from app.channels.lorawan.silences import Traffic
from app.channels.state import DeviceState, PoolState
from app.kernel.state import Float32, Floats, Int16, Int32, Record

LARGEST_STEP_DB = 20  # more than the 12.5 dB between SF7 and SF12: no margin covers it

Integers = NDArray[np.int64]


class Band(Record):
    """A region and the network's parameters, for kernels. The arrays are by arm or data rate."""

    rates: int
    arms: int
    headroom_db: int
    tolerated_loss: float  # 1 less the delivery target; NaN without one
    settings: Annotated[Integers, np.int64, MOST_SETTINGS, 3]
    costs: Annotated[Floats, np.float64, MOST_SETTINGS]
    payloads: Annotated[Integers, np.int64, MOST_RATES]
    dwell_payloads: Annotated[Integers, np.int64, MOST_RATES]


class Changes(Record):
    """How mean SNR has moved between checkpoints (equation 7)."""

    frames: Float32
    drift: Float32  # the sum of the squares of the small moves
    steps: Float32  # the number of the large ones


class Standing(Record):
    """What a device adds to the network's census."""

    day: Int32
    arm: Int16
    grade: Int16  # its place in the index of weak links, or 0
    below_target: bool
    refusing: bool


class Link(DeviceState):
    counters: Counters
    lost_in_silences: int
    # Square roots of the likelihood of each mean SNR and law, in 65,535ths of the largest.
    roots: Annotated[Integers, np.uint16, LEVELS, LAWS]
    commands: Commands
    standing: Standing
    changes: Changes
    checkpoint_db: Float32
    since_checkpoint: Int32  # frames
    has_checkpoint: bool
    heard: Int32  # frames with an SNR
    collided: Float32  # of late; and how many the network's rates would have made that
    collided_expected: Float32
    early_losses: Int16  # frames that were learned as lost, and then came late
    regret: Float32  # equation 11
    advice_changes: Int32
    full_power_for: Int16  # heard frames
    size: Int16  # the largest recent payload
    size_age: Int16
    ignores_dwell: bool
    shadow: bool
    # For the tables:
    snr_db: Float32
    fading_db: Float32
    recent_sent: Float32
    recent_heard: Float32
    advised_loss: Float32
    least_loss: Float32


class Evidence(Record):
    """Sums over all links, which fade as newer frames come (equations 6 to 8)."""

    frames: float
    sure: float  # frames, each weighted by how little else could have lost it
    dropped: float  # of those
    repeated: float  # frames sent more than once
    savable: float  # those that repeats would have saved, had their copies faded independently
    unsaved: float  # of those, the ones that were lost
    copies: Annotated[Floats, np.float64, MOST_RATES]
    collided: Annotated[Floats, np.float64, MOST_RATES]
    laws: Annotated[Floats, np.float64, LAWS]
    watched: float  # frames between checkpoints
    drift: float
    steps: Annotated[Floats, np.float64, LARGEST_STEP_DB + 1]  # by size in dB
    floor_information: float
    floor_sum: float


class Census(Record):
    """The devices that were last heard on one day."""

    below_target: float
    refusing: float
    devices: Annotated[Floats, np.float64, MOST_SETTINGS]


class Shared(PoolState):
    """A `new_` field is zero outside a batch, so that a delta holds its value, not a difference."""

    evidence: Evidence
    traffic: Traffic
    new_traffic: Traffic
    day: float
    new_day: float
    even_day: Census
    odd_day: Census
    lost_in_silences: float
    advice_changes: float
    airtime: float


class Model(Record):
    """Scratch: the belief about one link, unpacked, and the parameters that it moves by."""

    belief: Annotated[Floats, np.float64, LEVELS, LAWS]
    levels: Annotated[Floats, np.float64, LEVELS]  # its two marginals
    laws: Annotated[Floats, np.float64, LAWS]
    stepped: Annotated[Floats, np.float64, LEVELS]  # where the next frame's step would take it
    law_prior: Annotated[Floats, np.float64, LAWS]
    step_rates: Annotated[Floats, np.float64, LARGEST_STEP_DB + 1]  # a frame, each way, by size
    collisions: Annotated[Floats, np.float64, MOST_RATES]  # the network's, by data rate
    exposure: float  # this link's collisions over the network's
    drift: float
    dropped: float
    alike: float  # the share of frames whose copies all fade together
    floor_db: float
    losses: Annotated[Floats, np.float64, MOST_SETTINGS]  # by arm: equation 9
    risks: Annotated[Floats, np.float64, MOST_SETTINGS]  # equation 10


class Workspace(Record):
    band: Band
    model: Model
