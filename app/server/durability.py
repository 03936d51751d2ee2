"""Refusing to begin on a Redis that a restart would empty."""

import structlog

from app.engine.maintenance.canary import read_canaries
from app.engine.records import keys
from app.store.protocol import StoreError, Unavailable
from app.store.redis import RedisStore
from app.store.redis_fitness import examine
from app.store.redis_link import Address

_SECONDS = 10
_VOLATILE = "Redis has neither an append-only file nor a replica, so a crash would lose data"
_REMEDY = "set `appendonly yes` in its configuration, or add a replica"

log = structlog.get_logger()


async def take_into_use(url: str, accept_data_loss: bool, restoring: bool = False) -> list[Address]:
    """Gives a cluster's nodes. One that a service has been on may be restored to, though empty."""
    findings = await examine(url)
    if findings.volatile is None:
        log.warning("can't see whether Redis persists or evicts: its ACL should allow +info")
    elif findings.volatile and not accept_data_loss:
        store = RedisStore(url, findings.nodes, _SECONDS)
        try:
            held = [await store.count(index) for index in (keys.CELLS, keys.NETWORKS)]
            canaries = await read_canaries(store) if restoring else []
        except Unavailable as error:
            raise StoreError(f"can't use Redis: {error}") from None
        finally:
            await store.close()
        if not any([*held, *canaries]):
            raise StoreError(f"{_VOLATILE}: {_REMEDY}, or give --accept-data-loss")
        log.warning(_VOLATILE, remedy=_REMEDY)
    return findings.nodes
