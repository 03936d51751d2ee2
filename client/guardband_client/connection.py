"""A client's options, and how its requests are written and routed."""

import ipaddress
import json
import socket
from collections.abc import Callable
from typing import Any, Generic, Protocol, TypeVar

import httpx

from guardband_client.answers import Json

Http = TypeVar("Http", bound=httpx.Client | httpx.AsyncClient)
Transport = TypeVar("Transport")


class Codec(Protocol):
    """What the modules `json` and `orjson` have in common."""

    def dumps(self, value: Any, /, *, default: Callable[[Any], Any]) -> str | bytes: ...
    def loads(self, text: bytes, /) -> Any: ...


class Connection(Generic[Http, Transport]):
    _open: Callable[..., Http]
    _direct: Callable[[], Transport]

    def __init__(
        self,
        url: str = "http://127.0.0.1:8000",
        *,
        api_key: str | None = None,
        timeout: float = 2.0,
        retry_for: float = 10.0,
        retry_window: float = 120.0,  # the service's: how long it recognises a request id
        patient: bool = False,
        transport: Transport | None = None,
        codec: Codec = json,
    ) -> None:
        if retry_for + timeout > retry_window:
            raise ValueError(
                f"retry_for plus timeout is over the service's retry window of {retry_window:g} s, "
                "after which a repeat would be learned twice"
            )
        self.url = url.rstrip("/")
        self._retry_for, self._patient, self._codec = retry_for, patient, codec
        self._resend_within = retry_window - retry_for - timeout
        headers = {"Content-Type": "application/json"}
        if api_key:
            headers["Authorization"] = bearer(api_key)
        if transport is None and avoids_proxies(url, has_key=bool(api_key)):
            transport = self._direct()  # httpx gives proxies only to a transport of its own making
        self.http = self._open(base_url=url, headers=headers, timeout=timeout, transport=transport)

    def _request(
        self, method: str, route: str, body: Json | None, query: Json | None = None
    ) -> httpx.Request:
        content = None if body is None else self._codec.dumps(body, default=_plain)
        return self.http.build_request(method, route, content=content, params=query or None)


def bearer(key: str) -> str:
    """Checked here, since httpx would quote a bad header in its error."""
    key = key.strip()
    if not (key.isascii() and key.isprintable()):
        raise ValueError("an API key must be printable ASCII")
    return f"Bearer {key}"


def avoids_proxies(url: str, *, has_key: bool) -> bool:
    """A proxy's loopback isn't ours, and it can read a key unless TLS is tunnelled through it."""
    target = httpx.URL(url)
    return _is_local(target.host) or (target.scheme == "http" and bool(has_key or target.userinfo))


def _is_local(host: str) -> bool:
    try:
        numeric = socket.getaddrinfo(host, None, flags=socket.AI_NUMERICHOST)  # also reads "127.1"
    except socket.gaierror:
        return host.rstrip(".").rpartition(".")[2] == "localhost"
    address = ipaddress.ip_address(numeric[0][4][0])
    address = getattr(address, "ipv4_mapped", None) or address
    return address.is_loopback or address.is_unspecified


def _plain(value: Any) -> Any:
    if not hasattr(value, "tolist"):  # as numpy's numbers and arrays have
        raise TypeError(f"a {type(value).__name__} can't be sent as JSON")
    return value.tolist()
