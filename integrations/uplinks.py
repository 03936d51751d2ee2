"""The uplink events of LoRaWAN network servers, read into one shape.

ChirpStack 4 and The Things Stack write protobuf as JSON, which leaves out whatever is 0 or false.
ChirpStack 3 and Helium are read for their logs' sake.
"""

import base64
import math
import re
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any, NamedTuple

from guardband_client import Json, Uplink


class BadEvent(ValueError):
    """Its text names the cause, but quotes nothing: an event may hold keys."""


class Region(NamedTuple):
    megahertz: tuple[float, float]  # where its uplinks are
    data_rates: dict[str, int]


def _narrow(slowest: int) -> dict[str, int]:
    return {f"SF{slowest - rate}BW125": rate for rate in range(slowest - 6)}


# LR-FHSS has several rates in some regions. None is advised, so the first stands for all.
REGIONS = {
    "eu868": Region((863, 870), _narrow(12) | {"SF7BW250": 6, "fsk": 7, "lrfhss": 8}),
    "as923": Region((915, 928), _narrow(12) | {"SF7BW250": 6, "fsk": 7}),
    "us915": Region((902, 915), _narrow(10) | {"SF8BW500": 4, "lrfhss": 5}),
    "au915": Region((915, 928), _narrow(12) | {"SF8BW500": 6, "lrfhss": 7}),
}


class Frame(NamedTuple):
    """One frame that was heard. None is for what the event doesn't say."""

    device_id: str  # the DevEUI in lower case, if it has one
    f_cnt: int
    rate: int | str  # the data rate's index, or else its modulation, as in "SF7BW125"
    snr: float | None  # the best gateway's
    megahertz: float | None
    adr: bool | None
    session: str | None
    size: int | None
    at: float | None  # Unix seconds
    address: tuple[str, ...] = ()  # how the server's API names the device

    def uplink(self, region: str) -> Uplink:
        """The `uplink` of a request, in a region such as "eu868"."""
        (low, high), data_rates = REGIONS[region]
        rate = data_rates.get(self.rate) if isinstance(self.rate, str) else self.rate
        if rate is None or (self.megahertz and not low <= self.megahertz <= high):
            raise BadEvent(f"the frame's frequency or data rate isn't one of {region}")
        uplink: Uplink = {"f_cnt": self.f_cnt, "data_rate": rate}
        if self.snr is not None:
            uplink["snr"] = self.snr
        if self.session:
            uplink["session"] = self.session
        if self.size is not None:
            uplink["size"] = self.size
        return uplink


def read_event(event: Any) -> Frame | None:
    """The frame of a decoded JSON event, or None for another kind, such as a join or a status."""
    if not isinstance(event, dict):
        raise BadEvent("an event should be a JSON object")
    try:
        event = event.get("result", event)  # as The Things Stack exports it
        if "uplink_message" in event:
            return None if event.get("simulated") else _things_stack(event)
        if "deviceInfo" in event:
            heard = "txInfo" in event and ("rxInfo" in event or "devAddr" in event)
            return _chirpstack_4(event) if heard else None
        if "devEUI" in event and "fCnt" in event and ("adr" in event or "rxInfo" in event):
            return _chirpstack_3(event)
        return _helium(event) if event.get("hotspots") and "fcnt" in event else None
    except BadEvent:
        raise
    except KeyError as missing:
        raise BadEvent(f"an uplink event has no {missing}") from None
    except (AttributeError, TypeError, ValueError, OverflowError):
        raise BadEvent("an uplink event has a field of the wrong type") from None


def _chirpstack_4(event: Json) -> Frame:
    device, gateways = event["deviceInfo"], event.get("rxInfo", [])
    # The gateways of a relayed frame heard the relay, not the device.
    relay = event.get("relayRxInfo")
    is_lora = "lora" in event["txInfo"].get("modulation", ["lora"])
    eui = _eui(device["devEui"])
    return Frame(
        device_id=eui,
        f_cnt=_whole(event.get("fCnt", 0), "fCnt"),
        rate=_whole((relay or event).get("dr", 0), "dr"),
        snr=_best([relay] if relay else gateways, "snr") if is_lora else None,
        megahertz=event["txInfo"].get("frequency", 0) / 1e6 or None,
        adr=event.get("adr") is True,
        session=_text(event.get("devAddr"), "devAddr"),
        size=_decoded_size(event.get("data", "")),
        # `time` may be by a gateway's clock.
        at=_seconds(event, *(each.get("nsTime") for each in gateways), event.get("time")),
        address=(eui, _text(device.get("deviceProfileId"), "deviceProfileId") or ""),
    )


