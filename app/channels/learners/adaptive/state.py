"""The models that `adaptive` weighs, and what it keeps."""

from typing import Annotated

import numpy as np

from app.channels.learner import Device, Network
from app.channels.state import DeviceArm, DeviceState, PoolArm, PoolState
from app.kernel.parameters import Parameters
from app.kernel.state import Float32, Floats, Int32, Record

# Per packet, the chance that a channel's delivery ratio is drawn afresh from its prior. The last
# two models also heed shocks to the whole network: on every channel, or on the one in use.
HAZARDS = (2e-5, 4e-4, 3e-3, 1.5e-2, 1e-4, 1e-4)
SHOCKS_ALL, SHOCKS_ONE = 4, 5

# A prior has a centre, and a strength: how many packets' worth of trust the centre deserves.
STRENGTHS = (0.2, 0.5, 1.2, 2.7, 6.0, 15.0, 40.0, 200.0)
CENTRES = 5

# How many packets' worth of a channel's past still holds after it changes.
RECALLS = (0.01, 3.0, 12.0)


class Models(Record):
    """A number for each model."""

    hazard: Annotated[Floats, np.float64, len(HAZARDS)]
    strength: Annotated[Floats, np.float64, len(STRENGTHS)]
    centre: Annotated[Floats, np.float64, CENTRES]
    recall: Annotated[Floats, np.float64, len(RECALLS)]


class State(DeviceState):
    votes: Models
    level_weight: Float32  # its mean over channels, as a weight and a weighted sum
    level_sum: Float32
    level_expected: Float32  # what the fleet got on the same channels
    since_shock: Float32
    shocks: Int32
    last_arm: Int32


class Arm(DeviceArm):
    old_plays: Float32
    old_acks: Float32
    new_plays: Float32
    new_acks: Float32
    run_weights: Annotated[Floats, np.float32, len(HAZARDS), 2]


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
    late_weight: float
    late_sum: float
    extra_memory: float
    choices: float
    load_weight: float
    load_share: float
    load_acks: float


class Scratch(Record):
    weights: Models
    likelihoods: Models


Fleet = Network[Parameters, Shared, SharedArm]
Member = Device[State, Arm]
