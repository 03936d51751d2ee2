"""A column of numbers. One value often can't say which mark is its decimal one; a column can."""

import re
from collections.abc import Iterable

from simulator_client.reading.table import Column

NUMBER = re.compile(r"\+?(\d([\d.,'’]|\s(?=\d{3}))*|[.,]\d+)([eE][-+]?\d\d?)?")

_SPACING = re.compile(r"[\s'’]")  # between thousands
_MAYBE_THOUSANDS = re.compile(r"\+?[1-9]\d{0,2}[.,]\d{3}")


def numbers(column: Column, cells: Iterable[str]) -> dict[str, float]:
    """The values of those cells of the column, each of which is a `NUMBER`."""
    texts = {cell: _SPACING.sub("", cell) for cell in cells}
    mark = _decimal_mark(column, texts)
    other = "," if mark == "." else "."
    plain = re.compile(rf"\+?(\d*|[1-9]\d{{0,2}}([{other}]\d{{3}})+)([{mark}]\d*)?([eE].*)?")
    for cell, text in texts.items():
        if not plain.fullmatch(text):
            raise column.refuse(cell, f"doesn't have the decimal mark of the others, {mark!r}")
    return {cell: float(text.replace(other, "").replace(mark, ".")) for cell, text in texts.items()}


def _decimal_mark(column: Column, texts: dict[str, str]) -> str:
    doubtful = None
    for cell, text in texts.items():
        marks = re.findall("[.,]", text)
        if _MAYBE_THOUSANDS.fullmatch(text):
            doubtful = doubtful or (cell, marks[0])
        elif marks:
            return str(marks[-1] if marks.count(marks[-1]) == 1 else ",."[marks[-1] == ","])
    if doubtful is None:
        return "."
    cell, mark = doubtful
    if all(mark in text for text in texts.values()) or (mark == "." and column.separator != ";"):
        return str(mark)
    raise column.refuse(cell, "may have a decimal or a thousands separator: write it plainly")
