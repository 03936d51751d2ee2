"""Holds requests until the learners are loaded, so that none compiles on the event loop."""

import asyncio

from starlette.types import ASGIApp, Receive, Scope, Send

from app.api.errors import refusal_response
from app.contract.refusal import TryAgain

_SEATS = 1_000


class WaitingRoom:
    def __init__(self, app: ASGIApp, loaded: "asyncio.Future[bool]") -> None:
        """`loaded` is False if the worker stops first."""
        self._app, self._loaded = app, loaded
        self._waiting = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_open = self._loaded.done() and self._loaded.result()
        if is_open or scope["type"] != "http" or await self._admits(scope):
            await self._app(scope, receive, send)
        else:
            refusal = TryAgain("compiling the learners, which a first start does once")
            await refusal_response(refusal)(scope, receive, send)

    async def _admits(self, scope: Scope) -> bool:
        route = scope["path"].removeprefix(scope["root_path"])
        if route in ("/healthz", "/metrics"):
            return True
        if route == "/readyz" or self._waiting == _SEATS:
            return False
        self._waiting += 1  # the room empties only once
        return await asyncio.shield(self._loaded)
