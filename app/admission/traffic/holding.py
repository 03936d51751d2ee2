"""Which classes hold the busy units, and for how long: (1) to (7) of docs/fitted.md.

An extended Kalman filter follows each class's calls in progress, and the logarithm of the rate at
which they end. It sees each class's admissions, and then the total or the split.
"""

import math

import numpy as np

from app.admission.bounds import no_room
from app.admission.learner import Call
from app.admission.state import CellState
from app.admission.traffic.state import TrafficState
from app.kernel.jit import Floats, jitable

COMMON_VARIANCE = 2.0  # of `log_speed` at first: all classes may be some four times off,
OWN_VARIANCE = 1.0  # and each some three times more
_RARER_LONGER = 0.8  # at 1, classes would be expected to carry equal loads; at 0, equal times
_RAREST = 0.02  # units a call: a rarer class may simply be small
_TELLING_CALLS = 40.0  # enough to tell rare classes from common ones
_ODDS_OF_ALIKE = 3.0  # that all classes have one holding time, as in the paper
_MODEL_ERROR = 0.003  # variance: holding times 5% apart can't be told
_UNSEEN_ERROR = 0.4  # more of it, where as many calls go unreported: their rate is only estimated
_OPTIMISM = 0.2  # a class that is shut out for its length would never be heard again
_FEW_REFUSALS = 10.0
_CAUTION = 0.4  # until then, a long call wrongly admitted costs more than a short one refused
_SPEED_MEMORY = 20_000.0  # calls
_DRIFT = 1e-6  # variance a call, common to all classes: 10% in 10,000 calls
_UNTIMED_DRIFT = 3e-4  # without a clock, a change of load looks like one of speed
_READING_NOISE = 0.05  # keeps the covariance clear of singular
_LARGEST_RISE = 3.0  # standard deviations: more comes from a race or a surge, not a slower class
_LONGEST_STEP = 0.5  # of a `log_speed` in one call, beyond which the linear model fails
_EXTREME = 16.0  # of a `log_speed`
_CLOCK_MEMORY = 300.0  # calls
_CLOCK_EVIDENCE = 2.0  # the lead at which the clock is trusted; a call gives twice that at most


@jitable
def clock_is_trusted(traffic: TrafficState) -> bool:
    return traffic.estimates.clock_lead > _CLOCK_EVIDENCE


@jitable
def _judge_clock(cell: CellState, traffic: TrafficState, call: Call) -> None:
    """(7). Batched or replayed requests carry times that say nothing of the calls."""
    estimates, usual = traffic.estimates, cell.tally.usual_gap
    if not clock_is_trusted(traffic):
        estimates.ticks_per_second = 1 / usual if usual > 0 else 0.0
    freed, variance = 0.0, 1.0
    for index in range(len(cell.classes)):
        own, units = traffic.classes[index], cell.classes[index].units
        leaving = own.calls * math.exp(own.log_speed) * usual * estimates.ticks_per_second
        freed, variance = freed + leaving * units, variance + 2 * leaving * units * units
    freed -= estimates.unseen * cell.classes[cell.tally.protected].units
    fall, gaps = cell.tally.left_busy - call.busy, call.elapsed / max(usual, 1e-30)
    lead = ((fall - freed) ** 2 - (fall - freed * gaps) ** 2) / variance
    estimates.clock_lead += (
        min(max(lead, -2 * _CLOCK_EVIDENCE), 2 * _CLOCK_EVIDENCE)
        - estimates.clock_lead / _CLOCK_MEMORY
    )


@jitable
def _chance_of_unlike(traffic: TrafficState) -> float:
    """(5): that the holding times differ at all, by the two classes that seem most apart."""
    covariance, count, evidence = traffic.covariance, len(traffic.classes), 0.0
    error = _MODEL_ERROR + _UNSEEN_ERROR * min(traffic.estimates.unseen, 1.0)
    for row in range(count, 2 * count):
        for column in range(count, row):
            variance = covariance[row, row] + covariance[column, column]
            variance = max(variance - 2 * covariance[row, column], 0.0) + error
            apart = (
                traffic.classes[row - count].log_speed - traffic.classes[column - count].log_speed
            )
            odds = math.exp(min(apart**2 / (2 * variance), 50.0))
            evidence = max(evidence, odds * math.sqrt(variance / (2 * OWN_VARIANCE)))
    return evidence / (evidence + _ODDS_OF_ALIKE)


