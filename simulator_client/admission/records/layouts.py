"""Which column of a file of call records holds what."""

import re
from collections.abc import Mapping
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from simulator_client.reading import table
from simulator_client.reading.table import BadFile, Line, heading_key
from simulator_client.reading.times import UNITS


class Role(StrEnum):
    START = "start"
    DATE = "date"  # for a start that is only a time of day
    END = "end"
    END_DATE = "end-date"
    DURATION = "duration"
    CLASS = "class"
    NUMBER = "number"  # the dialled one
    TRUNK = "trunk"
    DISPOSITION = "disposition"
    ID = "id"  # rows with the same one and the same start are one call


class Layout(NamedTuple):
    name: str
    first: Line
    is_header: bool
    columns: dict[Role, list[int]]  # only a trunk or a disposition has several
    units: dict[Role, str | None]


class Choice(NamedTuple):
    """A column that the user names: by its heading, or its position from 1."""

    column: str
    unit: str | None = None


# For each role, the headings that may hold it, the likelier ones first. Unified CM's `duration`
# leaves out the ringing, so its own start comes with its own end.
_HEADINGS = {
    Role.START: [
        r"(call)?start(ed)?(time|at|datetime|timestamp|stamp|epoch)?|datetimeorigination",
        r"(call)?time|timestamp|datetime|at|setuptime|begin",
        r"(call|start)?date",
    ],
    Role.DATE: [r"(call)?startdate", r"(call)?(date|day)"],
    Role.END: [
        r"(call)?(end(ed)?|stop)(time|at|datetime|timestamp|stamp|epoch)?|datetimedisconnect"
    ],
    Role.END_DATE: [r"(call)?enddate"],
    Role.DURATION: [r"(call)?(duration|length|holding(time)?)"],
    Role.CLASS: [r"(call)?class", r"(call)?type"],
    Role.NUMBER: [
        r"originalcalledpartynumber",
        r"finalcalledpartynumber|dst(user)?|destination(number)?|(called|diall?ed)(number)?|callee",
    ],
    Role.TRUNK: [r"trunk(group|name)?|gateway", r"(orig|dest)devicename|(dst)?channel|lastdata"],
    Role.DISPOSITION: [
        r"disposition|hangupcause|(orig|dest)causevalue|sipcode",
        r"(call)?(status|result|outcome)|cause",
    ],
    Role.ID: [r"pkid|uuid"],
}
_TIMED = (Role.START, Role.END, Role.DURATION)
_UNIT = rf"(in)?(utc|gmt|local|(?P<unit>{'|'.join(UNITS)}))"

_TIME, _COUNT = re.compile(r".*\d:\d\d.*"), re.compile(r"[\d.,]+")
# Files with no header: the fields that tell each one, and its columns.
_HEADERLESS = {
    # cdr/cdr_csv.c. Options add fields only at the end. A trunk is in the caller's channel, the
    # callee's, or else only in Dial's arguments, when no channel was to be had.
    "Asterisk's Master.csv": (
        {9: _TIME, 11: _TIME, 12: _COUNT, 13: _COUNT, 15: re.compile(r"\D*")},
        {"number": [2], "id": [5], "trunk": [5, 6, 8], "start": [9], "duration": [12]}
        | {"disposition": [14]},
    ),
    # mod_cdr_csv's default template, "example". It names no gateway: only a context and an account.
    "FreeSWITCH's Master.csv": (
        {4: _TIME, 6: _TIME, 7: _COUNT, 8: _COUNT, 12: re.compile(".*")},
        {"number": [2], "trunk": [3, 12], "start": [4], "duration": [7], "disposition": [9]}
        | {"id": [10]},
    ),
    # The table's own columns, before any of `cdr_extra`: id, start_time, end_time, duration.
    "Kamailio's acc_cdrs": (
        {0: _COUNT, 1: _TIME, 2: _TIME, 3: _COUNT},
        {"start": [1], "end": [2]},
    ),
}


def find_layout(path: Path, choices: Mapping[Role, list[Choice]]) -> Layout:
    for line in table.top_lines(path):
        if (layout := _layout(path, line, choices)) is not None:
            return layout
    if choices:
        raise BadFile(f"{path}: no row has a start, a duration or an end, and each --column given")
    raise BadFile(
        f"{path}: found no start of calls with a duration or an end. Name their columns by heading"
        " or position, as in --column start=Setup --column duration=7"
    )


def _layout(path: Path, line: Line, choices: Mapping[Role, list[Choice]]) -> Layout | None:
    keys = list(map(heading_key, line.cells))
    chosen = {
        role: [_position(each.column, keys) for each in columns]
        for role, columns in choices.items()
    }
    if any(-1 in each for each in chosen.values()):
        return None
    name, columns = _headerless(line) or _headed(keys)
    columns = {role: each for role, each in columns.items() if each} | chosen
    if Role.END in chosen and Role.DURATION not in chosen:
        columns.pop(Role.DURATION, None)
    if Role.START not in columns or not {Role.DURATION, Role.END} & set(columns):
        return None
    start = line.cells[columns[Role.START][0]]
    if not start:
        return None
    for role, each in columns.items():
        if len(each) > 1 and role not in (Role.TRUNK, Role.DISPOSITION, Role.NUMBER, Role.ID):
            cause = f"two columns could be the {role}: choose one with --column {role}=HEADING"
            raise BadFile(f"{path}, line {line.number}: {cause}")
    is_header = not re.search(r"\d\d|^\d", start)
    units = {
        role: choices.get(role, [Choice("")])[0].unit
        or (_unit(line.cells[columns[role][0]]) if is_header else None)
        for role in _TIMED
        if role in columns
    }
    return Layout(name, line, is_header, columns, units)


def _position(column: str, keys: list[str]) -> int:
    if column.isdecimal():
        return int(column) - 1 if int(column) <= len(keys) else -1
    return keys.index(key) if (key := heading_key(column)) in keys else -1


def _headerless(line: Line) -> tuple[str, dict[Role, list[int]]] | None:
    for name, (signs, columns) in _HEADERLESS.items():
        cells = line.cells
        if len(cells) > max(signs) and all(signs[each].fullmatch(cells[each]) for each in signs):
            return name, {Role(role): positions for role, positions in columns.items()}
    return None


def _headed(keys: list[str]) -> tuple[str, dict[Role, list[int]]]:
    columns = {}
    for role, patterns in _HEADINGS.items():
        unit = f"({_UNIT})?" if role in _TIMED else ""
        found = [
            [position for position, key in enumerate(keys) if re.fullmatch(f"({each}){unit}", key)]
            for each in patterns
        ]
        columns[role] = next(filter(None, found), [])
    if {"datetimeorigination", "datetimedisconnect"} <= set(keys):
        return "Cisco Unified CM's CDR", columns | {Role.DURATION: []}
    return "a table", columns


def _unit(heading: str) -> str | None:
    """
    >>> [_unit(each) for each in ["Length (mm:ss)", "durationMs", "holding_min", "Starts"]]
    ['mmss', 'ms', 'min', None]
    """
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading).lower())
    endings = ("".join(words[first:]) for first in range(1, len(words)))
    glued = re.fullmatch(rf"({_HEADINGS[Role.DURATION][0]}){_UNIT}", "".join(words))
    return next((each for each in endings if each in UNITS), glued and glued["unit"])
