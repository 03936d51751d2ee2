"""What a client can ask of the service, each written once as steps for both clients."""

import secrets
import time
from collections.abc import Callable, Coroutine, Iterable, Mapping, Sequence
from functools import wraps
from typing import TYPE_CHECKING, Any, Concatenate, Generic, ParamSpec, Unpack, overload
from urllib.parse import quote

import httpx

from guardband_client.answers import Admission, Choice, FeedbackStatus, Json
from guardband_client.connection import Connection, Http, Transport
from guardband_client.errors import GuardbandError, Refused, Unavailable
from guardband_client.fields import (
    AdmitFields,
    ChooseFields,
    FeedbackFields,
    ReconcileFields,
    Repeatable,
)
from guardband_client.retries import TRY_AGAIN, Steps, T, exchange

if TYPE_CHECKING:
    from guardband_client.clients import AsyncClient, Client

BATCH_LIMIT = 1_000

P = ParamSpec("P")
Requests = Sequence[Mapping[str, Any]]


def path(*parts: str) -> str:
    """A route with ids in it.

    >>> path("cells", "mast 7?", "q-table")
    '/cells/mast%207%3F/q-table'
    """
    return "".join("/" + quote(part, safe="").replace(".", "%2E") for part in parts)


class operation(Generic[P, T]):
    """Makes steps a method: a plain one of `Client`, and a coroutine of `AsyncClient`."""

    def __init__(self, steps: Callable[Concatenate[Any, P], Steps[T]]) -> None:
        @wraps(steps)
        def method(client: Any, /, *args: P.args, **fields: P.kwargs) -> Any:
            return client._run(steps(client, *args, **fields))

        self._method = method

    @overload
    def __get__(self, client: "Client", owner: type) -> Callable[P, T]: ...
    @overload
    def __get__(
        self, client: "AsyncClient", owner: type
    ) -> Callable[P, Coroutine[Any, Any, T]]: ...
    def __get__(self, client: object, owner: type) -> Any:
        return self._method.__get__(client, owner)


