"""The rows of a CSV file, gzipped or not, with any usual separator and anything above it."""

import csv
import gzip
import os
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TextIO

from guardband_client import GuardbandError
from simulator_client.arrays import Mask
from simulator_client.report import Advance

_SEPARATORS = ",;\t|"
_TOP_LINES = 100
_LONGEST_LINE = 40_000  # three of them are within the limit of `csv` on a field
_TOTALS = re.compile(r"\W*((grand|sub)\W?)?(totals?|sum|average|mean|\d+ rows?)\b", re.IGNORECASE)


class BadFile(GuardbandError):
    pass


class Line(NamedTuple):
    number: int
    text: str
    separator: str
    cells: list[str]


class Column(NamedTuple):
    path: Path
    name: str
    cells: Sequence[str]
    lines: Sequence[int]
    separator: str
    unit: str | None = None  # as its heading gives it

    def refuse(self, cell: str, cause: str) -> BadFile:
        line = self.lines[self.cells.index(cell)]
        return BadFile(f"{self.path}, line {line}: {self.name} {masked(cell)} {cause}")

    def check(self, wrong: Mask, cause: str) -> None:
        if wrong.any():
            raise self.refuse(self.cells[int(wrong.argmax())], cause)


def masked(cell: str) -> str:
    """For a message. Any column may turn out to hold phone numbers.

    >>> masked("sip:+12025550177@trunk")
    "'sip:+###########@trunk'"
    """
    return repr(re.sub(r"\d", "#", cell[:40]))


def heading_key(heading: str) -> str:
    return "".join(re.findall(r"[^\W_]+", heading.lower()))


def is_totals(cells: Sequence[str]) -> bool:
    return any(_TOTALS.match(cell.strip()) for cell in cells)


@contextmanager
def opened(path: Path) -> Iterator[TextIO]:
    with path.open("rb") as raw:
        opener = gzip.open if raw.read(2) == b"\x1f\x8b" else open
    try:
        # Switches copy callers' names into their records in whatever encoding they came.
        with opener(path, "rt", encoding="utf-8-sig", errors="replace") as text:
            yield text
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise BadFile(f"{path}: the gzip data is damaged: {error}") from None


def top_lines(path: Path) -> Iterator[Line]:
    """Where the table may begin: each line under each separator, its most frequent one first."""
    with opened(path) as file:
        texts = [text[:_LONGEST_LINE] for text in islice(file, _TOP_LINES)]
    if "".join(texts[:2]).count("\0") > 4:  # UTF-16, or a workbook
        raise BadFile(f"{path}: not UTF-8 text: save it as CSV UTF-8")
    for number, text in enumerate(texts, 1):
        for separator in sorted(_SEPARATORS, key=text.count, reverse=True):
            lines = texts[number - 1 : number + 2]  # a field may hold line breaks
            cells = next(csv.reader(lines, delimiter=separator, skipinitialspace=True))
            yield Line(number, text, separator, [cell.strip() for cell in cells])


def rows(
    path: Path, first: Line, is_header: bool, advance: Advance = lambda size: None
) -> Iterator[tuple[int, list[str]]]:
    """Each with its line number, and at least as many cells as `first`, which aren't stripped.

    Empty rows, comments and repeats of the header are passed over. `advance` is given the bytes
    read, as the file stores them.
    """
    above, padded, header = first.number - (not is_header), len(first.cells), first.cells
    width = max(position for position, cell in enumerate(header, 1) if cell)
    line, read = above, 0
    with opened(path) as file:
        lines = islice(file, above, None)
        reader = csv.reader(lines, delimiter=first.separator, skipinitialspace=True)
        try:
            for cells in reader:
                start, line = line + 1, above + reader.line_num
                if line % 10_000 == 0:
                    before, read = read, os.lseek(file.fileno(), 0, os.SEEK_CUR)
                    advance(read - before)
                if line > start and any(each.count(first.separator) >= width - 1 for each in cells):
                    raise BadFile(f"{path}, line {start}: a quote is never closed")
                lead = cells[0].strip() if cells else ""
                if not lead and not "".join(cells).strip():
                    continue
                if lead.startswith(("#", "```")) and not any(cells[width - 1 :]):
                    continue
                if is_header and len(cells) > width and "".join(cells[width:]).strip():
                    counts = f"{len(cells)} fields where the header has {width}"
                    raise BadFile(f"{path}, line {start}: {counts}")
                if is_header and lead == header[0] and list(map(str.strip, cells)) == header:
                    continue
                yield start, cells + [""] * (padded - len(cells))
        except csv.Error as error:
            raise BadFile(f"{path}, line {line + 1}: {error}") from None
    advance(path.stat().st_size - read)
