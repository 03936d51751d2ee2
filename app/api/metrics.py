"""Prometheus metrics, summed over a server's workers. No label holds an id."""

from collections.abc import Mapping, Sequence
from typing import Any

from fastapi import APIRouter, Response
from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    Counter,
    Histogram,
    generate_latest,
)
from prometheus_client.multiprocess import MultiProcessCollector

from app.api.errors import status_of
from app.api.refusal_log import RefusalLog
from app.contract.answers import Result
from app.contract.feedback import STATUS_NAMES
from app.contract.refusal import Refusal
from app.engine.observer import Observer

router = APIRouter(tags=["health"])

_DECISIONS = Counter("guardband_decisions", "Decisions answered, repeats too.", ["outcome"])
_FEEDBACK = Counter("guardband_feedback", "Feedback answered, repeats too.", ["status"])
_DEGRADED = Counter("guardband_degraded", "Decisions made without the store.")
_REFUSED = Counter("guardband_refused", "Decision requests and items refused.", ["status"])
_CONFLICTS = Counter("guardband_conflicts", "Requests run again after losing a race.")
_CALLS = Counter("guardband_calls", "Counted calls that ended, or were adopted.", ["change"])
_BATCH_SIZE = Histogram(
    "guardband_batch_size", "Requests in a group commit.", buckets=[1, 4, 16, 64, 256, 1_000]
)
_LATENCY = Histogram(
    "guardband_request_seconds",
    "From a decision request's head to its answer.",
    ["route"],
    buckets=[0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1],
)

_ADMISSIONS: dict[Any, str | None] = {True: "admit", False: "reject", None: None}

# Made now, so that each series starts at zero.
_BY_FEEDBACK = {status: _FEEDBACK.labels(status) for status in STATUS_NAMES if status}
_BY_OUTCOME = {each: _DECISIONS.labels(each) for each in ("admit", "reject", "channel")}
_BY_CHANGE = {each: _CALLS.labels(each) for each in ("released", "lapsed", "freed", "adopted")}
for _status in (404, 409, 422, 500, 503):
    _REFUSED.labels(_status)


class RouteMetrics:
    def __init__(self, path: str) -> None:
        self._latency, self._refusals = _LATENCY.labels(path), RefusalLog(path)

    def answered(self, results: Sequence[Result], seconds: float) -> None:
        self._latency.observe(seconds)
        kinds: dict[tuple[Any, ...], int] = {}
        for result in results:
            if isinstance(result, Refusal):
                _REFUSED.labels(status_of(result)).inc()
                self._refusals.note(result)
                continue
            get = result.get
            outcome = "channel" if "channel" in result else _ADMISSIONS[get("admit")]
            kind = (outcome, get("feedback"), get("degraded"))
            kinds[kind] = kinds.get(kind, 0) + 1
        for (outcome, feedback, degraded), count in kinds.items():
            if outcome:
                _BY_OUTCOME[outcome].inc(count)
            if feedback:
                _BY_FEEDBACK[feedback].inc(count)
            if degraded:
                _DEGRADED.inc(count)


class EngineMetrics(Observer):
    def batch_done(self, requests: int, conflicts: int) -> None:
        _BATCH_SIZE.observe(requests)
        if conflicts:
            _CONFLICTS.inc(conflicts)

    def calls_changed(self, changes: Mapping[str, int]) -> None:
        for change, calls in changes.items():
            _BY_CHANGE[change].inc(calls)


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
async def metrics() -> Response:
    registry = CollectorRegistry()
    MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)
