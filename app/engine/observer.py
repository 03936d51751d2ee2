"""What the engine tells history and metrics."""

from collections.abc import Mapping, Sequence

from app.engine.records.network_record import StoredNetwork
from app.kernel.jit import Floats


class Observer:
    """Called on the request path, after a write has landed: note it down, and return."""

    def batch_done(self, requests: int, conflicts: int) -> None:
        pass

    def cells_changed(self, cells: Sequence[tuple[str, float | None, bytes]]) -> None:
        """Each one's id, the `at` of its last call (None for a new configuration), its record."""

    def calls_changed(self, changes: Mapping[str, int]) -> None:
        """How many of a cell's counted calls were released, lapsed, freed or adopted."""

    def network_changed(self, network_id: str, network: StoredNetwork, pool: Floats | None) -> None:
        """`pool` is None for a new configuration. It isn't changed after this call."""

    def cell_deleted(self, cell_id: str) -> None:
        pass

    def network_deleted(self, network_id: str) -> None:
        pass