def _chirpstack_3(event: Json) -> Frame:
    gateways, sent = event.get("rxInfo") or [], event["txInfo"]
    return Frame(
        device_id=_eui(event["devEUI"]),
        f_cnt=_whole(event["fCnt"], "fCnt"),
        rate=_whole(sent["dr"] if "dr" in sent else event["dr"], "dr"),
        snr=_best(gateways, "loRaSNR"),
        megahertz=sent.get("frequency", 0) / 1e6 or None,
        adr=event.get("adr"),
        session=_text(event.get("devAddr"), "devAddr"),
        size=_decoded_size(event.get("data")),
        at=_seconds(event, event.get("publishedAt"), *(each.get("time") for each in gateways)),
    )


def _things_stack(event: Json) -> Frame:
    ids, message = event["end_device_ids"], event["uplink_message"]
    application = _text(ids["application_ids"]["application_id"], "application_id") or ""
    device = _text(ids["device_id"], "device_id") or ""
    [(rate, lora)] = message["settings"]["data_rate"].items()
    if is_lora := rate == "lora":
        rate = f"SF{lora['spreading_factor']:d}BW{lora['bandwidth'] // 1000:d}"
    eui = _eui(ids["dev_eui"]) if "dev_eui" in ids else ""
    return Frame(
        # A device activated by personalisation may have none, or zeros.
        device_id=eui if eui.strip("0") else f"{application}.{device}",
        f_cnt=_whole(message.get("f_cnt", 0), "f_cnt"),
        rate=rate,
        snr=_best(message.get("rx_metadata", []), "snr") if is_lora else None,
        megahertz=int(message["settings"].get("frequency", 0)) / 1e6 or None,
        adr=None,
        session=_text(message.get("session_key_id") or ids.get("dev_addr"), "session_key_id"),
        size=_decoded_size(message.get("frm_payload", "")),
        at=_seconds(event, message.get("received_at"), event.get("received_at")),
        address=(application, device),
    )


def _helium(event: Json) -> Frame:
    first = event["hotspots"][0]
    return Frame(
        device_id=_eui(event["dev_eui"]),
        f_cnt=_whole(event["fcnt"], "fcnt"),
        rate=_text(first["spreading"], "spreading") or "",
        snr=_best(event["hotspots"], "snr"),
        megahertz=float(first["frequency"]),
        adr=None,
        session=_text(event.get("devaddr"), "devaddr"),
        size=_whole(event.get("payload_size", 0), "payload_size"),
        at=event["reported_at"] / 1000,
    )


def _whole(value: object, field: str) -> int:
    if type(value) is not int or not 0 <= value < 2**32:
        raise BadEvent(f"{field} should be a whole number of 32 bits")
    return value


def _text(value: object, field: str) -> str | None:
    if value is None or (isinstance(value, str) and len(value) <= 128):
        return value
    raise BadEvent(f"{field} should be text of at most 128 characters")


def _eui(text: str) -> str:
    if re.fullmatch(r"[0-9a-fA-F]{16}", text):
        return text.lower()
    if re.fullmatch(r"[0-9a-zA-Z+/]{11}=", text):  # ChirpStack 3's protobuf as JSON
        return base64.b64decode(text).hex()
    raise BadEvent("a DevEUI should be 16 hexadecimal digits")


def _best(gateways: Iterable[Json], field: str) -> float | None:
    snrs = (float(snr) for each in gateways if (snr := each.get(field, 0)) is not None)
    return max(filter(math.isfinite, snrs), default=None)


def _decoded_size(payload: str | None) -> int | None:
    return None if payload is None else len(payload.rstrip("=")) * 3 // 4


def _seconds(event: Json, *times: str | None) -> float | None:
    """The first time given. An archive's own `_timestamp`, in seconds or ms, goes before all."""
    if "_timestamp" in event:
        stamp = float(event["_timestamp"])
        return stamp / 1000 if stamp >= 1e11 else stamp
    for text in filter(None, times):
        moment = datetime.fromisoformat(text)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return None
