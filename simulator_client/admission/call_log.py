"""A user's log of calls: CSV of start, class and duration, perhaps saved by a spreadsheet."""

import csv
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from guardband_client import GuardbandError
from simulator_client.admission.log_columns import BadValue, Column, durations, starts
from simulator_client.admission.traffic import Calls

_HEADINGS = {
    "start": r"(call )?(start(ed)?( ?(time|at))?|time|timestamp|date ?time|at)( (?P<unit>\w+))?",
    "class": r"(call ?)?(class|type)",
    "duration": r"(call )?(duration|length|holding( time)?)( (?P<unit>\w+))?",
}
_SECONDS: dict[str | None, float] = {
    **dict.fromkeys([None, "utc", "s", "sec", "secs", "seconds"], 1.0),
    **dict.fromkeys(["ms", "milliseconds"], 0.001),
    **dict.fromkeys(["min", "mins", "minutes"], 60.0),
    **dict.fromkeys(["h", "hours"], 3_600.0),
}


class BadLog(GuardbandError):
    pass


def read_calls(path: Path, classes: Sequence[str]) -> Calls:
    """Rows may be in any order. Times are counted from the first call."""
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise BadLog(f"{path}: not UTF-8 text: save it as CSV UTF-8") from None
    try:
        columns = _columns(lines)
        if columns is None:
            raise BadLog(f"{path}: no header row has the columns start, class and duration")
        if not columns["start"].cells:
            raise BadLog(f"{path}: there are no calls below the header")
        times, lengths = np.array(starts(columns["start"])), durations(columns["duration"])
        positions = _positions(columns["class"], classes)
    except BadValue as error:
        raise BadLog(f"{path}, line {error.line}: {error}") from None
    # To the microsecond, so that calls which touch do so however their times were written.
    return Calls.in_order((times - times.min()).round(6), np.array(positions), np.round(lengths, 6))


def _words(heading: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", heading.lower()))


def _columns(lines: list[str]) -> dict[str, Column] | None:
    for number, line in enumerate(lines, 1):
        if not re.search("class|type", line, re.IGNORECASE):
            continue
        for separator in ",;\t|":
            header = [_words(heading) for heading in line.split(separator)]
            found = {
                name: [
                    (position, _SECONDS[match.groupdict().get("unit")])
                    for position, heading in enumerate(header)
                    if (match := re.fullmatch(pattern, heading))
                    and match.groupdict().get("unit") in _SECONDS
                ]
                for name, pattern in _HEADINGS.items()
            }
            if all(found.values()):
                for name, matches in found.items():
                    if len(matches) > 1:
                        raise BadValue(number, f"two columns could be the {name}: rename one")
                rows = _rows(lines, number, separator, header)
                if "date" in header:
                    [(start, _)], date = found["start"], header.index("date")
                    for row in rows.values():
                        if re.match(r"\d\d?:", row[start]):
                            row[start] = f"{row[date]} {row[start]}"
                return {
                    name: Column(
                        name, {n: row[position] for n, row in rows.items()}, unit, separator
                    )
                    for name, [(position, unit)] in found.items()
                }
    return None


def _rows(
    lines: list[str], skipped: int, separator: str, header: list[str]
) -> dict[int, list[str]]:
    """By line number."""
    rows, width = {}, max(position for position, heading in enumerate(header) if heading) + 1
    reader = csv.reader(lines[skipped:], delimiter=separator, skipinitialspace=True)
    try:
        for record in reader:
            cells = [cell.strip() for cell in record]
            if not any(cells) or cells[0].startswith("#"):
                continue
            if any(cells[width:]):
                raise csv.Error(f"{len(cells)} fields where the header has {width}")
            if _words(cells[0]) != header[0] or list(map(_words, cells)) != header:
                rows[skipped + reader.line_num] = cells + [""] * (width - len(cells))
    except csv.Error as error:
        raise BadValue(skipped + reader.line_num, str(error)) from None
    return rows


def _positions(column: Column, classes: Sequence[str]) -> list[int]:
    known = {name.casefold(): position for position, name in enumerate(classes)}
    for line, text in column.cells.items():
        if text.casefold() not in known:
            raise BadValue(
                line, f"class {text!r} is none of {', '.join(classes)}: give a --class for each"
            )
    return [known[text.casefold()] for text in column.cells.values()]
