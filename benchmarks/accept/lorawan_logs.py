"""Real EU868 logs, in the folder that `LORAWAN_LOGS` names: losses, and advice after silences."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from benchmarks.targets import Figure
from guardband_client import Client
from simulator_client.arrays import Floats
from simulator_client.lorawan.event_log import Heard, read_log
from simulator_client.lorawan.loop import PRESET, REGION
from simulator_client.lorawan.replay import replay, temporary_network

_SILENCE, _SETTLING, _AROUND = 32, 10, 20  # frames
_SAME_MEAN_DB, _STEADY_DB = 1.5, 3.0


def figures(client: Client) -> Iterator[Figure]:
    folder = os.environ.get("LORAWAN_LOGS")
    for path in sorted(Path(folder).glob("*json*")) if folder else ():
        frames = read_log(path, "eu868").frames
        with temporary_network(client, PRESET) as network_id:
            answers = list(replay(client, network_id, frames))
            lost = client.get("networks", network_id)["lorawan"]["lost"]
        counted = _missing_counters(frames)
        yield Figure(f"{path.name}: lost", lost, at_least=counted, at_most=counted)
        rates = [REGION.settings[each["channel"]].data_rate for each in answers]
        if moves := _moves_across_silences(frames, rates):
            name = f"{path.name}: {len(moves)} silences, most data rates moved"
            yield Figure(name, max(moves), at_most=1)
            yield Figure(f"{path.name}: mean data rates moved", float(np.mean(moves)))


def _missing_counters(frames: Sequence[Heard]) -> int:
    """By sets, in hindsight. Without a session, one ends wherever the counter goes back."""
    sessions: defaultdict[object, set[int]] = defaultdict(set)
    resets, last = defaultdict[str, int](int), defaultdict[str, int](int)
    for device, _, uplink in frames:
        resets[device] += uplink["f_cnt"] < last[device]
        last[device] = uplink["f_cnt"]
        sessions[device, uplink.get("session", resets[device])].add(uplink["f_cnt"])
    return sum(max(each) + 1 - min(each) - len(each) for each in sessions.values())


def _moves_across_silences(frames: Sequence[Heard], rates: Sequence[int]) -> list[float]:
    """How far the advice differs across each silence of a link that is steady around it."""
    by_device, moves = defaultdict(list), []
    for (device, _, uplink), rate in zip(frames, rates, strict=True):
        by_device[device].append((uplink["f_cnt"], uplink.get("snr") or 0, rate))
    for f_cnts, snrs, advice in (np.transpose(rows) for rows in by_device.values()):
        for end in np.flatnonzero(np.diff(f_cnts) > _SILENCE) + 1:
            before, after = slice(end - _AROUND, end), slice(end + _SETTLING, end + _AROUND)
            whole = _AROUND <= end <= len(snrs) - _AROUND
            if whole and _steady(snrs[before], snrs[end : end + _AROUND]):
                moves.append(abs(np.median(advice[after]) - np.median(advice[before])))
    return moves


def _steady(before: Floats, after: Floats) -> bool:
    same_mean = abs(before.mean() - after.mean()) < _SAME_MEAN_DB
    return bool(same_mean and max(before.std(), after.std()) < _STEADY_DB)
