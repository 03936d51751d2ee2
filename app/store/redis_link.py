"""Sending commands to one Redis, once and never again.

redis-py would re-send a command whose reply is late, and a write that had landed would then look
like a lost race and be learned twice. So its retries are off.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, Self, TypeVar

from hiredis import pack_command
from redis.asyncio import ConnectionPool
from redis.asyncio.connection import AbstractConnection, parse_url
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import AskError, RedisError, ResponseError, TryAgainError

from app.store.deadline import LONGEST_SECONDS

Command = tuple[str | bytes | int, ...]
Address = tuple[str, int]
HeardLate = Callable[[float], None]  # is told when the command was sent
Result = TypeVar("Result")

FAILURES = (RedisError, OSError)
REDIRECTIONS = (AskError, TryAgainError)  # MovedError is an AskError

_CONNECT_SECONDS = 5.0
_FRESH_START_SECONDS = 0.4  # the least time between two attempts to reach another server
# The caller has the deadline.
_OPTIONS = {"retry": Retry(NoBackoff(), 0), "protocol": 2, "socket_timeout": None}


def carried_on(work: Awaitable[Result]) -> "asyncio.Future[Result]":
    """Work that outlives its caller's deadline, perhaps with nobody left to hear of an error."""
    future = asyncio.ensure_future(work)
    future.add_done_callback(lambda done: done.cancelled() or done.exception())
    return future


def without_errors(replies: list[Any]) -> list[Any]:
    for reply in replies:
        if isinstance(reply, BaseException):
            raise reply
    return replies


class ServerLink:
    """Uses redis-py's connections without its client, which takes longer than Redis does."""

    def __init__(
        self, url: str, address: Address | None = None, heard_late: HeardLate = lambda _: None
    ) -> None:
        """`address` takes the place of the URL's own."""
        options: dict[str, Any] = {**_OPTIONS, **parse_url(url)}
        if address:
            options["host"], options["port"] = address
        pool = ConnectionPool(**options)
        self._new_connection: Callable[[], AbstractConnection] = pool.make_connection
        self._heard_late = heard_late
        self._idle: list[AbstractConnection] = []
        self._connecting: asyncio.Future[None] | None = None
        self._connecting_since = self._closed_at = 0.0

    async def primaries(self) -> list[Self]:
        return [self]

    async def send(self, commands: Sequence[Command]) -> list[Any]:
        """One round trip. Raises the first error."""
        return without_errors(await self.exchange(commands))

    async def exchange(self, commands: Sequence[Command]) -> list[Any]:
        """A command that Redis refused has its error as its reply."""
        packed = list(map(pack_command, commands))  # type: ignore[arg-type]
        connection, sent_at = await self._connection(), time.monotonic()
        replies: list[Any] = []
        await connection.send_packed_command(packed, check_health=False)
        try:
            await self._read(connection, replies, len(commands), sent_at)
        except asyncio.CancelledError:
            carried_on(self._read_late(connection, len(commands) - len(replies), sent_at))
            raise
        except BaseException:
            await self._give_up(connection)
            raise
        return replies

    async def _read(
        self, connection: AbstractConnection, replies: list[Any], count: int, sent_at: float
    ) -> None:
        refused = False
        for _ in range(count):
            try:
                replies.append(await connection.read_response(disconnect_on_error=False))
            except ResponseError as error:
                replies.append(error)
                refused |= not isinstance(error, REDIRECTIONS)
        # After a failover the address leads to a new primary, and these still to the old one.
        if refused and sent_at - self._closed_at > _FRESH_START_SECONDS:
            await self.close()
        if sent_at > self._closed_at:
            self._idle.append(connection)
        else:
            await connection.disconnect(nowait=True)

    async def _read_late(self, connection: AbstractConnection, count: int, sent_at: float) -> None:
        """Tells a slow Redis from a dead one, and spares it a new connection for each request."""
        try:
            async with asyncio.timeout(LONGEST_SECONDS):
                await self._read(connection, [], count, sent_at)
        except BaseException:
            await self._give_up(connection)
            raise
        self._heard_late(sent_at)

    async def _give_up(self, connection: AbstractConnection) -> None:
        await connection.disconnect(nowait=True)
        await self.close()  # the others have likely failed too

    async def _connection(self) -> AbstractConnection:
        while True:
            while self._idle:
                connection = self._idle.pop()
                if await _is_sound(connection):
                    return connection
            # A TLS handshake may take longer than a decision's deadline, and must still finish.
            # But one that hangs mustn't keep us from a server that has since taken the address.
            now = time.monotonic()
            if (
                self._connecting is None
                or self._connecting.done()
                or now - self._connecting_since > _FRESH_START_SECONDS
            ):
                self._connecting, self._connecting_since = carried_on(self._connect()), now
            await asyncio.shield(self._connecting)

    async def _connect(self) -> None:
        connection = self._new_connection()
        async with asyncio.timeout(_CONNECT_SECONDS):
            await connection.connect()  # type: ignore[no-untyped-call]
        self._idle.append(connection)

    async def close(self) -> None:
        """Those in use close when their replies have come. The link can be used again."""
        self._closed_at = time.monotonic()
        while self._idle:
            await self._idle.pop().disconnect(nowait=True)


async def _is_sound(connection: AbstractConnection) -> bool:
    """False if the server closed it while it lay idle."""
    try:
        if not await connection.can_read():
            return True
    except RedisError:
        pass
    await connection.disconnect(nowait=True)
    return False
