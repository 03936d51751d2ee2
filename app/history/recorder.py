"""History's part on the request path: it keeps a reference to what changed, and no more."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from app.channels.plan import updated_at
from app.engine.observer import Observer
from app.engine.records.network_record import StoredNetwork
from app.history.backlog import Backlog
from app.kernel.jit import Floats

_MB = 2**20
_PLAN_BYTES = 4_096  # about what a configuration takes once it is laid out
_RECONFIGURED = 20_000


@dataclass(slots=True)
class NetworkState:
    network: StoredNetwork
    pools: Floats

    def __len__(self) -> int:
        return self.pools.nbytes + _PLAN_BYTES


class Recorder(Observer):
    def __init__(self) -> None:
        self.cells: Backlog[bytes] = Backlog(40 * _MB, 12 * _MB)
        self.networks: Backlog[NetworkState] = Backlog(12 * _MB, 12 * _MB)
        self.reconfigured: set[str] = set()  # networks whose pools the sweep is to read
        self.active_at = 0.0

    def cells_changed(self, cells: Sequence[tuple[str, float | None, bytes]]) -> None:
        self.active_at = now = time.time()
        self.cells.add(cells, now)

    def network_changed(self, network_id: str, network: StoredNetwork, pool: Floats | None) -> None:
        self.active_at = now = time.time()
        if pool is not None:
            at = updated_at(pool)
            self.networks.add([(network_id, at, NetworkState(network, pool[None]))], now)
        elif len(self.reconfigured) < _RECONFIGURED:
            self.reconfigured.add(network_id)

    def cell_deleted(self, cell_id: str) -> None:
        self.cells.delete(cell_id)

    def network_deleted(self, network_id: str) -> None:
        self.networks.delete(network_id)
