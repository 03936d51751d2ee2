"""A small disk that can be filled. Needs Linux."""

import os
import resource
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

from benchmarks.servers import worker_ids
from simulator_client.server import Server


class Disk:
    """A real file system where we may mount one. Elsewhere a limit on file sizes stands in."""

    def __init__(self, folder: Path, megabytes: int) -> None:
        self.folder, self._megabytes = folder, megabytes

    def __enter__(self) -> Self:
        self.folder.mkdir()
        command = ["mount", "-t", "tmpfs", "-o", f"size={self._megabytes}m", "tmpfs"]
        self.is_real = not subprocess.run([*command, self.folder], capture_output=True).returncode
        return self

    def __exit__(self, *exception: object) -> None:
        if self.is_real:
            subprocess.run(["umount", "--lazy", self.folder], check=True)

    @contextmanager
    def full(self, server: Server) -> Iterator[None]:
        filler = self.folder / "filler"
        if self.is_real:
            with suppress(OSError), filler.open("wb", buffering=0) as file:
                while True:
                    file.write(bytes(min(shutil.disk_usage(self.folder).free + 1, 2**20)))
        else:
            _limit_files(server, 1)
        try:
            yield
        finally:
            if self.is_real:
                os.remove(filler)
            else:
                _limit_files(server, resource.RLIM_INFINITY)


def _limit_files(server: Server, size: int) -> None:
    for worker in worker_ids(server) or [server.process.pid]:
        resource.prlimit(worker, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))
