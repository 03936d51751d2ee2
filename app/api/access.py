"""Who may do what. Plain ASGI, since it stands before every request."""

import re
from collections.abc import Mapping
from hashlib import blake2s
from urllib.parse import unquote

from starlette.types import ASGIApp, Receive, Scope, Send

from app.api.errors import refusal_response
from app.contract.refusal import Forbidden, Invalid, Refusal, Unauthenticated
from app.contract.roles import ADMIN, CONTROLLER

_LOOPBACK = re.compile(rb"(localhost|127(\.\d{1,3}){3}|\[::1\])(:\d+)?", re.IGNORECASE)
# These hold no data. The dashboard asks for a key once it has loaded.
_PUBLIC = re.compile(r"/(|healthz|readyz|docs|openapi\.json|static/.*)")
_READING = {"GET", "HEAD"}


class Access:
    def __init__(self, app: ASGIApp, roles: Mapping[str, str]) -> None:
        self._app = app
        # Comparing digests takes the same time however much of a guess is right.
        self._roles = {blake2s(key.encode()).digest(): role for key, role in roles.items()}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            headers = dict(scope["headers"])
            refusal = self._by_key(scope, headers) if self._roles else _by_origin(headers)
            if refusal is None and b"%" in scope["raw_path"]:
                refusal = _by_escapes(scope["raw_path"])
            if refusal is not None:
                await refusal_response(refusal)(scope, receive, send)
                return
        await self._app(scope, receive, send)

    def _by_key(self, scope: Scope, headers: dict[bytes, bytes]) -> Refusal | None:
        scheme, _, key = headers.get(b"authorization", b"").partition(b" ")
        role = (
            self._roles.get(blake2s(key.strip()).digest()) if scheme.lower() == b"bearer" else None
        )
        method = scope["method"]
        # Every POST is a decision or feedback. Configuration is PUT, PATCH and DELETE.
        if role == ADMIN or (role == CONTROLLER and method == "POST"):
            return None
        if method in _READING and (role or _PUBLIC.fullmatch(scope["path"])):
            return None
        if role is None:
            return Unauthenticated("Authorization: send a known API key, as 'Bearer <key>'")
        return Forbidden(f"Authorization: a {role} key may not {method} this")


def _by_escapes(raw_path: bytes) -> Refusal | None:
    """Routing sees the path decoded, where these would reach another id's record."""
    if b"%2f" in raw_path.lower():
        return Invalid("path: an id can't hold a slash")
    try:
        unquote(raw_path, errors="strict")
    except UnicodeDecodeError:
        return Invalid("path: an id must be percent-encoded UTF-8")
    return None


def _by_origin(headers: dict[bytes, bytes]) -> Refusal | None:
    """Without keys, a web page must not drive the service, by a form or by DNS rebinding."""
    host = headers.get(b"host", b"localhost")
    if not _LOOPBACK.fullmatch(host):
        return Forbidden("Host: without API keys, only localhost is served")
    if (origin := headers.get(b"origin")) is not None and origin != b"http://" + host:
        return Forbidden("Origin: without API keys, other sites' pages are refused")
    return None
