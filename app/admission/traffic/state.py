"""What every cell believes of its traffic. Rates are for each reported call, not each second."""

from typing import Annotated, NamedTuple

import numpy as np

from app.kernel.jit import Floats, jitable
from app.kernel.state import Bytes, Float32, Record, Rows, inlined, rows, size, view

MEMORIES = 7  # each has a row of sums, and one more row is for the block of calls in hand
CLUSTER_PLACES = 8


class Estimates(Record):
    gaps: int  # between calls, that were learned from
    usual_movement: Float32  # of `busy`, in one
    overdue: Float32  # calls that should have ended since it last moved
    unseen: Float32  # the arrival rate of unreported handoffs
    call_seconds: Float32  # the mean gap; 0 if unknown
    ticks_per_second: Float32  # a tick is the filter's unit of time
    clock_lead: Float32  # how much better the clock has foretold the falls in `busy` than no clock
    rise_noise: Float32  # the variances of a block's errors
    change_noise: Float32


class ClassEstimates(Record):
    share: Float32  # of the reported calls
    share_noise: Float32
    departure: Float32  # the rate at which one call ends
    calls: Float32  # the filter's mean of those in progress
    log_speed: Float32  # and of the logarithm of the rate, a tick, at which one ends
    prior_speed: Float32  # the part of that which its rarity has suggested
    ended: Float32  # counted calls, lately
    ended_seconds: float
    backlog: Float32  # units that it has asked for, and that departures have not yet made up
    places: Annotated[Floats, np.float32, CLUSTER_PLACES]  # its calls, by the backlog they found


class Memory(Record):
    loss: Float32  # for its errors of late
    calls: Float32
    timed_calls: Float32
    seconds: Float32
    rise: Float32  # the terms of (8)
    fall: Float32
    arrival_above: Float32
    arrival_below: Float32
    departure_above: Float32
    departure_below: Float32


class ClassMemory(Record):
    calls: Float32
    held: Float32


class Covariance(Record):
    value: float


class TrafficState(NamedTuple):
    estimates: Estimates
    classes: Rows[ClassEstimates]
    memories: Rows[Memory]
    class_memories: Rows[ClassMemory]  # by memory, then class
    covariance: Floats  # the filter's: of each class's `calls`, then of each `log_speed`


def layout(classes: int) -> list[tuple[type[Record], int]]:
    return [
        (Estimates, 1),
        (ClassEstimates, classes),
        (Memory, MEMORIES + 1),
        (ClassMemory, (MEMORIES + 1) * classes),
        (Covariance, 4 * classes**2),
    ]


@jitable
def traffic_size(classes: int) -> int:
    sums = (MEMORIES + 1) * (size(Memory) + classes * size(ClassMemory))
    return (
        size(Estimates) + classes * size(ClassEstimates) + sums + 4 * classes**2 * size(Covariance)
    )


@inlined
def traffic_view(stored: Bytes, count: int) -> TrafficState:
    memories = size(Estimates) + count * size(ClassEstimates)
    class_memories = memories + (MEMORIES + 1) * size(Memory)
    covariance = class_memories + (MEMORIES + 1) * count * size(ClassMemory)
    return TrafficState(
        view(Estimates, stored, 0),
        rows(ClassEstimates, stored, size(Estimates), count),
        rows(Memory, stored, memories, MEMORIES + 1),
        rows(ClassMemory, stored, class_memories, (MEMORIES + 1) * count),
        np.frombuffer(stored[covariance:], np.float64).reshape((2 * count, 2 * count)),
    )
