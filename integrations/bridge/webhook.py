"""Events that the network server posts. Each is answered at once, since none is sent twice."""

import hmac
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from aiohttp import web

from integrations.bridge.monitoring import EVENTS, log, warn


@asynccontextmanager
async def listener(
    take: Callable[[bytes], str | None], host: str, port: int, authorization: str
) -> AsyncIterator[None]:
    async def receive(request: web.Request) -> web.Response:
        given = request.headers.get("Authorization", "")
        if not (given.isascii() and hmac.compare_digest(given, authorization)):
            EVENTS.labels("unauthenticated").inc()
            warn("a webhook request had no valid secret", peer=request.remote)
            raise web.HTTPUnauthorized(headers={"WWW-Authenticate": "Bearer"})
        if cause := take(await request.read()):
            raise web.HTTPBadRequest(text=cause)
        return web.Response()

    application = web.Application(client_max_size=2**20)
    application.router.add_post("/{path:.*}", receive)
    # aiohttp would log the text of a malformed header, which may be the secret.
    logging.getLogger("aiohttp.server").disabled = True
    runner = web.AppRunner(application, access_log=None, shutdown_timeout=2)
    await runner.setup()
    try:
        await web.TCPSite(runner, host, port).start()
        log.info("listening", host=host, port=port)
        yield
    finally:
        await runner.cleanup()
