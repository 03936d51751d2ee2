"""Columns of times and of durations: the right values, or the line and the cause.

One value often can't say how it is meant. A column can.
"""

import re
import time
from array import array
from datetime import tzinfo
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np

from app.contract.durations import DAY
from simulator_client.arrays import Floats
from simulator_client.reading import clock_changes, dates
from simulator_client.reading.dates import DateOrder
from simulator_client.reading.numbers import NUMBER, numbers
from simulator_client.reading.table import Column

_YEAR = 366 * DAY

SECONDS = {
    **dict.fromkeys(["us", "µs", "microseconds"], 1e-6),
    **dict.fromkeys(["ms", "msec", "msecs", "millis", "milliseconds"], 1e-3),
    **dict.fromkeys(["s", "sec", "secs", "second", "seconds"], 1.0),
    **dict.fromkeys(["m", "min", "mins", "minute", "minutes"], 60.0),
    **dict.fromkeys(["h", "hr", "hrs", "hour", "hours"], 3_600.0),
    **dict.fromkeys(["d", "day", "days"], float(DAY)),
}
# What the second of two parts counts, as in 1:30, under a heading with this unit.
_SECOND_PART = {"mmss": 1, "mss": 1, "hhmm": 60, "hmm": 60}
UNITS = [*SECONDS, *_SECOND_PART, "hhmmss", "hmmss"]

_STAMP = re.compile(
    r"""(?P<before>.*?)
    (?: (?<![\d:.+])(?P<clock>\d\d?:\d\d(?::\d\d)?)
      | (?<=.{7}\d)[\sT_:-](?P<dotted>\d\d?(?P<mark>[.:-])\d\d(?P=mark)\d\d)
      | (?:(?<=\d)[\sT_-]|(?<=^\d{8})|(?<=^\d{6})(?=\d{6}$))(?P<digits>\d{6})(?=\d{3}$|\D|$) )
    (?:(?:[.,:]|(?<=\d{14}))(?P<fraction>\d+))?
    \s*(?:(?P<half>[AaPp])\.?[Mm]\b\.?)?
    \s*(?P<zone>[A-Z]{3,5}\b|Z\b)?
    \s*(?P<offset>[-+]\d\d?(?::?\d\d)?\b)?
    (?P<after>[^(\[]*)(?:[(\[].*)?""",
    re.VERBOSE,
)
_COMPACT = re.compile(r"(19|20)\d{12}(\d{3}|\.\d+)?|\d{12}")
_CLOCK_DIGITS = re.compile(r"[0-2]\d[0-5]\d[0-5]\d")
_UNIX = 1e8  # no log counts so many seconds from its own start
_SPREADSHEET_DAYS = (30_000, 70_000)  # the years 1982 to 2091

_LENGTH = re.compile(r"(?:(\d+) ?d(?:ays?)?,? )?(\d+):([0-5]?\d)(?::([0-5]?\d))?([.,]\d+)?")
_AMOUNT = re.compile(r"(\d+(?:[.,]\d+)?) ?([a-zµ]+)[.,: ]*")
_PLAUSIBLE_SECONDS = (0.05, 6 * 3_600)  # of the median call


class Calendar(NamedTuple):
    """What the user knows of a file's dates."""

    zone: tzinfo | None = None
    order: DateOrder | None = None


class Moments(NamedTuple):
    seconds: Floats  # Unix time
    later: Floats  # the same, but for times of a repeated hour: on its second pass
    earlier: Floats  # and on its first
    undated: str | None = None  # why only the gaps between them are known
    note: str | None = None  # what had to be assumed


def moments(column: Column, calendar: Calendar, exact: bool = True) -> Moments:
    """With `exact`, times must be written to the second."""
    first = column.cells[0]
    if NUMBER.fullmatch(first) and not _COMPACT.fullmatch(first):
        return _counted(column)
    local, offsets, undated = _stamps(column, calendar, exact)
    naive = np.isnan(offsets)
    if not naive.any() or undated:
        seconds = local - np.nan_to_num(offsets)
        return Moments(seconds, seconds, seconds, undated)
    if calendar.zone:
        first_pass, second_pass = clock_changes.offsets(local, calendar.zone)
        return _in_zone(local, *(np.where(naive, x, offsets) for x in (first_pass, second_pass)))
    column.check(naive & ~naive.all(), "has no offset from UTC, as others have: give --time-zone")
    return Moments(local, local, local, note=_check_unzoned(column, local))


