"""The stated limits on what a request may hold."""

from typing import Annotated

from pydantic import Field

BODY_BYTES = 4 * 1024 * 1024
BODY_FIELDS = 40_000  # each unknown one takes microseconds and a kilobyte to refuse
BATCH_REQUESTS = 1_000
ID_CHARACTERS = 128
CHANNELS = 1_024  # counting removed ones, whose statistics are kept
CLASSES = 16
CAPACITY = 100_000
BUSY = 10 * CAPACITY  # it can pass the capacity, after a shrink or in shadow mode
CALL_ID_CHARACTERS = 1_024
PLAYS = 1_000_000  # in one feedback
TIME = 1e11  # Unix seconds: anything later can only be milliseconds
PAGE_ROWS = 1_000
Q_TABLE_ROWS = 50_000

# Control characters would forge log lines. A path can't carry a slash, "." or "..".
Id = Annotated[
    str,
    Field(
        min_length=1,
        max_length=ID_CHARACTERS,
        pattern=r"^(\.{0,2}[^./\x00-\x1f\x7f]|\.{3})[^/\x00-\x1f\x7f]*$",
    ),
]
Name = Annotated[str, Field(min_length=1, max_length=ID_CHARACTERS, pattern=r"^[^\x00-\x1f\x7f]*$")]
Seed = Annotated[int, Field(ge=0, lt=2**63)]
