"""Keeps several workers running on one socket.

uvicorn's own supervisor stops the service when a replacement can't start, may take 30 s to see a
death, and leaves its workers behind when it is killed.
"""

import multiprocessing
import signal
import socket
import sys
import time
from multiprocessing.connection import wait
from pathlib import Path
from typing import Any

import structlog

from app.server.settings import Settings

_HUNG_SECONDS = 30
_STOP_SECONDS = 25

log = structlog.get_logger()
_spawn = multiprocessing.get_context("spawn")


class Heartbeat:
    """What a worker tells its supervisor, through shared memory."""

    def __init__(self) -> None:
        self._beats, self._ready = _spawn.RawValue("q"), _spawn.RawValue("b")

    def beat(self, ready: bool) -> None:
        self._beats.value += 1
        self._ready.value = ready

    @property
    def beats(self) -> int:
        return int(self._beats.value)

    @property
    def ready(self) -> bool:
        return bool(self._ready.value)


def work(settings: Settings, listener: socket.socket, scratch: Path, heartbeat: Heartbeat) -> None:
    from app.server.worker import serve  # a supervisor has no need of numba's memory

    serve(settings, listener, scratch, heartbeat)


class _Worker:
    def __init__(self, *arguments: Any) -> None:
        self.heartbeat = Heartbeat()
        self.process = _spawn.Process(target=work, args=(*arguments, self.heartbeat))
        self.process.start()
        self._beats, self._silent_seconds = 0, 0.0

    def kill_if_hung(self, seconds: float) -> None:
        """`seconds` since the last look. Until its first beat it is importing, however slowly."""
        beats = self.heartbeat.beats
        self._silent_seconds = self._silent_seconds + seconds if 0 < beats == self._beats else 0
        self._beats = beats
        if self._silent_seconds > _HUNG_SECONDS:
            log.error("a worker hangs", pid=self.process.pid)
            self.process.kill()


def supervise(count: int, settings: Settings, listener: socket.socket, scratch: Path) -> None:
    """Until SIGTERM or SIGINT, or until a worker gives up before any has been ready."""
    workers: list[_Worker] = []
    has_served = False
    try:
        while True:
            while len(workers) < count:
                workers.append(_Worker(settings, listener, scratch))
            deaths = wait([each.process.sentinel for each in workers], timeout=1)
            has_served |= any(each.heartbeat.ready for each in workers)
            for worker in list(workers):
                if worker.process.sentinel not in deaths:
                    worker.kill_if_hung(0 if deaths else 1)
                    continue
                worker.process.join()
                workers.remove(worker)
                status = worker.process.exitcode or 0
                log.error("a worker died", pid=worker.process.pid, exit_status=status)
                if status > 0 and not has_served:
                    sys.exit(1)
                if not worker.heartbeat.ready:
                    time.sleep(1)  # its cause may well last
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        listener.close()
        for worker in workers:
            worker.process.terminate()
        give_up = time.monotonic() + _STOP_SECONDS
        for worker in workers:
            worker.process.join(max(0, give_up - time.monotonic()))
            worker.process.kill()
