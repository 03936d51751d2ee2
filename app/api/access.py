"""Who may do what. Plain ASGI, since it stands before every request."""

import re
from collections.abc import Mapping
from hashlib import blake2s
from urllib.parse import unquote

from starlette.types import ASGIApp, Receive, Scope, Send

from app.api.errors import refusal_response
from app.api.refusal_log import RefusalLog
from app.contract.refusal import Forbidden, Invalid, Refusal, Unauthenticated
from app.contract.roles import ADMIN, CONTROLLER

_LOOPBACK = re.compile(rb"(localhost|127(\.\d{1,3}){3}|\[::1\])(:\d+)?", re.IGNORECASE)
# These hold no data. The dashboard asks for a key once it has loaded.
_PUBLIC = re.compile(r"/(|healthz|readyz|docs|openapi\.json|static/.*)")
_READING = {"GET", "HEAD"}
_RECONCILING = re.compile(r"/cells/[^/]+/calls")
_FORWARDING = {
    b"forwarded",
    b"via",
    b"x-forwarded-for",
    b"x-forwarded-host",
    b"x-forwarded-prefix",
    b"x-forwarded-proto",
    b"x-real-ip",
}


class Access:
    def __init__(self, app: ASGIApp, roles: Mapping[str, str]) -> None:
        self._app, self._refusals = app, RefusalLog("any")
        # Comparing digests takes the same time however much of a guess is right.
        self._roles = {blake2s(key.encode()).digest(): role for key, role in roles.items()}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            headers = dict(scope["headers"])
            refusal = self._by_key(scope, headers) if self._roles else _by_origin(scope, headers)
            if refusal is None and b"%" in scope["raw_path"]:
                refusal = _by_escapes(scope["raw_path"])
            if refusal is not None:
                if _is_deciding(scope):
                    self._refusals.note(refusal)
                await refusal_response(refusal)(scope, receive, send)
                return
        await self._app(scope, receive, send)

    def _by_key(self, scope: Scope, headers: dict[bytes, bytes]) -> Refusal | None:
        scheme, _, key = headers.get(b"authorization", b"").partition(b" ")
        role = (
            self._roles.get(blake2s(key.strip()).digest()) if scheme.lower() == b"bearer" else None
        )
        method = scope["method"]
        if role == ADMIN or (role == CONTROLLER and _is_deciding(scope)):
            return None
        if method in _READING and (role or _PUBLIC.fullmatch(scope["path"])):
            return None
        if role is None:
            return Unauthenticated("Authorization: send a known API key, as 'Bearer <key>'")
        return Forbidden(f"Authorization: a {role} key may not {method} this")


def _is_deciding(scope: Scope) -> bool:
    """Whether this is a controller's work. Every POST is a decision or feedback."""
    method = scope["method"]
    return method == "POST" or (method == "PUT" and bool(_RECONCILING.fullmatch(scope["path"])))


def _by_escapes(raw_path: bytes) -> Refusal | None:
    """Routing sees the path decoded, where these would reach another id's record."""
    if b"%2f" in raw_path.lower():
        return Invalid("path: an id can't hold a slash")
    try:
        unquote(raw_path, errors="strict")
    except UnicodeDecodeError:
        return Invalid("path: an id must be percent-encoded UTF-8")
    return None


def _by_origin(scope: Scope, headers: dict[bytes, bytes]) -> Refusal | None:
    """Without keys, neither a proxy nor a web page may bring other hosts' requests in."""
    # An nginx with no settings adds no header, but gives itself away by this pair.
    bare_proxy = scope["http_version"] == "1.0" and headers.get(b"connection") == b"close"
    if bare_proxy or not _FORWARDING.isdisjoint(headers):
        return Forbidden("a request through a proxy needs API keys: set GUARDBAND_ADMIN_KEYS")
    host = headers.get(b"host", b"localhost")
    if not _LOOPBACK.fullmatch(host):
        return Forbidden("Host: without API keys, only localhost is served")
    if (origin := headers.get(b"origin")) is not None and origin != b"http://" + host:
        return Forbidden("Origin: without API keys, other sites' pages are refused")
    return None
