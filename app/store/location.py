"""Where a store is: a Redis URL, or the path of an embedded store."""

from pathlib import Path

from app.store.embedded import EmbeddedStore
from app.store.protocol import Store
from app.store.redis import RedisStore
from app.store.redis_fitness import examine
from app.store.redis_link import Address
from app.store.urls import without_secrets

Location = str | Path


async def open_store(
    location: Location, deadline: float, nodes: list[Address] | None = None, writing: bool = True
) -> Store:
    """A Redis is examined first, unless `nodes` is what an earlier examination found."""
    if isinstance(location, Path):
        return await EmbeddedStore.open(location, writing)
    if nodes is None:
        nodes = (await examine(location, writing)).nodes
    return RedisStore(location, nodes, deadline)


def describe(location: Location) -> str:
    if isinstance(location, Path):
        return f"embedded, {location.resolve()}"
    return f"Redis, {without_secrets(location)}"
