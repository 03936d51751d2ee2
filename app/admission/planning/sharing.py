"""Blocking under complete sharing, by the recursion of Kaufman (1981) and Roberts (1981).

It is exact for Poisson arrivals, whatever the holding times. With one class it is Erlang's B.

>>> round(float(sharing_blocking(np.array([16.0]), np.array([1]), 20)[20, 0]), 6)
0.064411
"""

import math

import numpy as np
from numpy.typing import NDArray

from app.kernel.jit import Floats, Kernel


def _recur(erlangs: Floats, units: NDArray[np.int64], blocking: Floats) -> None:
    """n·q(n) = Σ aₖ·uₖ·q(n − uₖ), in logarithms, where q(n) is the weight of n busy units."""
    weights, at_most = np.zeros(len(blocking)), np.zeros(len(blocking))
    for busy in range(1, len(blocking)):
        weight = -math.inf
        for index, size in enumerate(units):
            if size <= busy and erlangs[index] > 0:
                term = weights[busy - size] + math.log(erlangs[index] * size / busy)
                weight = np.logaddexp(weight, term)
        weights[busy], at_most[busy] = weight, np.logaddexp(at_most[busy - 1], weight)
        for index, size in enumerate(units):
            if size <= busy:
                blocking[busy, index] = abs(math.expm1(at_most[busy - size] - at_most[busy]))


_RECUR = Kernel(_recur, "f8[::1]", "i8[::1]", "f8[:,::1]", threaded=True)


def sharing_blocking(erlangs: Floats, units: NDArray[np.int64], most_capacity: int) -> Floats:
    """By capacity and class."""
    blocking = np.ones((most_capacity + 1, len(units)))
    _RECUR(erlangs, units, blocking)
    return blocking
