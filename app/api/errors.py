"""Errors as `{"detail": "field: cause"}`."""

from typing import Any

import orjson
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel

from app.contract.refusal import (
    Conflict,
    Failure,
    Forbidden,
    Invalid,
    NotFound,
    Refusal,
    TooLarge,
    TryAgain,
    Unauthenticated,
    invalid_fields,
    unavailable,
)
from app.store.protocol import Unavailable

_STATUSES = {
    Unauthenticated: 401,
    Forbidden: 403,
    NotFound: 404,
    Conflict: 409,
    TooLarge: 413,
    Invalid: 422,
    Failure: 500,
    TryAgain: 503,
}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}


class Error(BaseModel):
    detail: str


RESPONSES: dict[int | str, dict[str, Any]] = {
    status: {"model": Error, "description": description}
    for status, description in {
        401: "No API key, or an unknown one",
        403: "The key's role, or the page that sent this, may not do it",
        404: "Unknown cell, network or device",
        409: "It would discard learning, pass a limit, or touch an unreadable record",
        413: "Too large",
        422: "A bad or unknown field",
        503: "The store is unavailable, or the worker is overloaded: try again",
    }.items()
}


def status_of(refusal: Refusal) -> int:
    return next(status for kind, status in _STATUSES.items() if isinstance(refusal, kind))


def refusal_response(refusal: Refusal) -> Response:
    body, status = orjson.dumps({"detail": refusal.detail}), status_of(refusal)
    return Response(body, status, _HEADERS.get(status), "application/json")


def add_handlers(app: FastAPI) -> None:
    @app.exception_handler(Refusal)
    async def refused(request: Request, refusal: Refusal) -> Response:
        return refusal_response(refusal)

    @app.exception_handler(Unavailable)
    async def store_down(request: Request, error: Unavailable) -> Response:
        return refusal_response(unavailable())

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> Response:
        # Each place starts with "body", "path" or "query".
        errors = [each | {"loc": each["loc"][1:]} for each in error.errors()]
        return refusal_response(invalid_fields(errors))
