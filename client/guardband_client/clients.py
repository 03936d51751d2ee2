"""The two ways to take an operation's steps: blocking, and on asyncio."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator
from typing import Any, Self

import httpx

from guardband_client.answers import Json
from guardband_client.operations import Operations
from guardband_client.retries import Steps, T


class Client(Operations[httpx.Client, httpx.BaseTransport]):
    """Gives each request an id, and retries under that id, so that nothing is learned twice.

    A degraded answer is returned at once, since a call is waiting on it. With `patient`, it is
    retried like a failure. One client may serve many threads.
    """

    _open, _direct = httpx.Client, httpx.HTTPTransport

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self.http.close()

    def rows(self, *parts: str, **query: Any) -> Iterator[Json]:
        """Every row of a list that comes in pages, as in `rows("cells")`."""
        following: Json | None = query
        while following is not None:
            page, following = self._run(self._page(parts, following))
            yield from page

    def _run(self, steps: Steps[T]) -> T:
        reply: object = None
        while True:
            try:
                step = steps.send(reply)
                if isinstance(step, httpx.Request):
                    reply = self.http.send(step)
                else:
                    time.sleep(step)
            except httpx.TransportError as error:
                reply = error
            except StopIteration as done:
                return done.value  # type: ignore[no-any-return]


class AsyncClient(Operations[httpx.AsyncClient, httpx.AsyncBaseTransport]):
    """`Client`, with methods to await. One may serve many tasks of one event loop."""

    _open, _direct = httpx.AsyncClient, httpx.AsyncHTTPTransport

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self.http.aclose()

    aclose = close  # the name that `contextlib.aclosing` calls

    async def rows(self, *parts: str, **query: Any) -> AsyncIterator[Json]:
        following: Json | None = query
        while following is not None:
            page, following = await self._run(self._page(parts, following))
            for row in page:
                yield row

    async def _run(self, steps: Steps[T]) -> T:
        return await take_steps(self.http, steps)


async def take_steps(http: httpx.AsyncClient, steps: Steps[T]) -> T:
    reply: object = None
    while True:
        try:
            step = steps.send(reply)
            if isinstance(step, httpx.Request):
                reply = await http.send(step)
            else:
                await asyncio.sleep(step)
        except httpx.TransportError as error:
            reply = error
        except StopIteration as done:
            return done.value  # type: ignore[no-any-return]
