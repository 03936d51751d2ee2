"""What a device learner is given, and what it must provide."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple

from typing_extensions import TypeVar

from app.channels.request_row import AnswerRow, RequestRow
from app.channels.request_row import Outcome as Outcome
from app.channels.state import DeviceArm, DeviceState, Layout, PoolArm, PoolState, column
from app.kernel.jit import Floats, Mask, jitable
from app.kernel.parameters import Parameters
from app.kernel.state import Bytes, Record, Rows

Own = TypeVar("Own", bound=DeviceState, default=DeviceState, covariant=True)
Arm = TypeVar("Arm", bound=DeviceArm, default=DeviceArm, covariant=True)
Shared = TypeVar("Shared", bound=PoolState, default=PoolState, covariant=True)
SharedArm = TypeVar("SharedArm", bound=PoolArm, default=PoolArm, covariant=True)
Params = TypeVar("Params", bound=Parameters, default=Parameters, covariant=True)


class Channel(Record):
    """What the configuration says of an arm."""

    cost: float
    margin: float  # the link budget in dB where the arms are ordered; else NaN


class Belief(Record):
    """A Beta distribution of an arm's delivery ratio now."""

    alpha: float
    beta: float


class Seat(Record):
    """An arm in one slot. All requests of the slot share it."""

    holder: int  # the tag of the device that has it, or 0
    draw: float  # the learner's


class Nothing(Record):
    unused: float


class Device(NamedTuple, Generic[Own, Arm]):
    own: Own
    arms: Rows[Arm]
    rest: Bytes  # for state whose size is a parameter
    rng: Floats


class Pool(NamedTuple, Generic[Shared, SharedArm]):
    own: Shared
    arms: Rows[SharedArm]

    @property
    def plays(self) -> Floats:
        """By arm, outside kernels."""
        return column(self.arms, "plays")

    @property
    def acks(self) -> Floats:
        return column(self.arms, "acks")


class Network(NamedTuple, Generic[Params, Shared, SharedArm]):
    params: Params
    active: Mask
    channels: Rows[Channel]
    pool: Pool[Shared, SharedArm]  # what a batch changes here comes to `merge` as a delta
    beliefs: Rows[Belief]  # for `believe` to fill
    scratch: Any  # a record of the learner's


class Offer(NamedTuple):
    """What one request may choose from."""

    allowed: Mask  # active, allowed by the request, and free in the slot; never empty
    scores: Floats  # scratch, one per arm
    spare: Mask  # likewise
    seats: Rows[Seat]
    request: RequestRow
    answer: AnswerRow


@jitable
def learn_nothing(network: Network, device: Device, outcome: Outcome) -> None:
    """For learners that need only the lifetime counts."""


@jitable
def merge_nothing(network: Network, delta: Pool) -> None:
    """For learners that keep nothing in the pool."""


@jitable
def believe_counts(network: Network, device: Device) -> None:
    for arm in range(len(device.arms)):
        counts, belief = device.arms[arm], network.beliefs[arm]
        belief.alpha, belief.beta = 1 + counts.acks, 1 + counts.plays - counts.acks


@jitable
def match_moments(belief: Belief, mean: float, variance: float) -> None:
    strength = mean * (1 - mean) / variance - 1
    belief.alpha, belief.beta = strength * mean, strength * (1 - mean)


_COUNTS_ONLY, _POOLED_COUNTS_ONLY = Layout(DeviceState, DeviceArm), Layout(PoolState, PoolArm)


@dataclass(frozen=True)
class Learner:
    """Its first four functions are `jitable`."""

    choose: Callable[[Any, Any, Offer], tuple[int, float]]  # the arm, and a note
    learn: Callable[[Any, Any, Outcome], None] = learn_nothing
    believe: Callable[[Any, Any], None] = believe_counts
    # Takes a delta's own fields into the pool, which may have changed since the delta was made.
    merge: Callable[[Any, Any], None] = merge_nothing
    parameters: type[Parameters] = Parameters
    device: Layout = _COUNTS_ONLY
    pool: Layout = _POOLED_COUNTS_ONLY
    rest_bytes: Callable[[Any], int] | None = None  # given the parameters; a multiple of 8
    scratch: type[Record] = Nothing
    # Fills in what the scratch record holds of the network's configuration.
    prepare: Callable[[Any, Any], None] = lambda scratch, config: None
    request_row: type[RequestRow] = RequestRow
    answer_row: type[AnswerRow] = AnswerRow
    # More fields for the device's status, given the channel of each arm.
    status: Callable[[Any, Any, list[int | str]], dict[str, Any]] = lambda *state: {}
    senses: bool = False  # takes `free` and `collision`
    slotted: bool = False  # needs `slot`
    refuses: frozenset[str] = frozenset()  # fields of the configuration

    @property
    def parameter_record(self) -> Any:
        return self.parameters if self.parameters.model_fields else Nothing
