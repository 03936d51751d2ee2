"""One worker's process: its HTTP server, from the first start to the last request."""

import asyncio
import gc
import multiprocessing
import socket
import sys
from contextlib import suppress
from pathlib import Path

import structlog
import uvicorn
from starlette.middleware import Middleware
from uvicorn.loops.auto import auto_loop_factory

from app.server import logs, warmup
from app.server.assembly import create_app
from app.server.settings import Settings
from app.server.supervisor import Heartbeat
from app.server.waiting_room import WaitingRoom

# A load balancer must be the one to close an idle connection, or it may send into a closed one.
# Google's keeps them for 600 s, and AWS's and nginx for 60.
_KEEP_ALIVE_SECONDS = 620

log = structlog.get_logger()


class _Server(uvicorn.Server):
    def __init__(self, settings: Settings, scratch: Path, heartbeat: Heartbeat) -> None:
        self.failed = False
        self._scratch, self._heartbeat = scratch, heartbeat
        self._loaded: asyncio.Future[bool] = asyncio.get_running_loop().create_future()
        app = create_app(settings, self._loaded)
        app.user_middleware.append(Middleware(WaitingRoom, self._loaded))  # behind the keys
        config = uvicorn.Config(
            app,
            ws="none",
            lifespan="on",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=20,
        )
        super().__init__(config)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        self._warming = asyncio.create_task(self._warm_up())
        await super().startup(sockets)

    async def _warm_up(self) -> None:
        try:
            if warmup.missing():
                await warmup.compile_and_load(self._scratch)
            else:  # before any connection is taken, since another worker could serve it
                warmup.load_all()
        except Exception as error:
            log.error("can't compile the learners", cause=str(error))
            self.failed = self.should_exit = True
        else:
            self._loaded.set_result(True)

    async def on_tick(self, counter: int) -> bool:
        self._heartbeat.beat(ready=self._loaded.done())
        if (parent := multiprocessing.parent_process()) and not parent.is_alive():
            log.error("the supervisor died: stopping")
            return True
        return await super().on_tick(counter)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._warming.cancel()
        if not self._loaded.done():
            self._loaded.set_result(False)
        await super().shutdown(sockets)


def serve(settings: Settings, listener: socket.socket, scratch: Path, heartbeat: Heartbeat) -> None:
    async def run() -> bool:
        server = _Server(settings, scratch, heartbeat)
        await server.serve([listener])
        return server.failed

    logs.configure()
    # A background thread must hand back the interpreter quickly: a call may be waiting.
    sys.setswitchinterval(0.0002)
    # A batch's thousands of short-lived containers would set off a collection every 700.
    gc.set_threshold(50_000)
    # Once glibc has freed a block this large it keeps smaller ones for reuse. Otherwise it would
    # hand each batch's buffers back to the kernel, and fault them in again page by page.
    bytes(30 * 2**20)
    with suppress(KeyboardInterrupt), asyncio.Runner(loop_factory=auto_loop_factory()) as runner:
        sys.exit(runner.run(run()))
