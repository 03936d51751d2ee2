"""One worker's engine, put together."""

from dataclasses import dataclass

from app.engine.batching.group_commit import GroupCommit
from app.engine.cells.admit import Admissions
from app.engine.cells.calls import Calls
from app.engine.cells.catalogue import Cells
from app.engine.cells.plans import Plans
from app.engine.maintenance.refresher import Refresher
from app.engine.networks.catalogue import Networks
from app.engine.networks.choose import Choices
from app.engine.observer import Observer
from app.store.protocol import Store


@dataclass(frozen=True)
class EngineOptions:
    retry_window: int = 120
    queue_limit: int = 20_000
    max_devices: int = 100_000_000
    lanes: int = 1  # parts of a large batch that are worked on side by side


class Engine:
    def __init__(self, store: Store, options: EngineOptions, observer: Observer) -> None:
        admissions = Admissions(store, observer, options.retry_window)
        choices = Choices(store, observer, options.retry_window, options.max_devices)
        self.store = store
        self.cells = Cells(store, admissions.cells, observer)
        self.plans = Plans()
        self.networks = Networks(store, choices.networks, observer)
        self.refresher = Refresher(store, [admissions.cells, choices.networks])
        self.admit = GroupCommit(admissions, observer, options.queue_limit, options.lanes).submit
        self.calls = Calls(store, self.cells, self.admit)
        self.choose = GroupCommit(choices, observer, options.queue_limit, options.lanes).submit
