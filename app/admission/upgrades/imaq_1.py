"""Version 1 of `imaq`: its parameters, its totals, then each pair with its transition counts."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.admission.upgrades.floats import float_row

_PARAMETER_BYTES = 7 * 8
_TOTALS = float_row(
    "stages greedy_cost greedy_seconds sweep open_pair open_greedy open_cost open_seconds"
)
_PAIR = float_row("q visits mean_cost mean_sojourn")


def read(stored: bytes, capacity: int) -> tuple[Any, NDArray[Any], NDArray[Any]]:
    [totals] = np.frombuffer(stored, _TOTALS, 1, _PARAMETER_BYTES)
    row = [("pair", _PAIR), ("next", "<f8", capacity + 1)]
    rows = np.frombuffer(stored, row, offset=_PARAMETER_BYTES + _TOTALS.itemsize)
    return totals, rows["pair"], rows["next"]
