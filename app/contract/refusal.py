"""Why a request gets an error instead of an answer. Its text names the field and the cause."""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import ValidationError

_SHOWN = 5
_PLAINER = {
    "extra_forbidden": "unknown field",
    "dict_type": "should be a JSON object",
    "model_type": "should be a JSON object",
    "model_attributes_type": "should be a JSON object",
    "string_pattern_mismatch": "can't hold control characters, and an id can't hold a slash "
    'or be "." or ".."',
}


class Refusal(Exception):
    """The request has changed nothing, unless this is a `TryAgain` or a `Failure`."""

    def __init__(self, detail: str) -> None:
        self.detail = detail

    def __str__(self) -> str:
        return self.detail


class Invalid(Refusal, ValueError):
    """A bad or unknown field."""


class TooLarge(Refusal):
    """Past a stated limit on size."""


class Unauthenticated(Refusal):
    """No known key."""


class Forbidden(Refusal):
    """Not for this role, or not from this place."""


class NotFound(Refusal):
    """No such cell, network or device."""


class Conflict(Refusal):
    """What is stored doesn't allow it."""


class TryAgain(Refusal):
    """It may well work in a moment."""


class Failure(Refusal):
    """A fault of the service's own."""


def unknown(field: str, name: str) -> Refusal:
    return NotFound(f"{field}: no {field.removesuffix('_id')} {name!r}")


def unavailable() -> Refusal:
    return TryAgain("the store is unavailable")


def crowded() -> Refusal:
    return TryAgain("overloaded: other workers keep writing this record first")


def invalid(error: ValidationError) -> Refusal:
    return invalid_fields(error.errors(include_url=False, include_input=False))


def invalid_fields(errors: Sequence[Mapping[str, Any]]) -> Refusal:
    """Names each field and its cause, but not the value: it may be huge, or not be JSON."""
    causes: dict[str, str] = {}
    for error in errors:
        # A union reports once for each of its members, under the member's name.
        place = [str(part)[:60] for part in error["loc"] if "constrained-" not in str(part)]
        cause = _PLAINER.get(error["type"]) or error["msg"].removeprefix("Value error, ")
        if error["type"] == "less_than" and place[-1:] in (["at"], ["as_of"]):
            cause = "should be Unix seconds, and this can only be milliseconds or less"
        field = ".".join(place)
        causes[field] = f"{causes[field]}, or {cause}" if field in causes else cause
        if len(causes) == _SHOWN:
            break
    too_many = errors[0]["type"] == "too_long" and errors[0]["loc"] == ("requests",)
    detail = "; ".join(f"{field}: {cause}" if field else cause for field, cause in causes.items())
    return TooLarge(detail) if too_many else Invalid(detail)
