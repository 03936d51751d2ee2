"""One worker: its store, engine, history and chores, around the API."""

import asyncio
import gc
import os
import sys
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from fastapi import FastAPI

from app.api import metrics
from app.api.application import application
from app.api.decision_log import DecisionLog
from app.engine.engine import Engine, EngineOptions
from app.engine.maintenance.janitor import Janitor
from app.history.history import History
from app.history.recorder import Recorder
from app.history.sweep import Sweep
from app.history.writer import Writer
from app.server import logs, warmup
from app.server.settings import Settings
from app.server.start import SETTINGS_VARIABLE
from app.store.location import open_store


class _MetricsAndHistory(metrics.EngineMetrics, Recorder):
    """The two listen for different events."""


def create_app(settings: Settings) -> FastAPI:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        async with AsyncExitStack() as stack:
            await warmup.load_when_compiled()
            store = await open_store(
                settings.store_location, settings.deadline_ms / 1_000, settings.redis_sharded
            )
            stack.push_async_callback(store.close)
            observer = _MetricsAndHistory()
            writer = Writer(observer, settings.history_url, settings.history_days)
            writer.start()
            stack.callback(writer.stop)
            options = EngineOptions(
                retry_window=settings.retry_window,
                queue_limit=settings.queue_limit,
                max_devices=settings.max_devices,
                lanes=3 if settings.redis_url else 1,  # the embedded store works on our own time
            )
            app.state.engine = Engine(store, options, observer)
            app.state.history = History(writer)
            sweep = Sweep(app.state.engine, observer, app.state.history)
            app.state.decision_log = None
            if settings.decision_log:
                file = stack.enter_context(settings.decision_log.open("ab", buffering=0))
                app.state.decision_log = DecisionLog(file)
            for chore in (
                Janitor(store).run(),
                sweep.run(),
            ):
                stack.callback(asyncio.create_task(chore).cancel)
            gc.freeze()  # or each full collection would walk every imported module, for 50 ms
            yield

    return application(lifespan, settings.roles)


def worker() -> FastAPI:
    logs.configure()
    # A background thread must hand back the interpreter quickly: a call may be waiting.
    sys.setswitchinterval(0.0002)
    # A batch's thousands of short-lived containers would set off a collection every 700.
    gc.set_threshold(50_000)
    # Once glibc has freed a block this large it keeps smaller ones for reuse. Otherwise it would
    # hand each batch's buffers back to the kernel, and fault them in again page by page.
    bytes(30 * 2**20)
    return create_app(Settings.model_validate_json(os.environ[SETTINGS_VARIABLE]))
