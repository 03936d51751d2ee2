"""Which classes hold the busy units, and for how long: (1) to (3) of docs/fitted.md.

An extended Kalman filter follows each class's calls in progress, and the logarithm of the rate at
which they end. It sees each class's admissions, and then the total or the split.
"""

import math

import numpy as np

from app.admission.bounds import no_room
from app.admission.learner import Call
from app.admission.state import CellState
from app.admission.traffic.clock import clock_is_trusted, judge_clock
from app.admission.traffic.state import TrafficState
from app.kernel.jit import Floats, jitable

COMMON_VARIANCE = 2.0  # of `log_speed` at first: all classes may be some four times off
_SHORTEST_MEMORY = 200.0  # calls
_MEMORY_GAIN = 2.0  # more for each call seen
_LONGEST_MEMORY = 20_000.0
_UNSEEN_DOUBT = 0.3  # of the rate of unreported handoffs, which lags a change of load
_MOST_JOINING = 1_000.0  # in one gap: a wilder variance would cost the covariance its precision
_BURST = 2.0  # so many more may have come, for each that feedback says was refused
_DRIFT = 1e-6  # variance a call, common to all classes: 10% in 10,000 calls
_UNTIMED_DRIFT = 3e-4  # without a clock, a change of load looks like one of speed
_READING_NOISE = 0.05  # keeps the covariance clear of singular
_LARGEST_RISE = 3.0  # standard deviations: more comes from a race or a surge, not a slower class
_LONGEST_STEP = 0.5  # of a `log_speed` in one call, beyond which the linear model fails
_EXTREME = 16.0  # of a `log_speed`


@jitable
def memory_of(traffic: TrafficState) -> float:
    """In calls. Early readings were linearised about poor estimates, and must not last."""
    return min(_SHORTEST_MEMORY + _MEMORY_GAIN * traffic.estimates.gaps, _LONGEST_MEMORY)


@jitable
def _forget(covariance: Floats, memory: float, drift: float) -> None:
    for row in range(len(covariance) // 2, len(covariance)):
        for column in range(len(covariance) // 2, row + 1):
            if max(covariance[row, row], covariance[column, column]) < COMMON_VARIANCE:
                covariance[row, column] *= 1 + 1 / memory
            covariance[row, column] += drift
            covariance[column, row] = covariance[row, column]


@jitable
def _joining(
    cell: CellState, traffic: TrafficState, call: Call, timed: bool
) -> tuple[float, float]:
    """The mean and variance of the unreported handoffs that the gap has let in."""
    estimates, offered = traffic.estimates, float(traffic.estimates.unseen)
    if timed and estimates.call_seconds > 0:
        offered *= call.elapsed / estimates.call_seconds
    offered, refused = min(offered, _MOST_JOINING), min(call.unseen_refusals, _MOST_JOINING)
    variance = offered + (_UNSEEN_DOUBT * offered) ** 2
    if refused >= 0:
        return offered - refused, variance + (_BURST * refused) ** 2
    room = no_room(cell, cell.tally.protected)
    return offered * ((cell.tally.left_busy < room) * 1.0 + (call.busy < room)) / 2, variance


@jitable
def _predict(
    cell: CellState, traffic: TrafficState, call: Call, timed: bool, moves: Floats
) -> None:
    """(1) and (2). Without a time, the gap is exponential with a mean of one tick."""
    estimates, covariance, count = traffic.estimates, traffic.covariance, len(traffic.classes)
    ticks = call.elapsed * estimates.ticks_per_second if timed else 1.0
    for index in range(count):
        own = traffic.classes[index]
        # The mean rate of a call in progress, under the belief.
        bias = min(covariance[count + index, count + index], 1.0) / 2
        bias += covariance[index, count + index] / max(own.calls, 1.0)
        hazard = math.exp(own.log_speed + min(max(bias, -1.0), 1.0)) * ticks
        staying = math.exp(-hazard) if timed else 1 / (1 + hazard)
        slope = -own.calls * hazard * staying * (1.0 if timed else staying)
        for other in range(2 * count):
            covariance[index, other] *= staying
            covariance[index, other] += slope * covariance[count + index, other]
        for other in range(2 * count):
            covariance[other, index] *= staying
            covariance[other, index] += slope * covariance[other, count + index]
        moves[index] = -own.calls * (1 - staying)
        covariance[index, index] += own.calls * staying * (1 - staying)
        if index == cell.tally.protected:
            joining, variance = _joining(cell, traffic, call, timed)
            lasting = (1 - staying) / hazard if hazard > 1e-6 else 1.0
            moves[index] += joining * lasting
            covariance[index, index] += variance * lasting
        own.calls += moves[index]
    for row in range(0 if timed else count):
        for column in range(count):
            covariance[row, column] += moves[row] * moves[column]


@jitable
def correct(traffic: TrafficState, gains: Floats, variance: float, error: float) -> None:
    """(3), for a reading that has this variance, and these covariances with the state."""
    covariance, count = traffic.covariance, len(traffic.classes)
    inverse = 1 / (max(variance, (max(error, 0.0) / _LARGEST_RISE) ** 2) + _READING_NOISE)
    for row in range(2 * count):
        for column in range(row + 1):
            covariance[row, column] -= gains[row] * gains[column] * inverse
            covariance[column, row] = covariance[row, column]
    for index in range(count):
        own, row = traffic.classes[index], count + index
        own.calls += gains[index] * error * inverse
        step = min(max(gains[row] * error * inverse, -_LONGEST_STEP), _LONGEST_STEP)
        own.log_speed = min(max(own.log_speed + step, -_EXTREME), _EXTREME)


@jitable
def _read(cell: CellState, traffic: TrafficState, call: Call, gains: Floats) -> None:
    covariance, count = traffic.covariance, len(traffic.classes)
    for index in range(count if call.split else 0):
        for row in range(2 * count):
            gains[row] = covariance[row, index]
        held = cell.classes[index].held / cell.classes[index].units
        correct(traffic, gains, gains[index], held - traffic.classes[index].calls)
    if not call.split:
        error, variance = float(call.busy), 0.0
        gains.fill(0.0)
        for index in range(count):
            error -= traffic.classes[index].calls * cell.classes[index].units
            for row in range(2 * count):
                gains[row] += covariance[row, index] * cell.classes[index].units
        for index in range(count):
            variance += gains[index] * cell.classes[index].units
        correct(traffic, gains, variance, error)


@jitable
def _match(cell: CellState, traffic: TrafficState, call: Call) -> None:
    """No count is negative, and they add up to what was reported."""
    total = 0.0
    for index, own in enumerate(traffic.classes):
        own.calls = max(own.calls, 1e-6)
        total += own.calls * cell.classes[index].units
    for index, own in enumerate(traffic.classes):
        own.calls *= call.busy / total
        if call.split:
            own.calls = cell.classes[index].held / cell.classes[index].units


@jitable
def follow(cell: CellState, traffic: TrafficState, call: Call, credible: bool) -> None:
    """Bring the filter up to this call. It learns nothing from a reading that isn't credible."""
    if credible:
        if call.timed or cell.tally.usual_gap == 0:
            judge_clock(cell, traffic, call)
        trusted, scratch = clock_is_trusted(traffic), np.empty(2 * len(traffic.classes))
        _forget(traffic.covariance, memory_of(traffic), _DRIFT if trusted else _UNTIMED_DRIFT)
        if call.timed or not trusted:
            _predict(cell, traffic, call, trusted, scratch)
            _read(cell, traffic, call, scratch)
    _match(cell, traffic, call)
