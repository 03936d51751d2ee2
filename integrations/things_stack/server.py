"""Commands a device through the static ADR mode of the Network Server's REST API."""

import asyncio
import time
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

import httpx

from guardband_client import GuardbandError, Json, Refused, Setting, path
from guardband_client.clients import take_steps
from guardband_client.connection import avoids_proxies
from guardband_client.retries import exchange
from integrations.bridge.monitoring import WRITES, warn
from integrations.bridge.steering import AT_ONCE
from integrations.things_stack.ledger import Entry, Ledger
from integrations.uplinks import Frame

# The last two are deprecated, and the server refuses `adr` while either is set.
_ADR_FIELDS = ("adr", "use_adr", "adr_margin")
_RETRY_SECONDS = 60


class ThingsStack:
    def __init__(self, url: httpx.URL, authorization: str, data_dir: Path) -> None:
        self._file = data_dir / f"things-stack-{url.host}.sqlite"
        self._ledger = Ledger(self._file)
        direct = avoids_proxies(str(url), has_key=True)
        self._http = httpx.AsyncClient(
            base_url=str(url).rstrip("/").removesuffix("/api/v3") + "/api/v3/ns",
            headers={"Authorization": authorization},
            timeout=5,
            transport=httpx.AsyncHTTPTransport() if direct else None,
        )

    async def aclose(self) -> None:
        await self._http.aclose()
        self._ledger.close()

    async def write(self, frame: Frame, setting: Setting, seconds: float) -> bool:
        application, device = frame.address
        present, wants_adr = await self._read(application, device)
        mode = present.get("adr", {})
        held = self._ledger.get(application, device)
        ours = held if "static" in mode else None
        by_operator = "disabled" in mode or "static" in mode or present.get("use_adr") is False
        if not wants_adr or (by_operator and not ours):
            if held:
                await self._restore(held)
            return False
        # Noted first: a device in static mode that isn't in the ledger would never be handed back.
        former = ours.former if ours else present
        self._ledger.put(Entry(application, device, frame.device_id, former, time.time() + seconds))
        static = {
            "data_rate_index": setting["data_rate"],
            "tx_power_index": setting["tx_power_index"],
            "nb_trans": setting["nb_trans"],
        }
        if static != {field: mode.get("static", {}).get(field, 0) for field in static}:
            # What the device had is replaced whole.
            whole = [] if ours else list(present)
            fields = [] if "adr" in whole else [f"adr.mode.static.{field}" for field in static]
            await self._set(application, device, {"adr": {"static": static}}, whole + fields)
        return True

    async def withdraw_stale(self) -> list[str]:
        """Static mode would undo the back-off of a device that has gone silent."""
        entries = self._ledger.lapsed(AT_ONCE)
        done = await asyncio.gather(*map(self._withdraw, entries))
        return [entry.device_id for entry, gone in zip(entries, done, strict=True) if gone]

    async def hand_back(self, target: str) -> AsyncIterator[str]:
        """`application/device` leaves static mode even if the ledger doesn't know it."""
        application, _, device = target.partition("/")
        entries = self._ledger.of(application)
        if device:
            await self._read(application, device)  # a misspelt one is an error
            entries = [
                self._ledger.get(application, device) or Entry(application, device, "", {}, 0)
            ]
        elif not entries:
            raise GuardbandError(f"{self._file} has no device of {application!r} to hand back")
        for entry in entries:
            await self._restore(entry)
            yield f"{entry.application}/{entry.device} is handed back"

    async def _withdraw(self, entry: Entry) -> bool:
        try:
            await self._restore(entry)
        except GuardbandError as error:
            WRITES.labels("failed").inc()
            warn("stale advice wasn't withdrawn", device=entry.device_id, cause=str(error))
            self._ledger.put(entry._replace(lapses_at=time.time() + _RETRY_SECONDS))
            return False
        return True

    async def _restore(self, entry: Entry) -> None:
        try:
            present, _ = await self._read(entry.application, entry.device)
        except Refused as refusal:
            # A wrong address gives 404 too, but not the registry's error.
            if refusal.status != 404 or "not_found" not in str(refusal.detail):
                raise
            present = {}
        if "static" in present.get("adr", {}):  # or else the operator has changed it since
            fields = list({"adr": None} | entry.former)
            await self._set(entry.application, entry.device, entry.former, fields)
        self._ledger.remove(entry.application, entry.device)

    async def _read(self, application: str, device: str) -> tuple[Json, bool]:
        """Its ADR settings, and the ADR bit of its last frame, which no event has."""
        mask = ",".join([*(f"mac_settings.{f}" for f in _ADR_FIELDS), "mac_state.recent_uplinks"])
        stored = await self._call("GET", application, device, params={"field_mask": mask})
        settings = stored.get("mac_settings", {})
        frames = [
            each["payload"]["mac_payload"].get("f_hdr", {})
            for each in stored.get("mac_state", {}).get("recent_uplinks", [])
            if "mac_payload" in each["payload"]  # not a join
        ]
        wants_adr = not frames or frames[-1].get("f_ctrl", {}).get("adr", False)
        return {field: settings[field] for field in _ADR_FIELDS if field in settings}, wants_adr

    async def _set(self, application: str, device: str, settings: Json, fields: list[str]) -> None:
        ids = {"application_ids": {"application_id": application}, "device_id": device}
        body = {
            "end_device": {"ids": ids, "mac_settings": settings},
            "field_mask": {"paths": [f"mac_settings.{field}" for field in fields]},
        }
        await self._call("PUT", application, device, json=body)

    async def _call(self, method: str, application: str, device: str, **content: Any) -> Json:
        route = path("applications", application, "devices", device)
        request = self._http.build_request(method, route, **content)
        # The client's policy suits it: both calls are safe to repeat, and it limits their rate.
        response = await take_steps(self._http, exchange(request, 5, lambda response: response))
        try:
            return dict(response.json())
        except (ValueError, TypeError):
            raise GuardbandError("--server doesn't answer as The Things Stack does") from None
