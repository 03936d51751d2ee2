"""One process's share of the load, sent on a fixed schedule whatever the server does.

It uses aiohttp, since httpx would be slower than the server that it measures.
"""

import asyncio
import gc
import itertools
import secrets
import time
from array import array
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import aiohttp
import orjson

from guardband_client import Json
from simulator_client.load.sources import CellSource, DeviceSource, Source

_TIMEOUT_SECONDS = 10


@dataclass(frozen=True)
class Share:
    url: str
    api_key: str | None
    cell_ids: Sequence[str]
    network_id: str
    devices: range
    rate: float  # HTTP requests a second
    batch: int
    seconds: float
    connections: int
    phase: float  # of one interval, so that the processes don't all send at once


@dataclass
class Tally:
    latencies: "array[float]" = field(default_factory=lambda: array("f"))
    decisions: int = 0
    degraded: int = 0
    errors: Counter[str] = field(default_factory=Counter)
    unsent: int = 0  # requests still not sent well after the end
    seconds: float = 0.0
    cpu_seconds: float = 0.0


class _Population:
    """Each source has one request out at a time. New ones are made as they are first needed."""

    def __init__(self, route: str, unborn: Iterator[Source]) -> None:
        self.route, self._unborn = route, unborn
        self._idle: deque[Source] = deque()

    def take(self, count: int) -> list[Source]:
        taken = list(itertools.islice(self._unborn, count))
        while len(taken) < count and self._idle:
            taken.append(self._idle.popleft())
        return taken

    def give_back(self, sources: Sequence[Source]) -> None:
        self._idle.extend(sources)


class Generator:
    def __init__(self, share: Share, progress: Callable[[int], None]) -> None:
        self._share, self._progress, self._tally = share, progress, Tally()
        self._populations = []
        if share.cell_ids:
            self._populations.append(_Population("/admit", map(CellSource, share.cell_ids)))
        if share.devices:
            devices = (DeviceSource(share.network_id, number) for number in share.devices)
            self._populations.append(_Population("/choose-channel", devices))
        self._schedule = iter(range(round(share.rate * share.seconds)))
        run = secrets.token_urlsafe(6)
        self._request_ids = (f"{run}{number}" for number in itertools.count())

    async def run(self) -> Tally:
        share, tally = self._share, self._tally
        headers = {"Content-Type": "application/json"}
        if share.api_key:
            headers["Authorization"] = f"Bearer {share.api_key}"
        gc.freeze()  # a full collection here would be counted as the server's latency
        async with aiohttp.ClientSession(
            headers=headers,
            connector=aiohttp.TCPConnector(limit=share.connections),
            timeout=aiohttp.ClientTimeout(total=_TIMEOUT_SECONDS),
        ) as session:
            self._start, cpu_start = time.perf_counter(), time.process_time()
            await asyncio.gather(*(self._connection(session) for _ in range(share.connections)))
            tally.seconds = max(time.perf_counter() - self._start, share.seconds)
            tally.cpu_seconds = time.process_time() - cpu_start
        return tally

    async def _connection(self, session: aiohttp.ClientSession) -> None:
        share, tally = self._share, self._tally
        give_up = self._start + share.seconds * 1.1 + 1
        for number in self._schedule:
            due, now = self._start + (number + share.phase) / share.rate, time.perf_counter()
            if now > give_up:
                tally.unsent += 1
                continue
            while due > (now := time.perf_counter()):  # timers count in whole milliseconds
                await asyncio.sleep(max(due - now, 0.001))
            population = self._populations[number % len(self._populations)]
            while not (sources := population.take(share.batch)):
                await asyncio.sleep(0.001)
            answers = await self._ask(session, population.route, sources)
            tally.latencies.append(time.perf_counter() - due)
            for source, answer in zip(sources, answers, strict=True):
                source.hear(answer)
                if answer:
                    tally.decisions += 1
                    tally.degraded += answer["degraded"]
            population.give_back(sources)
            self._progress(tally.decisions)

    async def _ask(
        self, session: aiohttp.ClientSession, route: str, sources: Sequence[Source]
    ) -> list[Json | None]:
        requests = [each.request() | {"request_id": next(self._request_ids)} for each in sources]
        batched = self._share.batch > 1
        url = f"{self._share.url}{route}{'/batch' if batched else ''}"
        body = orjson.dumps({"requests": requests} if batched else requests[0])
        try:
            async with session.post(url, data=body) as response:
                content = await response.read()
            failure = None if response.status == 200 else f"HTTP {response.status}"
        except (aiohttp.ClientError, TimeoutError) as error:
            failure = type(error).__name__
        if failure:
            self._tally.errors[failure] += len(sources)
            return [None] * len(sources)
        results = orjson.loads(content)["results"] if batched else [orjson.loads(content)]
        self._tally.errors.update(f"HTTP {r['error']['status']}" for r in results if "error" in r)
        return [None if "error" in result else result for result in results]
