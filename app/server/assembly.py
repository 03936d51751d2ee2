"""One worker's store, engine, history and chores, around the API."""

import asyncio
import gc
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager

from fastapi import FastAPI

from app.api import metrics
from app.api.application import application
from app.api.decision_log import DecisionLog
from app.engine.engine import Engine, EngineOptions
from app.engine.maintenance.janitor import Janitor
from app.history.history import History
from app.history.origins import Origins
from app.history.recorder import Recorder
from app.history.sweep import Sweep
from app.history.writer import Writer
from app.server.settings import Settings
from app.server.store_watch import StoreWatch
from app.store.location import open_store


class _MetricsAndHistory(metrics.EngineMetrics, Recorder):
    """The two listen for different events."""


def create_app(settings: Settings, loaded: "asyncio.Future[bool]") -> FastAPI:
    """Chores may run kernels, so they wait until those are `loaded`."""

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        async with AsyncExitStack() as stack:
            store = await open_store(
                settings.store_location, settings.deadline_ms / 1_000, settings.redis_nodes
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
            origins = Origins(store, app.state.history)
            app.state.decision_log = None
            if settings.decision_log:
                file = stack.enter_context(settings.decision_log.open("ab", buffering=0))
                app.state.decision_log = DecisionLog(file)
            engine = app.state.engine
            app.state.store_watch = watch = StoreWatch(store, 0.4 if settings.redis_url else 5)
            chores = [
                watch.run,
                Janitor(store, engine.calls).run,
                sweep.run,
                origins.run,
                engine.refresher.run,
            ]
            stack.callback(asyncio.create_task(_run_chores(chores, loaded)).cancel)
            yield

    return application(lifespan, settings.roles)


async def _run_chores(
    chores: Sequence[Callable[[], Awaitable[None]]], loaded: "asyncio.Future[bool]"
) -> None:
    if await asyncio.shield(loaded):
        gc.freeze()  # or each full collection would walk every imported module, for 50 ms
        await asyncio.gather(*(chore() for chore in chores))
