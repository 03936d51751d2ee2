"""The attempts in one file of call records. No number or name in it is kept."""

import re
import sys
import unicodedata
from array import array
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.contract.durations import DAY
from simulator_client.admission.records.layouts import Role, find_layout
from simulator_client.admission.records.selection import Selection
from simulator_client.arrays import Floats
from simulator_client.reading import table
from simulator_client.reading.table import BadFile, Column, heading_key, masked
from simulator_client.reading.times import UNITS, durations, moments
from simulator_client.report import Advance

_FACTS = ("class", "refused", "failed", "id")
ATTEMPT = np.dtype([("start", "f8"), ("duration", "f8"), *((name, "i8") for name in _FACTS)])

_ABSENT = re.compile(r"|-|null|\\n|none|nan|n/?a|#[a-z/0]+[!?]?|0000-00-00.*", re.IGNORECASE)
_NO_UNIT = re.compile(r"|integer|int|float|double|decimal|number|numeric|utc|gmt|local")
_TIME_OF_DAY = re.compile(r"\d\d?:|\d{1,6}$|\d\d?\.\d\d\.\d\d$")
_CLOCK = re.compile(r"\d\d?:\d\d")
_DIALLED = re.compile(r"(?:.*?(?:sips?|tel):)?([^@;>]*)")
_FAILURES = {"failed", "normaltemporaryfailure", "41"}  # for want of a channel, or by any fault
_FEW_ROWS, _FEW_SHARE = 3, 0.05
_LONGEST_PAUSE = 5 * 366 * DAY


@dataclass
class Findings:
    """What the user should know of the files."""

    layouts: dict[str, None] = field(default_factory=dict)
    left_out: Counter[str] = field(default_factory=Counter)  # rows, by the reason
    first_left_out: dict[str, str] = field(default_factory=dict)  # where, by the reason
    notes: dict[str, None] = field(default_factory=dict)
    undated: BadFile | None = None  # why the times can't be put on a calendar


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip().casefold()


