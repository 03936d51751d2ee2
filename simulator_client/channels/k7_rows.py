"""The rows of a k7 connectivity trace: a line of JSON, then CSV, often gzipped."""

import csv
import gzip
import json
import re
import zlib
from collections.abc import Iterator
from datetime import UTC
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from dateutil import parser as dates

from guardband_client import GuardbandError

Link = tuple[str, str]

_COLUMNS = ("datetime", "src", "dst", "channel", "pdr")
_YEAR_FIRST = re.compile(r"(\d{4})[-./](\d\d?)[-./](\d\d?)[-_T ](\d\d?)[-.:](\d\d)[-.:](\d\d)")


class BadTrace(GuardbandError):
    pass


class Row(NamedTuple):
    at: float
    channel: int
    link: Link
    delivery: float


def read_rows(path: Path) -> tuple[list[int], list[Row]]:
    """The channels that the file declares or measures, and its rows about one link and channel."""
    lines = _text(path).splitlines()
    declared: list[int] = []
    for number, line in enumerate(lines, 1):
        if line.lstrip().startswith("{"):
            declared = _declared_channels(line, f"{path}, line {number}")
        for separator in ",;\t|":
            names = [name.strip(" \"'").lower() for name in line.split(separator)]
            if set(_COLUMNS) <= set(names):
                rows = list(_rows(path, lines, number, separator, names))
                if not rows:
                    raise BadTrace(
                        f"{path}: no row is about one link on one channel, "
                        "so the trace can't say which channel is better"
                    )
                return sorted({*declared, *(row.channel for row in rows)}), rows
    raise BadTrace(f"{path}: no header row has the columns {', '.join(_COLUMNS)}")


def _text(path: Path) -> str:
    content = path.read_bytes()
    try:
        if content.startswith(b"\x1f\x8b"):
            content = gzip.decompress(content)
        return content.decode("utf-8-sig")
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise BadTrace(f"{path}: the gzip data is damaged: {error}") from None
    except UnicodeDecodeError:
        raise BadTrace(f"{path}: not UTF-8 text: save it as UTF-8") from None


def _declared_channels(line: str, place: str) -> list[int]:
    try:
        header, _ = json.JSONDecoder().raw_decode(line.strip())
        return [int(channel) for channel in header.get("channels", [])]
    except (ValueError, TypeError) as error:
        raise BadTrace(f"{place}: not a JSON header with a list of channels: {error}") from None


def _rows(
    path: Path, lines: list[str], header: int, separator: str, names: list[str]
) -> Iterator[Row]:
    positions = [names.index(column) for column in _COLUMNS]
    width = max(position for position, name in enumerate(names) if name) + 1
    reader = csv.reader(lines[header:], delimiter=separator, skipinitialspace=True)
    try:
        for record in reader:
            cells = [cell.strip() for cell in record]
            if not any(cells) or cells[0].startswith("#") or cells[0].lower() == names[0] != "":
                continue
            if len(cells) <= max(positions) or any(cells[width:]):
                raise ValueError(f"{len(cells)} fields where the header has {width}")
            when, source, target, channel, pdr = (cells[position] for position in positions)
            # The format allows averages over nodes or channels, with those fields empty or lists.
            if source and target and channel and not channel.startswith("["):
                yield Row(_seconds(when), _channel(channel), (source, target), _ratio(pdr))
    except (ValueError, csv.Error) as error:
        raise BadTrace(f"{path}, line {header + reader.line_num}: {error}") from None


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


@lru_cache(maxsize=1_024)
def _seconds(text: str) -> float:
    if re.fullmatch(r"\d{9,13}(\.\d*)?", text):
        return float(text)  # Unix time. Only the order of the rows matters, not the unit.
    spelled = _YEAR_FIRST.sub(r"\1-\2-\3T\4:\5:\6", text)
    try:
        moment = dates.parse(spelled)
        ambiguous = not spelled[:4].isdigit() and moment != dates.parse(spelled, dayfirst=True)
    except (ValueError, OverflowError):
        raise ValueError(f"datetime {text!r} is not a date and time") from None
    if ambiguous:
        raise ValueError(f"datetime {text!r} may be day or month first: write it as YYYY-MM-DD")
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
