"""Takes events from a feed, and gives their uplinks to the service: in batches, and in order."""

import asyncio
import time
from collections import deque
from collections.abc import Sequence

import orjson

from guardband_client import BATCH_LIMIT, AsyncClient, GuardbandError, Json, Refused, Unavailable
from integrations.bridge.monitoring import CONNECTED, EVENTS, WAITING, log, warn
from integrations.bridge.steering import Steering
from integrations.uplinks import REGIONS, BadEvent, Frame, read_event

QUEUE_LIMIT = 100_000
_GATHER_SECONDS = 0.02  # advice isn't needed before the device's next uplink
_RETRY_SECONDS = 0.5
_ABOUT_THE_BODY = {400, 413, 422}


class Relay:
    def __init__(self, client: AsyncClient, network_id: str, steering: Steering | None) -> None:
        """Without `steering`, it runs in shadow."""
        self._client, self._network_id, self._steering = client, network_id, steering
        self._frames: deque[Frame] = deque(maxlen=QUEUE_LIMIT)
        self._sending = 0
        self._arrived = asyncio.Event()
        WAITING.set_function(lambda: self.waiting)

    @property
    def waiting(self) -> int:
        return len(self._frames) + self._sending

    def take(self, event: bytes) -> str | None:
        """Gives the cause if the event can't be read."""
        try:
            frame = read_event(orjson.loads(event))
        except orjson.JSONDecodeError:
            return _unreadable("an event isn't JSON: set the integration's encoding to JSON")
        except BadEvent as error:
            return _unreadable(str(error))
        if frame is None:
            EVENTS.labels("ignored").inc()
            return None
        if len(self._frames) == self._frames.maxlen:
            EVENTS.labels("dropped").inc()
            warn("the queue is full: the oldest uplinks are dropped")
        # It is stamped now, since it may wait long. A clock that runs ahead isn't believed.
        now = time.time()
        self._frames.append(frame if frame.at and 0 < frame.at < now else frame._replace(at=now))
        self._arrived.set()
        return None

    async def run(self) -> None:
        region = await self._region()
        log.info("relaying", network=self._network_id, region=region, apply=bool(self._steering))
        while True:
            if not self._frames:
                self._arrived.clear()
                await self._arrived.wait()
            if len(self._frames) < BATCH_LIMIT:
                await asyncio.sleep(_GATHER_SECONDS)
            frames, requests = self._batch(region)
            self._sending = len(frames)
            self._follow(frames, await self._answers(requests))
            self._sending = 0

    async def _region(self) -> str:
        while True:
            try:
                status = await self._client.get("networks", self._network_id)
                break
            except Unavailable as error:
                await _wait_out(error)
        CONNECTED.labels("service").set(1)
        region = str(status.get("preset")).removeprefix("lorawan-")
        if region not in REGIONS:
            raise GuardbandError(f"network {self._network_id!r} needs a lorawan-* preset")
        return region

    def _batch(self, region: str) -> tuple[list[Frame], list[Json]]:
        frames, requests = [], []
        for _ in range(min(len(self._frames), BATCH_LIMIT)):
            frame = self._frames.popleft()
            try:
                uplink = frame.uplink(region)
            except BadEvent as error:
                _unreadable(str(error))
                continue
            if not (self._steering and self._steering.steers(frame)):
                uplink["shadow"] = True
            frames.append(frame)
            ids = {"network_id": self._network_id, "device_id": frame.device_id}
            requests.append({**ids, "uplink": uplink, "at": frame.at})
        return frames, requests

    async def _answers(self, requests: Sequence[Json]) -> list[Json]:
        """No later batch overtakes this one, however long it takes."""
        while True:
            try:
                answers = await self._client.choose_channel_batch(requests, check=False)
            except Unavailable as error:
                # Within the retry window their ids mark them as repeats, and later their counters.
                requests = error.requests
                await _wait_out(error)
            except Refused as error:
                if error.status in _ABOUT_THE_BODY:
                    return [{"error": {"detail": str(error)}}] * len(requests)
                await _wait_out(error)  # such as a key that is being replaced
            else:
                CONNECTED.labels("service").set(1)
                return answers

    def _follow(self, frames: list[Frame], answers: list[Json]) -> None:
        refused = 0
        for frame, answer in zip(frames, answers, strict=True):
            if error := answer.get("error"):
                refused += 1
                warn("an uplink was refused", device=frame.device_id, cause=error["detail"])
            elif self._steering and answer.get("setting") and answer["feedback"] == "applied":
                self._steering.advise(frame, answer["setting"])
        EVENTS.labels("refused").inc(refused)
        EVENTS.labels("answered").inc(len(frames) - refused)


def _unreadable(cause: str) -> str:
    EVENTS.labels("unreadable").inc()
    warn("an event was skipped", cause=cause)
    return cause


async def _wait_out(error: GuardbandError) -> None:
    CONNECTED.labels("service").set(0)
    warn("waiting for the service", cause=str(error))
    await asyncio.sleep(_RETRY_SECONDS)