class RecordFile:
    def __init__(
        self, path: Path, classes: Sequence[str], selection: Selection, findings: Findings
    ) -> None:
        self._path, self._classes = path, classes
        self._selection, self._findings = selection, findings
        self._layout = find_layout(path, selection.columns)
        self._columns, self._units = self._layout.columns, self._layout.units
        self._length = Role.DURATION if Role.DURATION in self._columns else Role.END
        self._overnight = False  # whether an end may be on the day after its date
        findings.layouts[self._layout.name] = None
        for line in range(1, 1 if self._layout.is_header else self._layout.first.number):
            self._leave_out("above the first record", line)
        for role, option in [(Role.TRUNK, selection.trunk), (Role.NUMBER, selection.numbers)]:
            if option and role not in self._columns:
                raise BadFile(f"{path}: --{role} needs its column: give --column {role}=HEADING")

    def attempts(self, advance: Advance) -> NDArray[Any]:
        [start_at], [length_at] = self._columns[Role.START], self._columns[self._length]
        trunk, class_of = self._selection.trunk, self._class_reader()
        trunks, dispositions, ids, days = (
            self._columns.get(role, [])
            for role in (Role.TRUNK, Role.DISPOSITION, Role.ID, Role.DATE)
        )
        outcome_of = lru_cache(maxsize=1_024)(self._outcome)
        lines, gaps, facts = array("q"), array("q"), array("q")
        starts: list[str] = []
        lengths: list[str] = []
        for line, cells in table.rows(
            self._path, self._layout.first, self._layout.is_header, advance
        ):
            start, length = cells[start_at].strip(), cells[length_at].strip()
            if self._is_no_call(line, cells, start, length):
                continue
            if trunk and not any(trunk.search(cells[each].strip()) for each in trunks):
                self._leave_out("not on the trunk", line)
                continue
            refused, failed = outcome_of(*[cells[each] for each in dispositions])
            if _ABSENT.fullmatch(start) or (not refused and _ABSENT.fullmatch(length)):
                self._leave_out(f"no start or no {self._length}", line)
                gaps.append(line)
                continue
            if days and days[0] != start_at and _TIME_OF_DAY.match(start):
                start = _dated(cells[days[0]], start)
            if self._length == Role.END and not refused:
                length = self._dated_end(cells, start, length)
            lines.append(line)
            starts.append(start)
            lengths.append(sys.intern(length))
            key = hash(cells[ids[0]]) if ids else 0
            facts.extend((class_of(line, cells), refused, failed, key))
        if len(gaps) > max(_FEW_ROWS, _FEW_SHARE * len(lines)) or (gaps and not lines):
            raise BadFile(
                f"{self._path}, line {gaps[0]}: the start or the {self._length} is empty, as in"
                f" {len(gaps):,} of {len(gaps) + len(lines):,} rows: is it the right --column?"
            )
        attempts = np.zeros(len(lines), ATTEMPT)
        for place, name in enumerate(_FACTS):
            attempts[name] = facts[place :: len(_FACTS)]
        if lines:
            self._time(attempts, lines, starts, lengths)
        return attempts

    def _leave_out(self, reason: str, line: int) -> None:
        self._findings.left_out[reason] += 1
        if reason not in self._findings.first_left_out:
            self._findings.first_left_out[reason] = f"{self._path.name}, line {line}"

    def _is_no_call(self, line: int, cells: list[str], start: str, length: str) -> bool:
        if start[:1].isdigit() or _CLOCK.search(start):
            totals = self._layout.is_header and cells[0].strip().lower() in ("total", "totals")
        else:
            totals = table.is_totals(cells)
            if not totals and not re.search(r"\d", start + length):
                self._take_units(line, {Role.START: start, self._length: length})
                self._leave_out("units, or other text", line)
                return True
        if totals:
            self._leave_out("totals", line)
        return totals

    def _take_units(self, line: int, cells: dict[Role, str]) -> None:
        for role, cell in cells.items():
            if (unit := heading_key(cell)) in UNITS:
                self._units[role] = self._units[role] or unit
            elif role == Role.DURATION and not (self._units[role] or _NO_UNIT.fullmatch(unit)):
                cause = f"{role} {masked(cell)} is neither a duration nor a known unit"
                raise BadFile(f"{self._path}, line {line}: {cause}")

    def _outcome(self, *dispositions: str) -> tuple[bool, bool]:
        """Whether the call was refused, and whether it failed."""
        keys = set(map(heading_key, dispositions))
        return bool(keys & self._selection.refusals), bool(keys & _FAILURES)

    def _class_reader(self) -> Callable[[int, list[str]], int]:
        """The dialled number's class, or else the class column's, or else the first of the rest."""
        places = {_folded(name): place for place, name in enumerate(self._classes)}
        patterns = [(each, places[_folded(name)]) for name, each in self._selection.numbers.items()]
        usual = min(set(places.values()) - {place for _, place in patterns}, default=0)
        [number_at, *_] = self._columns.get(Role.NUMBER, [0])
        # Beside patterns, a column that only happens to be headed "type" is no class.
        named = Role.CLASS in (self._selection.columns if patterns else self._columns)
        if not patterns and not named:
            note = f"With no class column and no --number, every call is {self._classes[0]}."
            self._findings.notes[note] = None

        @lru_cache(maxsize=1_024)
        def place_of(cell: str) -> int | None:
            return places.get(_folded(cell))

        def class_of(line: int, cells: list[str]) -> int:
            if patterns and (dialled := _DIALLED.match(cells[number_at].strip())):
                for pattern, place in patterns:
                    if pattern.match(dialled[1].removesuffix(".0")):
                        return place
            if not named:
                return usual
            cell = cells[self._columns[Role.CLASS][0]]
            if (found := place_of(cell)) is None:
                raise BadFile(
                    f"{self._path}, line {line}: class {masked(cell)} is none of"
                    f" {', '.join(self._classes)}: give a --class for each, or --number"
                )
            return found

        return class_of

    def _dated_end(self, cells: list[str], start: str, end: str) -> str:
        """An end that is only a time of day has a column for its date, or else its start's."""
        if not _TIME_OF_DAY.match(end):
            return end
        if Role.END_DATE in self._columns:
            return _dated(cells[self._columns[Role.END_DATE][0]], end)
        if clock := _CLOCK.search(start):
            self._overnight = True
            return f"{start[: clock.start()]}{end}"
        return end

    def _time(
        self, attempts: NDArray[Any], lines: Sequence[int], starts: list[str], lengths: list[str]
    ) -> None:
        def column(role: Role, cells: list[str], rows: Sequence[int]) -> Column:
            return Column(
                self._path, role, cells, rows, self._layout.first.separator, self._units[role]
            )

        began = column(Role.START, starts, lines)
        times = moments(began, self._selection.calendar)
        if times.note:
            self._findings.notes[times.note] = None
        if times.undated:
            self._findings.undated = began.refuse(starts[0], times.undated)
        astray = abs(times.seconds - np.median(times.seconds)) > _LONGEST_PAUSE
        began.check(astray, "is years away from the other calls")
        attempts["start"] = times.seconds
        if len(held := np.flatnonzero(attempts["refused"] == 0)):
            cells = [lengths[each] for each in held.data]
            ended = column(self._length, cells, np.asarray(lines)[held].data)
            attempts["duration"][held] = self._durations(ended, times.seconds[held])

    def _durations(self, column: Column, starts: Floats) -> Floats:
        if self._length == Role.DURATION:
            return durations(column)
        ends = moments(column, self._selection.calendar)
        seconds = np.where(ends.earlier >= starts, ends.earlier, ends.later) - starts
        if self._overnight:
            seconds += DAY * (seconds < -DAY / 2)
        cause = "is before its start, or a month after: if the clocks changed, give --time-zone"
        column.check((seconds < 0) | (seconds > 31 * DAY), cause)
        return seconds


def _dated(day: str, clock: str) -> str:
    """A spreadsheet may show a date with its midnight, or only the day of the week."""
    day = day.strip().removesuffix("00:00:00").rstrip(" T")
    return clock if day.isalpha() else f"{day} {clock}"
