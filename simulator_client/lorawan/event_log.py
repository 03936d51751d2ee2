"""The uplinks in an operator's log of events: one JSON object a line, or one JSON array."""

import json
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from guardband_client import Uplink
from integrations.uplinks import BadEvent, read_event
from simulator_client.reading.table import BadFile, opened

_VALUE = re.compile(r"\S")


class Heard(NamedTuple):
    device_id: str
    at: float | None
    uplink: Uplink


class EventLog(NamedTuple):
    frames: list[Heard]  # oldest first, if each has a time
    other_events: int
    faults: list[str]  # of events that were left out


def read_log(path: Path, region: str) -> EventLog:
    frames, others, faults = [], 0, []
    for place, event in _events(path):
        try:
            if frame := read_event(json.loads(event) if isinstance(event, str) else event):
                frames.append(Heard(frame.device_id, frame.at, frame.uplink(region)))
            else:
                others += 1
        except json.JSONDecodeError as error:
            faults.append(f"{place}: not JSON: {error.msg}")
        except (BadEvent, RecursionError) as error:
            faults.append(f"{place}: {error}")
    if not frames:
        cause = faults[0] if faults else "it should hold ChirpStack's or The Things Stack's events"
        raise BadFile(f"{path}: no uplinks: {cause}")
    if all(frame.at is not None for frame in frames):
        frames.sort(key=lambda frame: (frame.at, frame.uplink["f_cnt"]))
    return EventLog(frames, others, faults)


def _events(path: Path) -> Iterator[tuple[str, Any]]:
    """Each one's place, and its text or its decoded value."""
    with opened(path) as file:
        lines = ((number, line) for number, line in enumerate(file, 1) if line.strip())
        number, first = next(lines, (0, ""))
        if "\0" in first:
            raise BadFile(f"{path}: not UTF-8 text: save it as UTF-8")
        if first.lstrip().startswith("[") or first.strip() == "{":
            yield from _document(path, "\n" * (number - 1) + first + file.read())
        elif first:
            yield from ((f"line {n}", line) for n, line in chain([(number, first)], lines))


def _document(path: Path, text: str) -> Iterator[tuple[str, Any]]:
    """Arrays or indented objects, one after another."""
    decoder, end, events = json.JSONDecoder(), 0, []
    try:
        while start := _VALUE.search(text, end):
            value, end = decoder.raw_decode(text, start.start())
            events += value if isinstance(value, list) else [value]
    except (json.JSONDecodeError, RecursionError) as error:
        raise BadFile(f"{path}: not JSON: {error}") from None
    return ((f"event {number}", event) for number, event in enumerate(events, 1))
