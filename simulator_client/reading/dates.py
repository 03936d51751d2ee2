"""The days that a written date may mean, by the order of its year, month and day."""

import re
from datetime import date
from enum import StrEnum

_MONTHS = [
    *("january", "february", "march", "april", "may", "june", "july", "august", "september"),
    *("october", "november", "december"),
]
_FILLER = re.compile(r"t|at|of|st|nd|rd|th|[年月日]|(mon|tue|wed|thu|fri|sat|sun)[a-z]*")
_WITH_POINTS = re.compile(r"\d\d?\. ?\d\d?\. ?\d{4}")  # these have the day first everywhere
_EPOCH = date(1970, 1, 1)


class DateOrder(StrEnum):
    YMD = "ymd"
    DMY = "dmy"
    MDY = "mdy"


def _month(word: str) -> int:
    return next((n for n, name in enumerate(_MONTHS, 1) if name.startswith(word) and word[2:]), 0)


def _day_number(year: str, month: str, day: str) -> int | None:
    if len(year) not in (2, 4) or len(day) > 2:
        return None
    try:
        century = 0 if len(year) == 4 else 1900 if int(year) >= 69 else 2000  # as POSIX has it
        found = date(
            century + int(year), int(month) if month.isdigit() else _month(month), int(day)
        )
    except (ValueError, OverflowError):
        return None
    return (found - _EPOCH).days if 1900 <= found.year < 2200 else None


def readings(text: str) -> dict[DateOrder, int]:
    """Days since 1970. A date that spells out its order means the same day in all of them.

    >>> {str(order): day for order, day in readings("02/01/1970").items()}
    {'dmy': 1, 'mdy': 31}
    >>> list(readings("Fri 2nd Jan 1970").values())
    [1, 1, 1]
    """
    parts = [p for p in re.findall(r"\d+|[^\W\d_]+", text.lower()) if not _FILLER.fullmatch(p)]
    if len(parts) == 1 and len(digits := parts[0]) in (6, 8):
        year_first = [digits[:-4], digits[-4:-2], digits[-2:]]
        parts = [digits[:2], digits[2:4], digits[4:]]
    elif len(parts) == 3:
        year_first = parts
    else:
        return {}
    found = {
        DateOrder.YMD: _day_number(*year_first),
        DateOrder.DMY: _day_number(parts[2], parts[1], parts[0]),
        DateOrder.MDY: _day_number(parts[2], parts[0], parts[1]),
    }
    days = {order: day for order, day in found.items() if day is not None}
    if _WITH_POINTS.match(text) and DateOrder.DMY in days:
        return dict.fromkeys(DateOrder, days[DateOrder.DMY])
    named_month, long_year = not "".join(parts).isdigit(), len(year_first[0]) == 4
    if len(days) == 1 and (named_month or (long_year and DateOrder.YMD in days)):
        return dict.fromkeys(DateOrder, *days.values())
    return days
