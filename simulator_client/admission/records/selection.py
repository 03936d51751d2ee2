"""What the user says of their call records: the columns, the classes, the trunk, the refusals."""

import fnmatch
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from guardband_client import GuardbandError
from simulator_client.admission.records.layouts import Choice, Role
from simulator_client.reading.dates import DateOrder
from simulator_client.reading.table import heading_key
from simulator_client.reading.times import UNITS, Calendar

# No channel was to be had. The numbers are the causes of Q.850 for that, Unified CM's own for no
# bandwidth, and SIP's status.
REFUSALS = [
    *("refused", "rejected", "blocked", "congestion", "34", "42", "44", "47", "125", "503"),
    *("normal_circuit_congestion", "switch_congestion", "requested_chan_unavail"),
]


@dataclass(frozen=True)
class Selection:
    columns: dict[Role, list[Choice]] = field(default_factory=dict)
    numbers: dict[str, re.Pattern[str]] = field(default_factory=dict)  # by class
    trunk: re.Pattern[str] | None = None
    refusals: frozenset[str] = frozenset(map(heading_key, REFUSALS))
    calendar: Calendar = field(default_factory=Calendar)

    @classmethod
    def from_options(
        cls,
        columns: Sequence[str] = (),
        numbers: Sequence[str] = (),
        trunk: str | None = None,
        refused: Sequence[str] = (),
        time_zone: str | None = None,
        date_order: DateOrder | None = None,
    ) -> Self:
        return cls(
            _columns(columns),
            _numbers(numbers),
            _trunk(trunk) if trunk else None,
            frozenset(map(heading_key, refused or REFUSALS)),
            Calendar(_zone(time_zone) if time_zone else None, date_order),
        )


def _columns(options: Sequence[str]) -> dict[Role, list[Choice]]:
    choices: dict[Role, list[Choice]] = {}
    for option in options:
        role, _, column = (part.strip() for part in option.partition("="))
        if role not in set(Role) or not heading_key(column):
            raise GuardbandError(
                f"--column {option}: write ROLE=HEADING or ROLE=POSITION, where ROLE is one of"
                f" {', '.join(Role)}"
            )
        heading, _, unit = column.partition(":")
        known = heading_key(unit) in UNITS
        choice = Choice(heading, heading_key(unit)) if known else Choice(column)
        choices.setdefault(Role(role), []).append(choice)
    return choices


def _numbers(options: Sequence[str]) -> dict[str, re.Pattern[str]]:
    patterns: dict[str, list[str]] = {}
    for option in options:
        name, _, listed = (part.strip() for part in option.partition("="))
        if not name or not listed:
            raise GuardbandError("--number: write CLASS=PATTERNS, as in 'emergency=112,911,0800*'")
        patterns.setdefault(name, []).extend(each.strip() for each in listed.split(","))
    return {
        name: re.compile("|".join(map(fnmatch.translate, each))) for name, each in patterns.items()
    }


def _trunk(name: str) -> re.Pattern[str]:
    """The name alone, or within one of Asterisk's channels or dial strings.

    >>> cells = ["PJSIP/gw-0000002a", "PJSIP/555@gw,30", "GW", "PJSIP/gw-2-0000002a", "gw2"]
    >>> [bool(_trunk("gw").search(each)) for each in cells]
    [True, True, True, False, False]
    """
    body = re.escape(name).replace(r"\*", ".*")
    return re.compile(rf"(^|[/@&]){body}($|-[0-9a-f]{{8}}\b|[/,&])", re.IGNORECASE)


def _zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise GuardbandError(f"--time-zone {name}: give a name such as Europe/Berlin") from None