def _plain_numbers(column: Column, cells: list[str]) -> dict[str, float]:
    if (
        column.unit not in SECONDS
        and cells
        and (column.unit or all(_CLOCK_DIGITS.fullmatch(cell) for cell in cells))
    ):
        cause = "may be hours, minutes and seconds: write it with colons, or name its unit"
        raise column.refuse(cells[0], cause)
    return numbers(column, cells)


def _counted(column: Column) -> Moments:
    """Unix time, in seconds or a finer unit, or else a count from any origin."""
    cells = list(dict.fromkeys(column.cells))
    for cell in cells:
        if not NUMBER.fullmatch(cell):
            raise column.refuse(cell, "is not a number, as the first one is")
    value = _plain_numbers(column, cells)
    counts = np.array([value[cell] for cell in column.cells])
    seconds, (earliest, latest) = counts * SECONDS.get(column.unit or "s", 1), _SPREADSHEET_DAYS
    if np.median(seconds) < _UNIX:
        if column.unit is None and all(len(c) == 8 and dates.readings(c) for c in cells):
            raise column.refuse(cells[0], "is a date with no time of day")
        if column.unit is None and earliest < counts.min() < counts.max() < min(
            counts.min() + 400, latest
        ):
            raise column.refuse(cells[0], "may be a spreadsheet's day number: format it as a time")
        return Moments(seconds, seconds, seconds, "is counted from an unknown moment")
    for cell in cells:
        if "E" in cell.upper() and len(cell) < 14:
            raise column.refuse(cell, "was rounded by a spreadsheet: use the original file")
    seconds /= 1_000.0 ** np.clip(np.log10(seconds + 1) // 3 - 3, 0, 3)
    odd = (seconds < _UNIX) | (seconds > time.time() + 5 * _YEAR)
    column.check(odd, "is not a Unix time of these years")
    return Moments(seconds, seconds, seconds)


def _clock(text: str, half: str | None) -> int | None:
    parts = re.findall(r"\d\d?", text)
    hours, minutes, seconds = map(int, [*parts, "0"][:3])
    if minutes > 59 or seconds > 60 or hours > (12 if half else 23 + (minutes + seconds == 0)):
        return None
    if half:
        hours = hours % 12 + 12 * (half in "Pp")
    return 3_600 * hours + 60 * minutes + seconds


def _offset(zone: str | None, offset: str | None) -> float:
    """A name such as CST is in use in several zones, so it says only that the time is local."""
    if offset is None:
        return 0 if zone in ("Z", "UTC", "GMT") else np.nan
    digits = offset[1:].replace(":", "")
    hours, minutes = (digits[:-2], digits[-2:]) if len(digits) > 2 else (digits, "0")
    return int(offset[0] + "1") * (3_600 * int(hours) + 60 * int(minutes))


def _stamps(column: Column, calendar: Calendar, exact: bool) -> tuple[Floats, Floats, str | None]:
    """Seconds as written, offsets from UTC or NaN, and why the day isn't known."""
    days: dict[str, tuple[int, str]] = {}  # each spelling's position, and the first cell with it
    clocks: dict[tuple[str, str | None], int | None] = {}
    places, seconds, offsets, to_the_second = array("i"), array("d"), array("d"), False
    named = None
    for cell in column.cells:
        day, second, offset = cell, 0.0, np.nan
        if stamp := _STAMP.fullmatch(cell):
            before, colons, dotted, _, digits, fraction, half, zone, shift, after = stamp.groups()
            if (key := (colons or dotted or digits, half)) not in clocks:
                clocks[key] = _clock(*key)
                to_the_second = to_the_second or len(key[0]) > 5
            if (clock := clocks[key]) is None or (fraction and len(key[0]) <= 5):
                raise column.refuse(cell, "is not a date and time")
            day, offset = f"{before} {after}".strip(), _offset(zone, shift)
            if zone and not shift and not calendar.zone and zone != (named := named or zone):
                raise column.refuse(cell, "is in another zone than those above: give --time-zone")
            second = clock + float(f".{fraction or 0}")
        places.append(days.setdefault(day, (len(days), cell))[0])
        seconds.append(second)
        offsets.append(offset)
    undated: str | None = "has no date"
    local = np.array(seconds)
    if list(days) != [""]:
        spellings = {day: cell for day, (_, cell) in days.items()}
        day_numbers, undated = _days(column, spellings, calendar.order)
        local += DAY * day_numbers[np.array(places)]
    else:
        jumps = abs(np.diff(local, prepend=local[0])) > DAY / 2
        column.check(jumps, "may be on another day: give it its date")
    if exact and not to_the_second:
        cause = "has no seconds: show them in the sheet, and save it again"
        raise column.refuse(column.cells[0], cause)
    return local, np.array(offsets), undated


def _days(
    column: Column, cells: dict[str, str], order: DateOrder | None
) -> tuple[Floats, str | None]:
    """For each spelling of a day, its number in the one order that fits them all."""
    fitting: dict[DateOrder, list[int]] = {each: [] for each in ([order] if order else DateOrder)}
    for day, cell in cells.items():
        if not (found := dates.readings(day)):
            raise column.refuse(cell, "is not a date and time, with its year")
        fitting = {each: days for each, days in fitting.items() if each in found}
        if not fitting:
            cause = "than --date-order" if order else "than the lines above"
            raise column.refuse(cell, f"has its day, month and year in another order {cause}")
        for each, days in fitting.items():
            days.append(found[each])
    # Days read as years would put a year between each day's calls and the next one's.
    shortest = min(np.ptp(days) for days in fitting.values())
    first, *others = (np.array(x, float) for x in fitting.values() if np.ptp(x) < shortest + 360)
    doubt = "may be a date in several orders: give --date-order, or write it as YYYY-MM-DD"
    for other in others:
        if (apart := other - other[0] != first - first[0]).any():
            raise column.refuse(list(cells.values())[apart.argmax()], doubt)
    return first, doubt if any(other[0] != first[0] for other in others) else None


def _in_zone(local: Floats, first: Floats, second: Floats) -> Moments:
    seconds, note = local - first, None
    for rows in clock_changes.repeated_hours(local, first, second):
        turn = clock_changes.turn(local[rows])
        again = rows[1::2] if turn is None else rows[turn:]
        seconds[again] = local[again] - second[again]
        how = "were dealt between its two passes" if turn is None else "went by the file's order"
        note = f"The clocks went back, and the rows of the repeated hour {how}."
    return Moments(seconds, local - np.minimum(first, second), local - first, note=note)


def _check_unzoned(column: Column, local: Floats) -> str | None:
    """Refuses times that show the clocks going back. Gives a note if they may have changed."""
    note = None
    for name in clock_changes.SAMPLE_ZONES:
        first, second = clock_changes.offsets(local, ZoneInfo(name))
        for rows in clock_changes.repeated_hours(local, first, second):
            if (turn := clock_changes.turn(local[rows])) is not None:
                cause = "goes back on a night when clocks do: give --time-zone, such as"
                raise column.refuse(column.cells[rows[turn]], f"{cause} {name} or UTC")
        if np.ptp([first, second]) > 0:
            note = "Clocks change in this period in some zones. Local times need --time-zone."
    return note


def _spelled_length(column: Column, cell: str) -> float:
    if clock := _LENGTH.fullmatch(cell):
        days, high, middle, low, fraction = clock.groups("")
        step = 1 if low else _SECOND_PART.get(column.unit or "")
        if step is None:
            cause = "may be minutes:seconds or hours:minutes: name its unit, as mm:ss"
            raise column.refuse(cell, cause)
        whole = 60 * int(high) + int(middle)
        whole = 60 * whole + int(low) if low else whole
        return DAY * int(days or 0) + step * (whole + float(f".{fraction[1:] or 0}"))
    text = re.sub(r"^p(\d+d)?t", r"\1", cell.lower())  # ISO 8601
    amounts = _AMOUNT.findall(text)
    if _AMOUNT.sub("", text) or not amounts or any(unit not in SECONDS for _, unit in amounts):
        raise column.refuse(cell, "is not a duration of zero or more")
    if re.search(r"(?<!\d)[1-9]\d{0,2},\d{3}(?!\d)", text):
        raise column.refuse(cell, "may have a decimal or a thousands separator: write it plainly")
    return sum(float(amount.replace(",", ".")) * SECONDS[unit] for amount, unit in amounts)


def durations(column: Column) -> Floats:
    """In seconds."""
    cells = dict.fromkeys(column.cells)
    plain = _plain_numbers(column, [cell for cell in cells if NUMBER.fullmatch(cell)])
    unit = SECONDS.get(column.unit or "s", 1)
    value = {
        cell: plain[cell] * unit if cell in plain else _spelled_length(column, cell)
        for cell in cells
    }
    seconds = np.array([value[cell] for cell in column.cells], float)
    if plain and column.unit is None and seconds.any():
        usual, (shortest, longest) = np.median(seconds[seconds > 0]), _PLAUSIBLE_SECONDS
        if not shortest <= usual <= longest:
            cell = column.cells[int(abs(seconds - usual).argmin())]
            raise column.refuse(cell, "and its like aren't seconds of a call: name their unit")
    column.check(seconds > _YEAR, "is over a year")
    return seconds
