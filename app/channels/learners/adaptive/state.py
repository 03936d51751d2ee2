"""The models that `adaptive` weighs, and what it keeps."""

from typing import Annotated

import numpy as np

from app.channels.learner import Device, Network
from app.channels.state import DeviceArm, DeviceState, PoolArm, PoolState
from app.kernel.parameters import Parameters
from app.kernel.state import Float32, Floats, Int16, Int32, Record

# Per packet, the chance that a channel's delivery ratio is drawn afresh from its prior.
HAZARDS = (2e-5, 1.5e-4, 8e-4, 3e-3, 1.5e-2)

# What a shock to the whole network changes: nothing, the channel in use, or every channel.
NOTHING, ONE, ALL = SCOPES = (0, 1, 2)

# A prior has a centre, and a strength: how many packets' worth of trust the centre deserves.
STRENGTHS = (0.2, 0.5, 1.2, 2.7, 6.0, 15.0, 40.0, 200.0)
CENTRES = 5

# How many packets' worth of a channel's past still holds after it changes.
RECALLS = (0.01, 3.0, 12.0)


class Models(Record):
    """A number for each model."""

    hazard: Annotated[Floats, np.float64, len(HAZARDS)]
    scope: Annotated[Floats, np.float64, len(SCOPES)]
    strength: Annotated[Floats, np.float64, len(STRENGTHS)]
    centre: Annotated[Floats, np.float64, CENTRES]
    recall: Annotated[Floats, np.float64, len(RECALLS)]


class CompactModels(Record):
    """The same in half the space."""

    hazard: Annotated[Floats, np.float32, len(HAZARDS)]
    scope: Annotated[Floats, np.float32, len(SCOPES)]
    strength: Annotated[Floats, np.float32, len(STRENGTHS)]
    centre: Annotated[Floats, np.float32, CENTRES]
    recall: Annotated[Floats, np.float32, len(RECALLS)]


class State(DeviceState):
    votes: CompactModels
    level_weight: Float32  # its mean over channels, as a weight and a weighted sum
    level_sum: Float32
    level_expected: Float32  # what the fleet got on the same channels
    shocks: Int32  # the network's count of them, when the device last looked
    clock: int  # in packets
    shocked_at: int
    shocked_arm: Int16


class Arm(DeviceArm):
    """With these 20 bytes, a device of 16 channels fits the 1,024 that Redis allocates."""

    old_plays: Float32
    old_acks: Float32
    new_plays: Int16  # in 32nds
    new_acks: Int16
    new_share: Float32  # of the two runs' probability
    played_at: Annotated[int, np.uint32]  # the clock's low bits


class Shared(PoolState):
    votes: Models
    level_weight: float
    level_sum: float
    shocks: float
    cusum: float
    crowding_weight: float
    crowding_sum: float


class SharedArm(PoolArm):
    mean_weight: float
    mean_sum: float
    suspect_weight: float  # the latest part of the mean, while it hints at a change
    suspect_sum: float
    extra_memory: float
    choices: float  # of late
    load_weight: float  # sums over the outcomes of choices, for the slope of crowding
    load_share: float
    load_acks: float


class Scratch(Record):
    weights: Models
    likelihoods: Models


Fleet = Network[Parameters, Shared, SharedArm]
Member = Device[State, Arm]
