"""The name of everything in the store.

An id has no "/", so a receipt's key can't be mistaken for a record's. The braces put a record and
its receipts in one slot of a cluster, whatever braces the id has. A network's generation is never
reused, so a request that races a reset can't touch the new network.
"""

CELLS = "gb:cells"
NETWORKS = "gb:networks"
CHANGES = "gb:changes"  # notices of the last seconds' changes of configuration
GENERATIONS = "gb:generations"  # each is listed before it begins, so that none can be left behind
COUNTING = "gb:counting"  # likewise, the generations of cells' counted calls
ORIGINS = "gb:origins"  # of restored cells and networks, until history has them

CELL, NETWORK, DEVICE = "cnd"


def cell(cell_id: str) -> str:
    return f"gb:{{c:{cell_id}}}"


def call(cell_id: str, digest: str) -> str:
    return f"gb:{{c:{cell_id}}}#/{digest}"


def held_calls(cell_id: str, generation: str) -> str:
    return f"gb:{{c:{cell_id}}}@/{generation}"


def counting_entry(generation: str, cell_id: str, since: int) -> tuple[str, str]:
    return COUNTING, f"{generation}:{since}:{cell_id}"


def network(network_id: str) -> str:
    return f"gb:{{n:{network_id}}}"


def device(generation: str, device_id: str) -> str:
    return f"gb:{{d:{generation}:{device_id}}}"


def devices(generation: str) -> str:
    return f"gb:devices:{generation}"


def weak_links(generation: str) -> str:
    return f"gb:links:{generation}"


def generation_entry(generation: str, network_id: str, not_before: int = 0) -> tuple[str, str]:
    """What joins `GENERATIONS`. The janitor leaves its devices alone until `not_before`."""
    return GENERATIONS, f"{generation}:{not_before}:{network_id}"


def parse_generation_entry(entry: str) -> tuple[str, int, str]:
    """Of `GENERATIONS` or `COUNTING`."""
    generation, seconds, name = entry.split(":", 2)
    return generation, int(seconds), name


def pool(generation: str) -> str:
    return f"gb:{{p:{generation}}}"


def board(generation: str, slot: int) -> str:
    return f"gb:{{s:{generation}:{slot}}}"


def origin(generation: str) -> str:
    return f"gb:{{o:{generation}}}"


def origin_entry(kind: str, generation: str, name: str) -> tuple[str, str]:
    return ORIGINS, f"{kind}/{generation}/{name}"


def parse_origin_entry(entry: str) -> tuple[str, str, str]:
    kind, generation, name = entry.split("/")
    return kind, generation, name


def canary(number: int) -> str:
    return f"gb:canary:{number}"


def receipt(record_key: str, request_id: str) -> str:
    return f"{record_key}/{request_id}"


def prefix(kind: str) -> str:
    return f"gb:{{{kind}:"


def name_in(key: str) -> str | None:
    """What follows the kind in a record's key. None for a receipt or a call."""
    return None if "/" in key else key[len(prefix(CELL)) : -1]
