"""A FastAPI route for the requests that a call waits on."""

import asyncio
import time
from collections.abc import Callable
from typing import Any, get_type_hints

import orjson
from fastapi.routing import APIRoute
from pydantic import TypeAdapter, ValidationError
from starlette.types import Receive, Scope, Send

from app.api.bodies import read_body
from app.api.errors import refusal_response, status_of
from app.api.metrics import RouteMetrics
from app.api.query import check_query
from app.contract import limits
from app.contract.refusal import Invalid, Refusal, invalid

_BYTES_AT_ONCE = 2**19  # pydantic takes up to 15 ms over so many
_JSON = (b"content-type", b"application/json")


def _as_item(refusal: Refusal) -> dict[str, Any]:
    return {"error": {"status": status_of(refusal), "detail": refusal.detail}}


class DirectRoute(APIRoute):
    """Its endpoint takes only `body`, and returns an answer or a batch's results.

    The schema comes from the signature as usual. But pydantic validates straight from the bytes,
    and nothing is injected or validated again: that pays for the store's two round trips.
    """

    def __init__(self, path: str, endpoint: Callable[..., Any], **options: Any) -> None:
        super().__init__(path, endpoint, **options)
        self._validator = TypeAdapter(get_type_hints(endpoint)["body"]).validator
        self._metrics = RouteMetrics(path)
        self.app = self._serve

    async def _serve(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = time.perf_counter()
        try:
            if scope["query_string"]:
                check_query(scope["query_string"], ())
            body = await read_body(scope, receive)
            try:
                if len(body) > _BYTES_AT_ONCE:
                    request = await self._validate_in_pieces(body)
                else:
                    request = self._validator.validate_json(body)
            except ValidationError as error:
                raise invalid(error) from None
            results = await self.endpoint(request)
        except Refusal as refusal:
            self._metrics.answered((refusal,), time.perf_counter() - started)
            await refusal_response(refusal)(scope, receive, send)
            return
        is_batch = type(results) is list
        answer = orjson.dumps({"results": results} if is_batch else results, default=_as_item)
        if (log := scope["app"].state.decision_log) is not None:
            log.write(self.path, body, answer)
        self._metrics.answered(results if is_batch else (results,), time.perf_counter() - started)
        headers = [_JSON, (b"content-length", b"%d" % len(answer))]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        await send({"type": "http.response.body", "body": answer})

    async def _validate_in_pieces(self, body: bytes) -> Any:
        """So that other requests are served in between."""
        try:
            given = orjson.loads(body)
        except orjson.JSONDecodeError as error:
            raise Invalid(f"Invalid JSON: {error}") from None
        items = given.get("requests") if isinstance(given, dict) else None
        if not isinstance(items, list) or not 0 < len(items) <= limits.BATCH_REQUESTS:
            return self._validator.validate_python(given)
        valid, step = [], max(len(items) * _BYTES_AT_ONCE // len(body), 1)
        for start in range(0, len(items), step):
            await asyncio.sleep(0.001)
            piece = given | {"requests": items[start : start + step]}
            valid += self._validator.validate_python(piece)["requests"]
        return {"requests": valid}
