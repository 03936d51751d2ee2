"""Version 1 of every layout is rows of 64-bit floats."""

from typing import Any

import numpy as np


def float_row(names: str) -> np.dtype[Any]:
    return np.dtype([(name, "<f8") for name in names.split()])
