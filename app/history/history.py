"""One worker's history, as routes see it."""

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

import anyio

from app.contract.refusal import Refusal, TryAgain
from app.history.writer import Writer

if TYPE_CHECKING:
    from app.history.queries import Queries

_READERS = 2  # more would take the interpreter from decisions
_PATIENCE_SECONDS = 5

Found = TypeVar("Found")


class History:
    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._readers = anyio.CapacityLimiter(_READERS)

    async def read(self, question: Callable[["Queries"], Found]) -> Found:
        """Ask in a thread, and give up on a database that is absent or slow."""
        with anyio.move_on_after(_PATIENCE_SECONDS):
            return await anyio.to_thread.run_sync(
                self._ask, question, abandon_on_cancel=True, limiter=self._readers
            )
        raise _unavailable()

    def _ask(self, question: Callable[["Queries"], Found]) -> Found:
        self._writer.tried.wait(_PATIENCE_SECONDS)
        if (queries := self._writer.queries) is None:
            raise _unavailable()
        from sqlalchemy.exc import SQLAlchemyError  # the writer has imported it by now

        try:
            return question(queries)
        except SQLAlchemyError:
            raise _unavailable() from None


def _unavailable() -> Refusal:
    return TryAgain("the history database is unavailable or slow; decisions aren't affected")