@jitable
def set_speeds(cell: CellState, traffic: TrafficState) -> None:
    """(6): each class's `departure`, but for a common factor."""
    unlike, count = _chance_of_unlike(traffic), len(cell.classes)
    for index, own in enumerate(traffic.classes):
        refusals = cell.classes[index].recent_blocked / _FEW_REFUSALS
        benefit = _OPTIMISM * math.log(1 + refusals) - _CAUTION
        doubt = min(traffic.covariance[count + index, count + index], COMMON_VARIANCE)
        own.departure = math.exp(unlike * (own.log_speed + benefit * doubt))


@jitable
def move_prior(cell: CellState, traffic: TrafficState) -> None:
    """(4), as the first calls show which classes are rare."""
    classes, count, mean = traffic.classes, len(traffic.classes), 0.0
    if traffic.estimates.gaps > _TELLING_CALLS:
        return
    priors = np.empty(count)
    for index, own in enumerate(classes):
        rate = own.share + traffic.estimates.unseen * (index == cell.tally.protected)
        priors[index] = _RARER_LONGER * math.log(rate * cell.classes[index].units + _RAREST)
        mean += priors[index] / count
    for index in range(count):
        shift = priors[index] - mean - classes[index].prior_speed
        classes[index].prior_speed += shift
        for other in range(count):
            doubt = traffic.covariance[count + other, count + index]
            classes[other].log_speed += doubt * shift / OWN_VARIANCE


@jitable
def _forget(covariance: Floats, drift: float) -> None:
    for row in range(len(covariance) // 2, len(covariance)):
        for column in range(len(covariance) // 2, row + 1):
            if max(covariance[row, row], covariance[column, column]) < COMMON_VARIANCE:
                covariance[row, column] *= 1 + 1 / _SPEED_MEMORY
            covariance[row, column] += drift
            covariance[column, row] = covariance[row, column]


@jitable
def _predict(
    cell: CellState, traffic: TrafficState, call: Call, timed: bool, moves: Floats
) -> None:
    """(1) and (2). Without a time, the gap is exponential with a mean of one tick."""
    estimates, covariance, count = traffic.estimates, traffic.covariance, len(traffic.classes)
    ticks = call.elapsed * estimates.ticks_per_second if timed else 1.0
    for index in range(count):
        own = traffic.classes[index]
        hazard = math.exp(own.log_speed) * ticks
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
            joining = estimates.unseen
            if timed and estimates.call_seconds > 0:
                joining *= call.elapsed / estimates.call_seconds
            covariance[index, index] += joining
            if call.unseen_refusals >= 0:
                joining -= call.unseen_refusals
            else:
                room = no_room(cell, index)
                joining *= ((cell.tally.left_busy < room) * 1.0 + (call.busy < room)) / 2
            moves[index] += joining * (1 + staying) / 2
        own.calls += moves[index]
    for row in range(0 if timed else count):
        for column in range(count):
            covariance[row, column] += moves[row] * moves[column]


@jitable
def _correct(traffic: TrafficState, gains: Floats, variance: float, error: float) -> None:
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
        _correct(traffic, gains, gains[index], held - traffic.classes[index].calls)
    if not call.split:
        error, variance = float(call.busy), 0.0
        gains.fill(0.0)
        for index in range(count):
            error -= traffic.classes[index].calls * cell.classes[index].units
            for row in range(2 * count):
                gains[row] += covariance[row, index] * cell.classes[index].units
        for index in range(count):
            variance += gains[index] * cell.classes[index].units
        _correct(traffic, gains, variance, error)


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
            _judge_clock(cell, traffic, call)
        trusted, scratch = clock_is_trusted(traffic), np.empty(2 * len(traffic.classes))
        _forget(traffic.covariance, _DRIFT if trusted else _UNTIMED_DRIFT)
        if call.timed or not trusted:
            _predict(cell, traffic, call, trusted, scratch)
            _read(cell, traffic, call, scratch)
    _match(cell, traffic, call)
