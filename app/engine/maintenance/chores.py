"""Work that a worker does again and again in the background."""

import asyncio
from collections.abc import Awaitable, Callable

import structlog

from app.store.protocol import Unavailable

log = structlog.get_logger()


async def repeat(chore: Callable[[], Awaitable[None]], rest_seconds: float = 1.0) -> None:
    while True:
        try:
            await chore()
        except Unavailable:
            pass  # the request path reports an outage
        except Exception:
            log.exception("a background chore failed")
        await asyncio.sleep(rest_seconds)
