"""The rows of a k7 connectivity trace: a line of JSON, then CSV, often gzipped."""

import json
import re
from datetime import UTC
from pathlib import Path
from typing import NamedTuple

from simulator_client import report
from simulator_client.reading import table
from simulator_client.reading.table import BadFile, Column, Line
from simulator_client.reading.times import Calendar, moments

Link = tuple[str, str]

_COLUMNS = ("datetime", "src", "dst", "channel", "pdr")
_CALENDAR = Calendar(zone=UTC)  # as the testbeds write them; only the order of the rows matters


class Row(NamedTuple):
    at: float
    channel: int
    link: Link
    delivery: float


def read_rows(path: Path) -> tuple[list[int], list[Row]]:
    """The channels that the file declares or measures, and its rows about one link and channel."""
    declared: list[int] = []
    for line in table.top_lines(path):
        if line.text.lstrip().startswith("{"):
            declared = _declared_channels(path, line)
        names = list(map(table.heading_key, line.cells))
        if set(_COLUMNS) <= set(names):
            rows = _rows(path, line, [names.index(column) for column in _COLUMNS])
            return sorted({*declared, *(row.channel for row in rows)}), rows
    raise BadFile(f"{path}: no header row has the columns {', '.join(_COLUMNS)}")


def _declared_channels(path: Path, line: Line) -> list[int]:
    try:
        header, _ = json.JSONDecoder().raw_decode(line.text.strip())
        return [int(channel) for channel in header.get("channels", [])]
    except (ValueError, TypeError) as error:
        cause = f"not a JSON header with a list of channels: {error}"
        raise BadFile(f"{path}, line {line.number}: {cause}") from None


def _rows(path: Path, header: Line, positions: list[int]) -> list[Row]:
    lines, times, measures = [], [], []
    for line, cells in table.rows(path, header, is_header=True):
        when, source, target, channel, pdr = (cells[position].strip() for position in positions)
        if not re.search(r"\d", when + channel) or (
            not when[:1].isdigit() and table.is_totals(cells)
        ):
            report.console.print(f"{path}, line {line}: passed over, as a row of units or totals")
        # The format allows averages over nodes or channels, with those fields empty or lists.
        elif not pdr or (source and target and channel and not channel.startswith("[")):
            try:
                measures.append((_ratio(pdr), _channel(channel), (source, target)))
            except ValueError as error:
                raise BadFile(f"{path}, line {line}: {error}") from None
            lines.append(line)
            times.append(when)
    if not lines:
        raise BadFile(
            f"{path}: no row is about one link on one channel, "
            "so the trace can't say which channel is better"
        )
    column = Column(path, "datetime", times, lines, header.separator)
    seconds = moments(column, _CALENDAR, exact=False).seconds.tolist()
    return [
        Row(at, channel, link, pdr)
        for at, (pdr, channel, link) in zip(seconds, measures, strict=True)
    ]


def _channel(text: str) -> int:
    if not (match := re.fullmatch(r"(\d+)([.,]0*)?", text)):
        raise ValueError(f"channel {text!r} is not a channel number")
    return int(match[1])


def _ratio(text: str) -> float:
    try:
        ratio = float(text.removesuffix("%").replace(",", ".")) / (100 if "%" in text else 1)
    except ValueError:
        raise ValueError(f"pdr {text!r} is not a number") from None
    if not 0 <= ratio <= 1:
        raise ValueError(f"pdr {text!r} is not between 0 and 1")
    return ratio
