"""Starting the workers."""

import asyncio
import os
import signal
import socket
import sys
import tempfile

import structlog
import uvicorn

from app.server import logs, warmup
from app.server.settings import Settings
from app.store.location import describe, open_store
from app.store.redis_fitness import examine
from app.store.urls import without_secrets

SETTINGS_VARIABLE = "GUARDBAND_WORKER_SETTINGS"

log = structlog.get_logger()


def run(settings: Settings, host: str, port: int, workers: int) -> None:
    logs.configure()
    _check(settings, host, port)
    if settings.redis_url:
        settings.redis_sharded = asyncio.run(examine(settings.redis_url))
    history = without_secrets(settings.database_url) if settings.database_url else None
    log.info(
        "starting",
        address=f"http://{f'[{host}]' if ':' in host else host}:{port}",
        store=describe(settings.store_location),
        history=history or settings.history_url,
        workers=workers,
        api_keys=len(settings.roles),
    )
    # uvicorn raises the signal again once it has shut down, which would skip the clean-up here.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with (
        tempfile.TemporaryDirectory(prefix="guardband-") as folder,
        warmup.compiler_running(folder),
    ):
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder  # read when prometheus_client is imported
        os.environ[SETTINGS_VARIABLE] = settings.model_dump_json()
        uvicorn.run(
            "app.server.worker:worker",
            factory=True,
            host=host,
            port=port,
            workers=workers,
            ws="none",
            lifespan="on",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=75,  # longer than a load balancer's usual 60
            timeout_graceful_shutdown=20,
            timeout_worker_healthcheck=30,
        )


def _check(settings: Settings, host: str, port: int) -> None:
    """Fail here, once and in plain words, rather than in every worker."""

    async def check_embedded_store() -> None:
        await (await open_store(settings.store_location, deadline=1)).close()

    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    socket.create_server((host, port), family=family).close()
    if not settings.redis_url:
        asyncio.run(check_embedded_store())
    if not settings.database_url:
        settings.data_dir.mkdir(parents=True, exist_ok=True)
    if settings.decision_log:
        settings.decision_log.touch()
