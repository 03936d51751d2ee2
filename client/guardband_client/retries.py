"""The retry policy, free of I/O: it yields the steps to take, and each client takes them."""

import random
import time
from collections.abc import Callable, Generator
from email.utils import mktime_tz, parsedate_tz
from typing import Any, TypeVar

import httpx

from guardband_client.errors import Refused, Unavailable

T = TypeVar("T")
# A step is a request to send, whose response or TransportError comes back, or seconds to wait.
Steps = Generator[httpx.Request | float, Any, T]

TRY_AGAIN = {429, 502, 503, 504}


def exchange(
    request: httpx.Request, retry_for: float, read: Callable[[httpx.Response], T | None]
) -> Steps[T]:
    """Sends the same bytes until `read` makes something of the response, or time runs out."""
    give_up, backoff = time.monotonic() + retry_for, 0.02
    while True:
        reply = yield request
        # Jitter on top of Retry-After too, or all who were turned away would return together.
        pause = random.uniform(0.5, 1) * backoff
        if isinstance(reply, httpx.TransportError):
            cause = str(reply) or type(reply).__name__
        elif reply.is_success:
            if (answer := read(reply)) is not None:
                return answer
            cause = "the service's store is unavailable"
        elif reply.status_code in TRY_AGAIN:
            cause = f"{reply.status_code} {reply.text}"
            pause += _retry_after(reply.headers)
        else:
            raise Refused(reply.status_code, _detail(reply))
        if time.monotonic() + pause >= give_up:
            raise Unavailable(f"no answer from {request.url.netloc.decode()}: {cause}")
        yield pause
        backoff = min(2 * backoff, 1.28)


def _retry_after(headers: httpx.Headers) -> float:
    """Seconds or a date (RFC 9110, 10.2.3). A date is by the sender's clock, not ours."""
    wait = headers.get("retry-after", "")
    if wait.isdecimal():
        return float(wait)
    if until := parsedate_tz(wait):
        now = parsedate_tz(headers.get("date", ""))
        return max(0, mktime_tz(until) - (mktime_tz(now) if now else time.time()))
    return 0


def _detail(response: httpx.Response) -> object:
    try:
        return response.json()["detail"]
    except (ValueError, LookupError, TypeError):  # a proxy's page
        return response.text
