"""Where a store is: a Redis URL, or the path of an embedded store."""

from pathlib import Path

from app.store.embedded import EmbeddedStore
from app.store.protocol import Store
from app.store.redis import RedisStore
from app.store.redis_fitness import examine
from app.store.urls import without_secrets

Location = str | Path


async def open_store(location: Location, deadline: float, sharded: bool | None = None) -> Store:
    """A Redis is examined first, unless `sharded` says what an earlier examination found."""
    if isinstance(location, Path):
        return await EmbeddedStore.open(location)
    return RedisStore(location, await examine(location) if sharded is None else sharded, deadline)


def describe(location: Location) -> str:
    if isinstance(location, Path):
        return f"embedded, {location.resolve()}"
    return f"Redis, {without_secrets(location)}"
