"""A FastAPI route for the requests that a call waits on."""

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
from app.contract.refusal import Refusal, invalid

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
        self._validate = TypeAdapter(get_type_hints(endpoint)["body"]).validator.validate_json
        self._metrics = RouteMetrics(path)
        self.app = self._serve

    async def _serve(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = time.perf_counter()
        try:
            if scope["query_string"]:
                check_query(scope["query_string"], ())
            body = await read_body(scope, receive)
            try:
                request = self._validate(body)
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
