"""The part of history that a query asks about."""

from typing import TYPE_CHECKING, Annotated, Any

from fastapi import Query
from pydantic import BaseModel

from app.contract import limits
from app.contract.durations import MINUTE
from app.contract.refusal import Invalid
from app.history.entries import Kind

if TYPE_CHECKING:
    from app.history.queries import Queries


def _time(description: str) -> Any:
    return Query(ge=0, le=limits.TIME, description=f"Unix seconds. {description}")


Past = Annotated[float, _time("The last state kept at or before this.")]


class Period(BaseModel):
    start: Annotated[float, _time("The earliest `at`.")] = 0
    end: Annotated[float, _time("The latest `at`.")] = limits.TIME
    last: Annotated[
        float | None,
        Query(gt=0, le=limits.TIME, description="Or so many seconds, up to the latest traffic."),
    ] = None

    def bounds(self, queries: "Queries", kind: Kind, name: str) -> tuple[float, float]:
        if self.last is None:
            if self.start > self.end:
                raise Invalid("start: later than end")
            return self.start, self.end
        if (self.start, self.end) != (0, limits.TIME):
            raise Invalid("last: give it, or start and end, but not both")
        # To the end of the minute, whose sample a request may be about to move on.
        end = (queries.latest_traffic(kind, name, self.last) // MINUTE + 1) * MINUTE - 0.001
        return max(end - self.last, 0), end
