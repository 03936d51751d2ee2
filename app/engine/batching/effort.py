"""How long requests will keep a worker busy, so that no batch holds the others up for long.

It is reckoned from the configuration and never from the clock, so that a seeded network's
requests are always cut into the same batches.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import NamedTuple, TypeVar

Request = TypeVar("Request")

BUDGET = 20_000.0  # microseconds for one batch, and so at most 4 MB of records
PER_BYTE = 0.005  # to read a record, check it and write it back


class Effort(NamedTuple):
    """In microseconds, roughly."""

    record: float  # once in a batch, for each cell or device
    request: float


UNKNOWN = Effort(1_000, 0)  # until a worker has seen a cell or network


def most(requests: Sequence[Request], effort: Callable[[Request], Effort]) -> float:
    """As if each request had a record of its own."""
    return sum([record + request for record, request in map(effort, requests)])


def within_budget(
    requests: Sequence[Request],
    effort: Callable[[Request], Effort],
    record_of: Callable[[Request], Hashable],
) -> Iterator[tuple[Sequence[Request], float]]:
    """Consecutive parts, each with its effort. A part has at least one request.

    >>> calls = [{"cell": name} for name in "aaaabc"]
    >>> parts = within_budget(calls, lambda call: Effort(9_000, 100), lambda call: call["cell"])
    >>> [(len(part), total) for part, total in parts]
    [(5, 18500.0), (1, 9100.0)]
    """
    start, total, records = 0, 0.0, set[Hashable]()
    for position, request in enumerate(requests):
        once, each = effort(request)
        record = record_of(request)
        if records and total + each + once * (record not in records) > BUDGET:
            yield requests[start:position], total
            start, total, records = position, 0.0, set()
        total += each + once * (record not in records)
        records.add(record)
    yield requests[start:], total
