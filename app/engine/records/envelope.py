"""What every record of every format starts with: a checksum of the rest, then the format.

The checksum is also the stamp that the store compares. Kernels don't check their bounds, so
nothing reaches one without passing here.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from xxhash import xxh3_64_digest

from app.contract.refusal import Conflict, Refusal
from app.kernel.state import LaterVersion
from app.store.protocol import STAMP

FORMAT = 2  # the newest that this release reads
FORMAT_BYTES = FORMAT.to_bytes(2, "little")


class Damaged(Conflict):
    def __init__(self, remedy: str) -> None:
        super().__init__(f"the stored record is damaged: {remedy}")


class TooNew(Conflict):
    def __init__(self, what: str = "settings that this guardband doesn't know") -> None:
        super().__init__(f"the stored record has {what}: upgrade")


def seal(body: bytes) -> bytes:
    """`body` starts with its format, in two bytes."""
    return xxh3_64_digest(body) + body


def check(record: bytes, remedy: str) -> int:
    """Gives the record's format."""
    body = record[STAMP:]
    if len(body) < 2 or xxh3_64_digest(body) != record[:STAMP]:
        raise Damaged(remedy)
    if (stored := body[0] | body[1] << 8) > FORMAT:
        raise TooNew(f"format {stored}, and this guardband reads up to {FORMAT}")
    return stored


@contextmanager
def reading(remedy: str) -> Iterator[None]:
    """However a record fails to open, that is its own request's refusal."""
    try:
        yield
    except Refusal:
        raise
    except LaterVersion:
        raise TooNew("a later version of its learner's state") from None
    except Exception as error:
        raise Damaged(remedy) from error


def refuse_newer(record: bytes, read: Callable[[bytes], object]) -> None:
    """Before a record is overwritten or deleted. `read` opens records of its kind."""
    with suppress(Damaged):
        read(record)
