"""Leaves advice in a device's variables, over gRPC, for the ADR plugin to find."""

import time
from collections.abc import AsyncIterator
from itertools import count
from typing import Any

import grpc
import httpx
from chirpstack_api import api

from guardband_client import GuardbandError, Setting
from guardband_client.connection import avoids_proxies
from integrations.bridge.monitoring import warn
from integrations.uplinks import Frame

PLUGIN_ID = VARIABLE = "guardband"
_PROFILE_SECONDS = 60  # how long a profile's algorithm is remembered
_PAGE = 100


class ChirpStack:
    def __init__(self, url: httpx.URL, authorization: str) -> None:
        secure = url.scheme == "https"
        target = url.netloc.decode() + ("" if url.port else ":443" if secure else ":80")
        options = [
            ("grpc.enable_http_proxy", int(not avoids_proxies(str(url), has_key=True))),
            ("grpc.max_reconnect_backoff_ms", 5_000),  # its default is two minutes
        ]
        self._channel = (
            grpc.aio.secure_channel(target, grpc.ssl_channel_credentials(), options)
            if secure
            else grpc.aio.insecure_channel(target, options)
        )
        self._metadata = [("authorization", authorization)]
        self._devices = api.DeviceServiceStub(self._channel)
        self._profiles = api.DeviceProfileServiceStub(self._channel)
        self._has_plugin: dict[str, bool] = {}
        self._profiles_read_at = time.monotonic()

    async def aclose(self) -> None:
        await self._channel.close()

    async def write(self, frame: Frame, setting: Setting, seconds: float) -> bool:
        if not await self._runs_plugin(frame.address[1]):
            return False
        advice = "{data_rate},{tx_power_index},{nb_trans},{0}".format(frame.f_cnt, **setting)
        await self._set_variable(frame.device_id, advice)
        return True

    async def withdraw_stale(self) -> list[str]:
        return []  # the plugin ignores it

    async def hand_back(self, target: str) -> AsyncIterator[str]:
        """The algorithm is a profile's, so other applications that share one go back too."""
        devices = []
        for offset in count(0, _PAGE):
            page = api.ListDevicesRequest(application_id=target, limit=_PAGE, offset=offset)
            devices += (listed := (await self._call(self._devices.List, page)).result)
            if len(listed) < _PAGE:
                break
        for profile_id in {device.device_profile_id for device in devices}:
            profile = await self._profile(profile_id)
            if profile.adr_algorithm_id == PLUGIN_ID:
                profile.adr_algorithm_id = "default"
                update = api.UpdateDeviceProfileRequest(device_profile=profile)
                await self._call(self._profiles.Update, update)
                yield f"profile {profile.name!r} has the default ADR algorithm again"
        cleared = [await self._set_variable(device.dev_eui, None) for device in devices]
        yield f"{target}: removed the advice of {sum(cleared)} of its {len(devices)} devices"

    async def _set_variable(self, eui: str, advice: str | None) -> bool:
        # An update overwrites the whole device, so it follows a read at once.
        device = (await self._call(self._devices.Get, api.GetDeviceRequest(dev_eui=eui))).device
        if device.variables.get(VARIABLE) == advice:
            return False
        if advice:
            device.variables[VARIABLE] = advice
        else:
            del device.variables[VARIABLE]
        await self._call(self._devices.Update, api.UpdateDeviceRequest(device=device))
        return True

    async def _runs_plugin(self, profile_id: str) -> bool:
        if time.monotonic() - self._profiles_read_at > _PROFILE_SECONDS:
            self._has_plugin, self._profiles_read_at = {}, time.monotonic()
        if profile_id not in self._has_plugin:
            try:
                profile = await self._profile(profile_id)
            except GuardbandError as error:
                warn("a device profile can't be read", profile=profile_id, cause=str(error))
                return True  # advice does no harm where no plugin reads it
            self._has_plugin[profile_id] = profile.adr_algorithm_id == PLUGIN_ID
            if not self._has_plugin[profile_id]:
                warn("a profile with another ADR algorithm stays in shadow", profile=profile.name)
        return self._has_plugin[profile_id]

    async def _profile(self, profile_id: str) -> Any:
        request = api.GetDeviceProfileRequest(id=profile_id)
        return (await self._call(self._profiles.Get, request)).device_profile

    async def _call(self, method: Any, request: object) -> Any:
        try:
            return await method(request, metadata=self._metadata, timeout=5)
        except grpc.aio.AioRpcError as error:
            # The server's own words may quote a device's variables, which hold others' secrets.
            detail = f": {error.details()}" if error.code() == grpc.StatusCode.UNAVAILABLE else ""
            raise GuardbandError(f"ChirpStack: {error.code().name}{detail}") from None
