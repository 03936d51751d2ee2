"""A k7 connectivity trace as a scenario: each link is a device, and each sweep a phase.

A sweep measures every channel once. The file doesn't mark sweeps, and it has no row for a link
that delivered nothing, so they are recovered from the times. A row of zero says no more than a
missing one, and tools that fill those in stamp them with another channel's time, so they are left
out of that.
"""

from collections.abc import Iterator
from itertools import groupby
from operator import attrgetter
from pathlib import Path

import numpy as np

from simulator_client.arrays import Floats
from simulator_client.channels.k7_rows import Link, Row, read_rows
from simulator_client.channels.scenarios import Scenario
from simulator_client.reading.table import BadFile

Visit = list[Row]  # one channel's rows in one sweep

USABLE_DELIVERY = 0.2  # no network would route over a link with a lower mean
SWEEP_PACKETS = 20

_CHANNEL = attrgetter("channel")
_SEQUENTIAL = 1.5  # the most runs of one channel per visit; two interleaved links already give 2


def trace_scenario(path: Path) -> Scenario:
    delivery = read_delivery(path)
    usable = delivery.mean(axis=(0, 2)) >= USABLE_DELIVERY
    if not usable.any():
        raise BadFile(f"{path}: no link has a mean delivery of {USABLE_DELIVERY} or more")
    return Scenario(path.name.partition(".")[0] or "trace", delivery[:, usable], SWEEP_PACKETS)


def read_delivery(path: Path) -> Floats:
    """Delivery ratios by sweep, link and channel, with 0 where there is no row."""
    channels, rows = read_rows(path)
    delivered = {row[:3]: row for row in sorted(rows) if row.delivery}
    if not delivered:
        raise BadFile(f"{path}: no link ever delivered a packet")
    sweeps = _sweeps(list(delivered.values()))

    links = {link: number for number, link in enumerate(sorted({row.link for row in rows}))}
    delivery = np.zeros((len(sweeps), len(links), len(channels)))
    for number, sweep in enumerate(sweeps):
        for channel, visit in sweep.items():
            heard = [links[row.link] for row in visit]
            delivery[number, heard, channels.index(channel)] = [row.delivery for row in visit]
    return delivery


def _visits(rows: list[Row]) -> Iterator[Visit]:
    """Between two rows of one link a new visit has begun: after the longest pause."""
    start = 0
    latest: dict[Link, int] = {}
    for position, row in enumerate(rows):
        if (previous := latest.get(row.link, -1)) >= start:
            between = range(previous + 1, position + 1)
            cut = max(between, key=lambda index: rows[index].at - rows[index - 1].at)
            yield rows[start:cut]
            start = cut
        latest[row.link] = position
    yield rows[start:]


def _sweeps(rows: list[Row]) -> list[dict[int, Visit]]:
    """The whole sweeps: a last one that lacks a channel which all others have was cut short."""
    visits = sorted(_all_visits(sorted(rows, key=_CHANNEL)), key=lambda each: each[len(each) // 2])
    in_turn = list(_all_visits(rows))
    if len(in_turn) > _SEQUENTIAL * len(visits):  # the channels' rows are interleaved
        sweeps = _gather(visits, rising=False)
    else:
        # A row that is stamped amid another channel's would pass for a visit of its own.
        sweeps = min(_in_sequence(in_turn), _in_sequence(visits), key=len)
    *earlier, last = sweeps
    cut_short = earlier and set.intersection(*map(set, earlier)) - set(last)
    return earlier if cut_short else sweeps


def _in_sequence(visits: list[Visit]) -> list[dict[int, Visit]]:
    """Where channels are taken in rising order, that also places a visit with no rows at all."""
    sweeps, rising = _gather(visits, rising=False), _gather(visits, rising=True)
    return rising if len(rising) == len(sweeps) or list(sweeps[0]) == sorted(sweeps[0]) else sweeps


def _all_visits(rows: list[Row]) -> Iterator[Visit]:
    for _, run in groupby(rows, key=_CHANNEL):
        yield from _visits(list(run))


def _gather(visits: list[Visit], rising: bool) -> list[dict[int, Visit]]:
    sweeps: list[dict[int, Visit]] = [{}]
    for visit in visits:
        channel = visit[0].channel
        if channel in sweeps[-1] or (rising and channel < max(sweeps[-1], default=channel)):
            sweeps.append({})
        sweeps[-1][channel] = visit
    return sweeps
