"""How a server is set up. The command line makes this, and hands it to each worker."""

from pathlib import Path

from pydantic import BaseModel


class Settings(BaseModel):
    redis_url: str | None = None
    redis_nodes: list[tuple[str, int]] = []  # of a cluster, found before the workers start
    accept_data_loss: bool = False
    database_url: str | None = None
    data_dir: Path = Path("guardband-data")
    roles: dict[str, str] = {}  # by API key
    deadline_ms: int = 100
    retry_window: int = 120
    queue_limit: int = 20_000
    max_devices: int = 100_000_000
    history_days: float = 30
    decision_log: Path | None = None

    @property
    def store_location(self) -> str | Path:
        return self.redis_url or self.data_dir / "store.sqlite"

    @property
    def history_url(self) -> str:
        return self.database_url or f"sqlite:///{(self.data_dir / 'history.sqlite').resolve()}"
