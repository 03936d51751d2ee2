"""Finds out whether the store takes writes, and whether it has kept them."""

import asyncio

import structlog
from prometheus_client import Counter

from app.engine.maintenance.canary import canary_keys
from app.engine.maintenance.chores import repeat
from app.store.protocol import Store, Unavailable

_CHECKS = Counter("guardband_store_checks", "Trial writes to the store.", ["result"])
_PASSED, _FAILED = _CHECKS.labels("ok"), _CHECKS.labels("failed")
_LOSSES = Counter(
    "guardband_store_losses", "Times that a worker found the store to have lost data."
)

log = structlog.get_logger()


class StoreWatch:
    """Every worker keeps raising the same counters, so one that hasn't risen has been lost."""

    def __init__(self, store: Store, rest_seconds: float) -> None:
        self._store, self._rest_seconds = store, rest_seconds
        self._keys = canary_keys(store)
        self._counts = [0] * len(self._keys)
        self._checking: asyncio.Task[str | None] | None = None
        self._failure: str | None = None

    async def run(self) -> None:
        """Its failures also make an idle worker find a new primary before a request needs it."""
        await repeat(self.check, self._rest_seconds)

    async def check(self) -> None:
        """Those who ask at once share one write."""
        if self._checking is None or self._checking.done():
            self._checking = asyncio.create_task(self._write())
        if failure := await asyncio.shield(self._checking):
            raise Unavailable(failure)

    async def _write(self) -> str | None:
        try:
            counts = await self._store.increment(self._keys)
        except Unavailable as error:
            _FAILED.inc()
            if self._failure is None:
                log.error("the store takes no writes", cause=str(error))
            self._failure = str(error)
            return self._failure
        _PASSED.inc()
        if self._failure is not None:
            log.info("the store takes writes again")
        if any(now <= before for now, before in zip(counts, self._counts, strict=True)):
            _LOSSES.inc()
            log.error(
                "the store has lost data: it is empty, or back at an earlier state",
                remedy="check its persistence, and restore a backup",
            )
        self._counts, self._failure = counts, None
        return None
