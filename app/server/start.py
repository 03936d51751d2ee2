"""Checking what the workers will need, once and in plain words, and starting them."""

import asyncio
import os
import signal
import socket
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import structlog

from app.server import logs
from app.server.durability import take_into_use
from app.server.settings import Settings
from app.server.supervisor import Heartbeat, supervise, work
from app.store.location import describe, open_store
from app.store.urls import without_secrets

log = structlog.get_logger()


def run(settings: Settings, host: str, port: int, workers: int) -> None:
    logs.configure()
    # From here on a client's connection waits for the workers, rather than being refused.
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listener = socket.create_server((host, port), family=family, backlog=2_048)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    asyncio.run(_check(settings))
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
    with suppress(KeyboardInterrupt), tempfile.TemporaryDirectory(prefix="guardband-") as scratch:
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = scratch  # read when prometheus_client is imported
        if workers == 1:
            work(settings, listener, Path(scratch), Heartbeat())
        else:
            supervise(workers, settings, listener, Path(scratch))


async def _check(settings: Settings) -> None:
    if settings.redis_url:
        settings.redis_nodes = await take_into_use(settings.redis_url, settings.accept_data_loss)
    else:
        await (await open_store(settings.store_location, deadline=1)).close()
    if not settings.database_url:
        settings.data_dir.mkdir(parents=True, exist_ok=True)
    if settings.decision_log:
        settings.decision_log.touch()
