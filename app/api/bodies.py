"""Reading a request's body: always as JSON, and never past the limit."""

import re
from collections.abc import Callable, Coroutine
from itertools import islice
from typing import Annotated, Any

from fastapi import Body, Request, Response
from fastapi.routing import APIRoute
from pydantic_core import from_json
from starlette.types import Receive, Scope

from app.contract import limits
from app.contract.refusal import Invalid, Refusal, TooLarge

_FIELD = re.compile(rb'"\s*:')

MergePatch = Annotated[
    dict[str, Any],
    Body(description="Any fields of the PUT body, as a JSON merge patch: null removes one."),
]


async def read_body(scope: Scope, receive: Receive) -> bytes:
    parts, size = [], 0
    while True:
        message = await receive()
        if message["type"] == "http.disconnect":
            raise Invalid("body: the connection closed before its end")
        parts.append(message["body"])
        size += len(parts[-1])
        if size > limits.BODY_BYTES:
            raise _too_large(f"{limits.BODY_BYTES} bytes")
        if not message.get("more_body"):
            break
        if int(dict(scope["headers"]).get(b"content-length", 0)) > limits.BODY_BYTES:
            raise _too_large(f"{limits.BODY_BYTES} bytes")
    body, most = b"".join(parts), limits.BODY_FIELDS
    if body.count(b":") > most and next(islice(_FIELD.finditer(body), most, None), None):
        raise _too_large(f"{most} fields")
    return body


def _too_large(limit: str) -> Refusal:
    return TooLarge(f"body: over the limit of {limit}")


class _Parsed(Request):
    def __init__(self, scope: Scope, body: bytes) -> None:
        super().__init__({**scope, "headers": [(b"content-type", b"application/json")]})
        self._body = body
        try:
            self._json = from_json(body)
        except ValueError as error:
            raise Invalid(f"Invalid JSON: {error}") from None


class JsonRoute(APIRoute):
    """Parses as the decision routes do. Python's own parser passes lone surrogates on."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handler = super().get_route_handler()
        if self.body_field is None:
            return handler

        async def with_parsed_body(request: Request) -> Response:
            body = await read_body(request.scope, request.receive)
            return await handler(_Parsed(request.scope, body))

        return with_parsed_body
