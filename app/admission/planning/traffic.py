"""The traffic that a cell is planned for, unless history gives its busy hour."""

import numpy as np

from app.admission.state import ClassTally, cell_state, traffic_state
from app.admission.traffic.estimator import Traffic, holding_seconds
from app.admission.traffic.rates import share, solve
from app.admission.traffic.state import MEMORIES, ClassEstimates, ClassMemory
from app.kernel.state import Bytes, table


def steady_traffic(state: Bytes) -> Traffic | None:
    """By the longest memory, which goes back to the last clear change of traffic.

    Holding times are scaled to meet Little's law over that memory: the mean of `busy` is measured
    far more closely than they are, and the least capacity follows it.
    """
    cell = cell_state(state)
    traffic, longest = traffic_state(cell), MEMORIES - 1
    sums, holding = traffic.memories[longest], np.array([*filter(None, holding_seconds(cell))])
    if not sums.seconds or len(holding) < len(cell.classes):
        return None
    (unseen, factor), gap = solve(cell, traffic, longest), float(sums.seconds / sums.timed_calls)
    rates = np.array([share(cell, traffic, longest, index) for index in range(len(holding))]) / gap
    rates[cell.tally.protected] += unseen / gap
    classes = table(ClassTally, cell.classes)
    closed = classes["recent_closed"] / max(cell.tally.recent_calls, 1)
    carried = rates * classes["units"] * np.maximum(1 - closed, 1e-6)
    held = table(ClassMemory, traffic.class_memories)["held"].reshape(MEMORIES + 1, -1)[longest]
    departures = table(ClassEstimates, traffic.classes)["departure"]
    measured = gap / factor / np.average(departures, weights=held + 1e-3)
    holding *= measured / np.average(holding, weights=carried)
    return Traffic(tuple(rates.tolist()), tuple(holding.tolist()))