class Operations(Connection[Http, Transport]):
    @operation
    def admit(
        self,
        cell_id: str,
        busy: int | None = None,
        call_type: str = "new",
        **fields: Unpack[AdmitFields],
    ) -> Steps[Admission]:
        """Give `busy`, or else a `call_id` to have the service keep the count."""
        count = {} if busy is None else {"busy": busy}
        request = {"cell_id": cell_id, **count, "call_type": call_type, **fields}
        answer = yield from self._single("/admit", request, self._patient)
        return Admission.of(answer)

    @operation
    def release(self, cell_id: str, call_id: str, **fields: Unpack[Repeatable]) -> Steps[bool]:
        """Ends a counted call, and says whether it was held."""
        request = {"cell_id": cell_id, "call_id": call_id, **fields}
        return bool((yield from self._single("/release", request))["released"])

    @operation
    def reconcile(
        self, cell_id: str, calls: Iterable[str | Json], **fields: Unpack[ReconcileFields]
    ) -> Steps[Json]:
        """Renews a `controller`'s live calls, and frees the others that it had at `as_of`."""
        body: Json = {"calls": list(calls), **fields}
        # The service's default, but fixed now, so that a retry can't free a newer call. A list in
        # parts has none: with a time for each part, the last would free the calls of the others.
        if fields.get("as_of") is None and not fields.get("more"):
            now = time.time() if (at := fields.get("at")) is None else at
            body["as_of"] = max(now - 5, 0)
        return self._configure("PUT", path("cells", cell_id, "calls"), body)

    @operation
    def choose_channel(
        self, network_id: str, device_id: str, **fields: Unpack[ChooseFields]
    ) -> Steps[Choice]:
        request = {"network_id": network_id, "device_id": device_id, **fields}
        return Choice.of((yield from self._single("/choose-channel", request, self._patient)))

    @operation
    def feedback(
        self, network_id: str, device_id: str, **outcome: Unpack[FeedbackFields]
    ) -> Steps[FeedbackStatus]:
        """Nothing waits on this answer, so `unknown` is always retried."""
        request = {"network_id": network_id, "device_id": device_id, **outcome}
        status: FeedbackStatus = (yield from self._single("/feedback", request))["feedback"]
        return status

    @operation
    def resend(self, degraded: Admission | Choice) -> Steps[FeedbackStatus | None]:
        """Deliver what a degraded answer left unknown. A cell's must go before its next call."""
        if time.monotonic() - degraded.sent_at > self._resend_within:
            raise GuardbandError("too late to resend: it might be learned twice")
        route = "/admit" if isinstance(degraded, Admission) else "/choose-channel"
        answer = yield from self._single(route, degraded.request)
        return answer["feedback"]  # type: ignore[no-any-return]

    @operation
    def admit_batch(self, requests: Requests, *, check: bool = True) -> Steps[list[Json]]:
        """One result per request, however many. Unless `check` is off, a bad item raises."""
        return self._batch("/admit/batch", requests, check, self._patient)

    @operation
    def release_batch(self, requests: Requests, *, check: bool = True) -> Steps[list[Json]]:
        return self._batch("/release/batch", requests, check)

    @operation
    def choose_channel_batch(self, requests: Requests, *, check: bool = True) -> Steps[list[Json]]:
        return self._batch("/choose-channel/batch", requests, check, self._patient)

    @operation
    def feedback_batch(self, requests: Requests, *, check: bool = True) -> Steps[list[Json]]:
        return self._batch("/feedback/batch", requests, check)

    @operation
    def put_cell(self, /, cell_id: str, *, reset: bool = False, **config: Any) -> Steps[Json]:
        return self._configure("PUT", path("cells", cell_id), config, reset)

    @operation
    def patch_cell(self, /, cell_id: str, *, reset: bool = False, **changes: Any) -> Steps[Json]:
        return self._configure("PATCH", path("cells", cell_id), changes, reset)

    @operation
    def teach_cell(self, cell_id: str, *, from_cell: str) -> Steps[Json]:
        """Replace what the cell has learned by what another has. Its counts and calls stay."""
        return self._configure("PUT", path("cells", cell_id, "learned"), {"from_cell": from_cell})

    @operation
    def put_network(self, /, network_id: str, *, reset: bool = False, **config: Any) -> Steps[Json]:
        return self._configure("PUT", path("networks", network_id), config, reset)

    @operation
    def patch_network(
        self, /, network_id: str, *, reset: bool = False, **changes: Any
    ) -> Steps[Json]:
        return self._configure("PATCH", path("networks", network_id), changes, reset)

    @operation
    def get(self, /, *parts: str, **query: Any) -> Steps[Any]:
        """A status or a table, as in `get("cells", "a", "q-table")`."""
        return (yield from self._response("GET", path(*parts), query=query)).json()

    @operation
    def delete(self, *parts: str) -> Steps[None]:
        """As in `delete("networks", "n", "devices", "d")`. Deleting nothing is no error."""
        try:
            yield from self._response("DELETE", path(*parts))
        except Refused as refusal:
            if refusal.status != 404:
                raise

    def _page(self, parts: Sequence[str], query: Json) -> Steps[tuple[list[Json], Json | None]]:
        """Its rows, and the next page's query. The link's host never gets our key."""
        response = yield from self._response("GET", path(*parts), query=query)
        link = response.links.get("next")
        return response.json(), dict(httpx.URL(link["url"]).params) if link else None

    def _configure(self, method: str, route: str, body: Json, reset: bool = False) -> Steps[Json]:
        query = {"reset": "true"} if reset else None
        status: Json = (yield from self._response(method, route, body, query)).json()
        return status

    def _response(
        self, method: str, route: str, body: Json | None = None, query: Json | None = None
    ) -> Steps[httpx.Response]:
        request = self._request(method, route, body, query)
        return exchange(request, self._retry_for, lambda response: response)

    def _single(self, route: str, request: Json, patient: bool = True) -> Steps[Json]:
        sent, sent_at = _identified([request]), time.monotonic()
        answer = yield from self._post(route, sent[0], sent, patient)
        return answer | {"request": sent[0], "sent_at": sent_at}

    def _batch(
        self, route: str, requests: Requests, check: bool, patient: bool = True
    ) -> Steps[list[Json]]:
        results: list[Json] = []
        sent = _identified(requests)
        for start in range(0, len(sent), BATCH_LIMIT):
            body = {"requests": sent[start : start + BATCH_LIMIT]}
            results += (yield from self._post(route, body, sent, patient))["results"]
        if check:
            for position, result in enumerate(results):
                if error := result.get("error"):
                    raise Refused(error["status"], f"request {position}: {error['detail']}")
        return results

    def _post(self, route: str, body: Json, sent: list[Json], patient: bool) -> Steps[Json]:
        def read(response: httpx.Response) -> Json | None:
            answer: Json = self._codec.loads(response.content)
            waiting = patient and not all(map(_settled, answer.get("results", [answer])))
            return None if waiting else answer

        try:
            return (yield from exchange(self._request("POST", route, body), self._retry_for, read))
        except Unavailable as error:
            error.requests = sent
            raise


def _identified(requests: Requests) -> list[Json]:
    prefix = secrets.token_urlsafe(9)
    return [
        {**request, "request_id": request.get("request_id") or f"{prefix}{n}"}
        for n, request in enumerate(requests)
    ]


def _settled(answer: Json) -> bool:
    if "error" in answer:
        return answer["error"]["status"] not in TRY_AGAIN
    return not answer.get("degraded") and answer.get("feedback") != "unknown"
