"""Gathers the requests that are waiting into one batch. A lone request goes at once."""

import asyncio
import math
import time
from collections import defaultdict, deque
from collections.abc import Awaitable, Hashable, Sequence
from typing import NamedTuple, Protocol, cast

import structlog

from app.contract.answers import Result
from app.contract.refusal import Failure, TryAgain, crowded
from app.contract.requests import Request
from app.engine.batching.effort import BUDGET, Effort, most, within_budget
from app.engine.observer import Observer
from app.store.protocol import Unavailable

_BATCH = 1_000  # more would only add to each request's wait
_LANE = 150  # fewer requests aren't worth round trips of their own
_RACING_SECONDS = 2.0

log = structlog.get_logger()


class _Job(NamedTuple):
    requests: Sequence[Request]
    effort: float
    future: "asyncio.Future[list[Result]]"


class Decider(Protocol):
    async def attempt(self, requests: Sequence[Request]) -> list[Result | None]:
        """None for each request that must run again."""

    def effort(self, request: Request) -> Effort:
        """By what this worker last saw of the cell or network."""

    async def look_up(self, requests: Sequence[Request]) -> None:
        """Get to know the cells or networks that this worker hasn't seen."""

    def record_of(self, request: Request) -> Hashable: ...

    def independent_names(self, requests: Sequence[Request]) -> list[str]:
        """One for each request. Those whose names differ may be worked on side by side."""

    def fall_back(self, request: Request) -> Result:
        """The answer without the store."""


class GroupCommit:
    def __init__(self, decider: Decider, observer: Observer, queue_limit: int, lanes: int) -> None:
        self._decider, self._observer, self._queue_limit = decider, observer, queue_limit
        self._lanes = lanes
        self._waiting: deque[_Job] = deque()
        self._queued = self._held_back = 0
        self._draining: asyncio.Task[None] | None = None
        self._store_down = False
        self._one_long_job = asyncio.Lock()

    def submit(self, requests: Sequence[Request]) -> Awaitable[list[Result]]:
        queued = self._queued + self._held_back
        if queued and queued + len(requests) > self._queue_limit:
            raise TryAgain("overloaded: too many requests are waiting")
        effort = most(requests, self._decider.effort)
        return self._enqueue(requests, effort) if effort <= BUDGET else self._in_parts(requests)

    def _enqueue(self, requests: Sequence[Request], effort: float) -> Awaitable[list[Result]]:
        loop = asyncio.get_running_loop()
        future = loop.create_future()
        self._waiting.append(_Job(requests, effort, future))
        self._queued += len(requests)
        if self._draining is None:
            self._draining = loop.create_task(self._drain())
        return future

    async def _in_parts(self, requests: Sequence[Request]) -> list[Result]:
        """Each part joins the back of the queue, so that others' requests go in between."""
        decider, results = self._decider, list[Result]()
        try:
            await decider.look_up(requests)
        except Unavailable as error:
            self._note_outage(error)
            return list(map(decider.fall_back, requests))
        parts = list(within_budget(requests, decider.effort, decider.record_of))
        if len(parts) == 1:
            return await self._enqueue(*parts[0])
        self._held_back += len(requests)
        try:
            async with self._one_long_job:
                for part, effort in parts:
                    results += await self._enqueue(part, effort)
                    if self._store_down:  # each part would wait out a deadline of its own
                        break
        finally:
            self._held_back -= len(requests)
        return results + list(map(decider.fall_back, requests[len(results) :]))

    async def _drain(self) -> None:
        while True:
            jobs = self._take(_BATCH, BUDGET)
            requests = [request for job in jobs for request in job.requests]
            try:
                results = await self._run_in_lanes(requests)
            except Exception:
                log.exception("a batch failed")
                results = [Failure("internal error")] * len(requests)
            start = 0
            for submitted, _, future in jobs:
                _settle(future, results[start : start + len(submitted)])
                start += len(submitted)
            if self._waiting:
                await asyncio.sleep(0)  # the answers go out before the next batch is worked on
            else:
                self._draining = None
                return

    def _take(self, limit: int, budget: float) -> list[_Job]:
        jobs: list[_Job] = []
        while self._waiting:
            requests, effort, _ = self._waiting[0]
            limit, budget = limit - len(requests), budget - effort
            if jobs and (limit < 0 or budget < 0):
                break
            jobs.append(self._waiting.popleft())
            self._queued -= len(requests)
        return jobs

    async def _run_in_lanes(self, requests: Sequence[Request]) -> list[Result]:
        """A large batch goes in parts, so that the store works on one while we work on another."""
        count = min(self._lanes, len(requests) // _LANE)
        if count < 2:
            return await self._run(requests)
        places = [hash(name) % count for name in self._decider.independent_names(requests)]
        lanes: defaultdict[int, list[Request]] = defaultdict(list)
        for place, request in zip(places, requests, strict=True):
            lanes[place].append(request)
        done = await asyncio.gather(*map(self._run, lanes.values()))
        results = dict(zip(lanes, map(iter, done), strict=True))
        return [next(results[place]) for place in places]

    async def _run(self, requests: Sequence[Request]) -> list[Result]:
        results: list[Result | None] = [None] * len(requests)
        give_up, conflicts = time.monotonic() + _RACING_SECONDS, 0
        try:
            results = await self._decider.attempt(requests)
            while None in results and time.monotonic() < give_up:
                again = [position for position, result in enumerate(results) if result is None]
                conflicts += len(again)
                retried = await self._decider.attempt([requests[position] for position in again])
                for position, result in zip(again, retried, strict=True):
                    results[position] = result
        except Unavailable as error:
            self._note_outage(error)
            fall_back = self._decider.fall_back
            # Those who queued behind this batch have waited long enough.
            for waiting, _, future in self._take(self._queued, math.inf):
                _settle(future, list(map(fall_back, waiting)))
            return [done or fall_back(each) for done, each in zip(results, requests, strict=True)]
        self._note_outage(None)
        self._observer.batch_done(len(requests), conflicts)
        if conflicts:
            return [result or crowded() for result in results]
        return cast(list[Result], results)

    def _note_outage(self, error: Unavailable | None) -> None:
        if error and not self._store_down:
            log.error("the store is unavailable: answers are degraded", cause=str(error))
        elif self._store_down and not error:
            log.info("the store is back")
        self._store_down = error is not None


def _settle(future: "asyncio.Future[list[Result]]", results: list[Result]) -> None:
    if not future.done():
        future.set_result(results)
