"""Refused decision requests go to the log: a controller may never show the error that it got."""

import time

import structlog

from app.api.errors import status_of
from app.contract.refusal import Refusal

_WINDOW_SECONDS = 10
_LINES = 3  # for each status in a window, so that a flood of one kind hides no other

log = structlog.get_logger()


class RefusalLog:
    def __init__(self, route: str) -> None:
        self._route, self._window_end = route, 0.0
        self._shown: dict[int, set[str]] = {}
        self._left_out = 0

    def note(self, refusal: Refusal) -> None:
        if (now := time.monotonic()) > self._window_end:
            self._shown, self._window_end = {}, now + _WINDOW_SECONDS
        shown = self._shown.setdefault(status := status_of(refusal), set())
        if refusal.detail in shown or len(shown) == _LINES:
            self._left_out += 1
            return
        shown.add(refusal.detail)
        log.warning(
            "a request was refused",
            route=self._route,
            status=status,
            cause=refusal.detail,
            left_out_before=self._left_out,
        )
        self._left_out = 0
