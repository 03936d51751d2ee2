"""Writes advice to the network server, when it has changed or is growing stale."""

import asyncio
from collections import OrderedDict
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Literal, NamedTuple, Protocol

from guardband_client import GuardbandError, Setting
from integrations.bridge.monitoring import UNWRITTEN, WRITES, warn
from integrations.uplinks import Frame

ADVICE_FRAMES = 32  # how long advice holds: the ADR plugin has the reason
RENEW_FRAMES = 20  # so that a dozen frames can be lost before it lapses
AT_ONCE = 16  # calls to the server
DEVICES = 200_000  # remembered; forgetting one costs one more write


class NetworkServer(Protocol):
    """Failures are `GuardbandError`s."""

    async def write(self, frame: Frame, setting: Setting, seconds: float) -> bool:
        """Has the setting commanded, for about so long. False if the device is left alone."""

    async def withdraw_stale(self) -> list[str]:
        """Ends some advice that has outlived its time. Gives those devices' ids."""

    def hand_back(self, target: str) -> AsyncIterator[str]:
        """Returns devices to the server's own ADR, and says what it does."""

    async def aclose(self) -> None: ...


class _Write(NamedTuple):
    frame: Frame
    setting: Setting
    outcome: Literal["written", "left_alone", "failed", "lapsed"]
    seconds: float

    def covers(self, frame: Frame, setting: Setting) -> bool:
        return (
            0 <= self._age(frame) < RENEW_FRAMES
            and self.outcome not in ("failed", "lapsed")
            and (self.outcome == "left_alone" or setting == self.setting)
        )

    def seconds_after(self, frame: Frame) -> float:
        """The time of `ADVICE_FRAMES` uplinks, at the device's pace since this write."""
        if self._age(frame) <= 0 or not frame.at or not self.frame.at:
            return self.seconds
        # A burst of frames says little of the pause after it.
        return max(600, ADVICE_FRAMES * (frame.at - self.frame.at) / self._age(frame))

    def _age(self, frame: Frame) -> int:
        same = (frame.session, frame.address) == (self.frame.session, self.frame.address)
        return frame.f_cnt - self.frame.f_cnt if same else -1


class Steering:
    def __init__(self, server: NetworkServer) -> None:
        self._server = server
        self._advice: OrderedDict[str, tuple[Frame, Setting]] = OrderedDict()
        self._last: OrderedDict[str, _Write] = OrderedDict()
        self._arrived = asyncio.Event()
        self._writing: list[tuple[Frame, Setting]] = []
        UNWRITTEN.set_function(lambda: self.waiting)

    @property
    def waiting(self) -> int:
        return len(self._advice) + len(self._writing)

    def steers(self, frame: Frame) -> bool:
        """Whether advice reaches this device, as far as is known."""
        last = self._last.get(frame.device_id)
        return frame.adr is not False and (last is None or last.outcome in ("written", "lapsed"))

    def advise(self, frame: Frame, setting: Setting) -> None:
        """Replaces any advice for the device that is still waiting."""
        if frame.adr is not False and frame.address:
            self._advice[frame.device_id] = frame, setting
            if len(self._advice) > DEVICES:
                self._advice.popitem(last=False)
            self._arrived.set()

    async def run(self) -> None:
        """In rounds, so that no two calls about one device overlap."""
        while True:
            self._arrived.clear()
            self._take_due()
            await asyncio.gather(*(self._write(*each) for each in self._writing))
            self._writing.clear()
            lapsed = await self._server.withdraw_stale()
            for device_id in lapsed:
                WRITES.labels("lapsed").inc()
                if last := self._last.get(device_id):  # its next frame then shows its pace
                    self._last[device_id] = last._replace(outcome="lapsed")
            if not self._advice and not lapsed:
                with suppress(TimeoutError):
                    async with asyncio.timeout(5):
                        await self._arrived.wait()

    def _take_due(self) -> None:
        while self._advice and len(self._writing) < AT_ONCE:
            device_id, advice = self._advice.popitem(last=False)
            if not (device_id in self._last and self._last[device_id].covers(*advice)):
                self._writing.append(advice)

    async def _write(self, frame: Frame, setting: Setting) -> None:
        last = self._last.get(frame.device_id)
        seconds = last.seconds_after(frame) if last else 24 * 3600
        try:
            taken = await self._server.write(frame, setting, seconds)
            write = _Write(frame, setting, "written" if taken else "left_alone", seconds)
        except GuardbandError as error:  # the device's next uplink brings another try
            write = _Write(frame, setting, "failed", seconds)
            warn("advice wasn't written", device=frame.device_id, cause=str(error))
        WRITES.labels(write.outcome).inc()
        self._last[frame.device_id] = write
        self._last.move_to_end(frame.device_id)
        if len(self._last) > DEVICES:
            self._last.popitem(last=False)
