"""How fast each class's calls are taken to end, while the filter is in doubt.

(4) to (6) of docs/fitted.md.
"""

import math

import numpy as np

from app.admission.state import CellState
from app.admission.traffic.holding import COMMON_VARIANCE, correct, memory_of
from app.admission.traffic.state import TrafficState
from app.kernel.jit import jitable

OWN_VARIANCE = 0.7  # of each `log_speed` about its prior: it may be two or three times off
_RARER_LONGER = 0.8  # at 1, classes would be expected to carry equal loads; at 0, equal times
_RAREST = 0.04  # units a call: a rarer class may simply be small
_ODDS_OF_ALIKE = 2.0  # that all classes have one holding time, as in the paper
_MODEL_ERROR = 0.003  # variance: holding times 5% apart can't be told
_UNSEEN_ERROR = 0.4  # more of it, where as many calls go unreported: their rate is only estimated
_OPTIMISM = 0.1  # a class that is shut out for its length would never be heard again
_FEW_REFUSALS = 10.0


@jitable
def move_prior(cell: CellState, traffic: TrafficState) -> None:
    """(4), for the classes' present shares. A class moves as far as it rests on the prior."""
    classes, count, mean = traffic.classes, len(traffic.classes), 0.0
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
def restore_prior(traffic: TrafficState, calls: float) -> None:
    """Put back what the filter has forgotten of (4) in so many calls, as a weak reading of it.

    So a class that is shut out returns to its prior, and is tried again.
    """
    count, covariance = len(traffic.classes), traffic.covariance
    gains = np.empty(2 * count)
    for index in range(count):
        error, variance = 0.0, OWN_VARIANCE * memory_of(traffic) / calls
        gains.fill(0.0)
        for other, own in enumerate(traffic.classes):
            part = (other == index) - 1 / count  # the prior is only of the classes' differences
            error += part * (own.prior_speed - own.log_speed)
            for row in range(2 * count):
                gains[row] += part * covariance[row, count + other]
        for other in range(count):
            variance += ((other == index) - 1 / count) * gains[count + other]
        correct(traffic, gains, variance, error)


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
        benefit = _OPTIMISM * math.log(1 + refusals)
        doubt = min(traffic.covariance[count + index, count + index], COMMON_VARIANCE)
        own.departure = math.exp(unlike * (own.log_speed + benefit * doubt))
