"""What changing or deleting a cell and a network have in common."""

import secrets
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, Protocol, Self, TypeVar

from pydantic import BaseModel, ValidationError

from app.contract.answers import Json
from app.contract.refusal import Conflict, Refusal, crowded, invalid
from app.engine.records import envelope, keys
from app.kernel.parameters import NeedsReset
from app.store.protocol import ABSENT, STAMP, Store, Unavailable

Joins = Sequence[tuple[str, str]]
Reader = Callable[[bytes], object]  # raises if a record is damaged or too new
Config = TypeVar("Config", bound=BaseModel)

_RACING_SECONDS = 5.0


class Configured(Protocol):
    @property
    def config(self) -> Any: ...

    def reconfigured(self, config: Any) -> Self: ...


Kept = TypeVar("Kept", bound=Configured)


async def rewrite(
    store: Store, key: str, read: Reader, change: Callable[[bytes | None], tuple[bytes, Joins]]
) -> bytes:
    """Replace a record by `change` of it, which also names the indexes to join."""
    give_up = time.monotonic() + _RACING_SECONDS
    while time.monotonic() < give_up:
        [old] = await store.read([key])
        if old is not None:
            envelope.refuse_newer(old, read)
        new, joins = change(old)
        if not await store.commit([(key, (old or ABSENT)[:STAMP], new, (), ())], joins=joins):
            return new
    raise crowded()


async def erase(store: Store, key: str, read: Reader, if_absent: Refusal) -> None:
    """Delete a record, even a damaged one, but not one of a later release."""
    [record] = await store.read([key])
    if record is None:
        raise if_absent
    envelope.refuse_newer(record, read)
    await store.delete([key])


async def give_notice(store: Store, index: str, name: str) -> None:
    """Tell other workers that a member of the index has changed."""
    with suppress(Unavailable):  # the change stands, and they will come upon it
        await store.commit(joins=[(keys.CHANGES, f"{secrets.token_hex(4)}/{index}/{name}")])


def parse_notice(notice: str) -> tuple[str, str]:
    _, index, name = notice.split("/")
    return index, name


def carried_over(current: Kept, config: Any) -> Kept:
    """`current` under a new configuration, with all that it has learned."""
    try:
        if config.algorithm != current.config.algorithm:
            raise NeedsReset(f"algorithm: {current.config.algorithm} can't hand on what it learned")
        return current.reconfigured(config)
    except NeedsReset as reason:
        raise Conflict(f"{reason}. Add ?reset=true to discard what was learned") from None


def patched(config: Config, changes: Json) -> Config:
    """By the rules of JSON merge patch (RFC 7396). Another algorithm starts with no `params`."""
    current = config.model_dump()
    if changes.get("algorithm", current["algorithm"]) != current["algorithm"]:
        del current["params"]
    # Dropping a misspelt field would be no change, but it should be an error.
    misspelt = {
        name: value for name, value in changes.items() if name not in type(config).model_fields
    }
    try:
        return config.model_validate(_merged(current, changes) | misspelt)
    except ValidationError as error:
        raise invalid(error) from None


def _merged(target: Any, patch: Any) -> Any:
    if not isinstance(patch, Mapping):
        return patch
    merged = dict(target) if isinstance(target, Mapping) else {}
    for name, value in patch.items():
        if value is None:
            merged.pop(name, None)
        else:
            merged[name] = _merged(merged.get(name), value)
    return merged
