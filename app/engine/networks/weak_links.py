"""A LoRaWAN network's weak links, worst first, from an index that its uplinks keep in order."""

from app.engine.networks.network_view import NetworkView
from app.engine.records import keys, listing
from app.store.protocol import Store


def entry(grade: int, device_id: str) -> str:
    return f"{grade:02}:{device_id}"


def _device_in(entry: str) -> str:
    return entry.partition(":")[2]


async def page(store: Store, view: NetworkView, cursor: str, limit: int) -> listing.Page:
    generation, outdated = view.stored.generation, set[str]()

    def key_of(name: str) -> str:
        outdated.add(name)
        return keys.device(generation, _device_in(name))

    def describe(name: str, record: bytes) -> listing.Rows:
        device = view.device(record)
        if device is None or name != entry(device.grade, _device_in(name)):
            return []
        return [{"id": name} | device.summary()]

    index = keys.weak_links(generation)
    found = await listing.page(store, index, key_of, describe, cursor, limit)
    # Those of deleted devices, and any that a lost race left behind.
    if outdated := outdated.difference(row["id"] for row in found.rows):
        await store.leave(index, list(outdated))
    found.rows.sort(key=lambda row: (row["id"][:2], row.get("recent_delivery") or 0))
    for row in found.rows:
        row["id"] = _device_in(row["id"])
    return found
