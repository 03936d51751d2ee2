"""One heard frame: as a request gives it, as a kernel takes it, and the answer without a store."""

import math
from collections.abc import Iterable
from typing import Annotated, NotRequired

from pydantic import Field
from typing_extensions import TypedDict
from xxhash import xxh3_64_intdigest

from app.channels.lorawan.regions import Region, Setting, required_snr
from app.channels.request_row import AnswerRow, RequestRow
from app.contract.refusal import Invalid
from app.contract.requests import Request, Token, strict
from app.kernel.state import Int32

NOT_GIVEN = -1

_AMPLE_MARGIN_DB = 10  # ADR's default

_Nibble = Annotated[int, Field(ge=0, le=15)]


@strict
class Uplink(TypedDict):
    """A LoRaWAN frame that was heard. The service works out the losses from `f_cnt`."""

    f_cnt: Annotated[int, Field(ge=0, lt=2**32)]
    data_rate: _Nibble
    snr: NotRequired[Annotated[float, Field(ge=-50, le=50)] | None]
    """The best gateway's, in dB."""
    tx_power_index: NotRequired[_Nibble | None]
    """Only if the server knows it."""
    nb_trans: NotRequired[Annotated[int, Field(ge=1, le=15)] | None]
    """Likewise."""
    session: NotRequired[Token | None]
    """Any text that changes at a rejoin."""
    size: NotRequired[Annotated[int, Field(ge=0, le=255)] | None]
    """The application payload's bytes."""
    shadow: NotRequired[bool | None]
    """The advice isn't being applied."""


class UplinkRow(RequestRow):
    f_cnt: int = NOT_GIVEN  # then the request only asks
    session: int = NOT_GIVEN  # a positive hash
    snr: float = math.nan
    data_rate: int = NOT_GIVEN
    tx_power_index: int = NOT_GIVEN
    nb_trans: int = NOT_GIVEN
    size: int = NOT_GIVEN
    shadow: bool = False


class AdviceRow(AnswerRow):
    # The grades that the device leaves and joins in the index of weak links, or 0.
    left: Int32
    joined: Int32


def uplink_row(region: Region, uplink: Request | None) -> UplinkRow:
    if uplink is None:
        return UplinkRow()
    given = {name: value for name, value in uplink.items() if value is not None}
    if "session" in given:
        given["session"] = (xxh3_64_intdigest(given["session"].encode()) >> 2) + 1
    row = UplinkRow(**given)
    if row.tx_power_index > region.last_power_index:
        raise Invalid(f"uplink.tx_power_index: this region's last is {region.last_power_index}")
    return row


def carrying(region: Region, arms: Iterable[int], size: int) -> dict[int, Setting]:
    """Those of the arms that can carry so many bytes."""
    settings, needed = list(region.settings.values()), min(size, max(region.payloads))
    found = {arm: settings[arm] for arm in arms if region.payloads[settings[arm][0]] >= needed}
    if not found:
        raise Invalid(f"allowed: none of these settings carries {size} bytes")
    return found


def safe_arm(region: Region, arms: Iterable[int], row: UplinkRow) -> int:
    """With nothing known of the link: the rate that was just heard, at full power."""
    rate, copies = row.data_rate, row.nb_trans
    if not 0 <= rate < len(region.payloads):  # it may be LR-FHSS, which reaches furthest
        rate = (region.dwell_payloads or ()).count(0)
    if copies == NOT_GIVEN:  # it may owe its delivery to repeats
        weak = row.snr < required_snr(region.spreading_factor(rate)) + _AMPLE_MARGIN_DB
        copies = 3 if weak else 1
    settings = carrying(region, arms, row.size)

    def departure(arm: int) -> tuple[int, ...]:
        faster, more = settings[arm].data_rate - rate, settings[arm].nb_trans - copies
        return faster > 0, abs(faster), settings[arm].tx_power_index, more < 0, abs(more)

    return min(settings, key=departure)
