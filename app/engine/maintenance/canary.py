"""Counters that workers keep raising in the store. If one falls, the store has lost data."""

from app.engine.records import keys
from app.store.protocol import Store

_ON_A_CLUSTER = 64  # so that every shard should get one


def canary_keys(store: Store) -> list[str]:
    return [keys.canary(number) for number in range(_ON_A_CLUSTER if store.sharded else 1)]


async def read_canaries(store: Store) -> list[int]:
    return [int(count or 0) for count in await store.read(canary_keys(store))]
