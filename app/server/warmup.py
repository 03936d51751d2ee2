"""Getting the kernels ready, in other processes and threads, while the event loop answers."""

import asyncio
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import structlog
from filelock import AsyncFileLock

import app.engine.engine  # noqa: F401 (it leads to every kernel that a request can run)
from app.admission import registry as admission
from app.channels import registry as channels
from app.kernel.jit import Kernel
from app.kernel.machine_code import cache_root

_COMPILERS = min(os.cpu_count() or 1, 2)  # each takes up to 400 MB

log = structlog.get_logger()


def missing() -> list[Kernel]:
    """The default learners' come first. They take longest, and so go to different compilers."""
    defaults = [admission.STEPS[admission.DEFAULT], channels.STEPS[channels.DEFAULT]]
    distinct = {kernel.path: kernel for kernel in [*defaults, *Kernel.every]}
    return [kernel for kernel in distinct.values() if not kernel.compiled]


def compile_all() -> None:
    asyncio.run(_compile(missing()))


def load_all() -> None:
    for kernel in Kernel.every:
        kernel.load()


async def compile_and_load(scratch: Path) -> None:
    """`scratch` is a folder that this server's workers share. One compiles for all."""
    async with AsyncFileLock(scratch / "compiling"):
        try:
            _check_writable()
        except OSError as error:
            log.warning("each start must compile again: set NUMBA_CACHE_DIR", cause=str(error))
            for kernel in Kernel.every:
                if kernel.compiled:
                    shutil.copyfile(kernel.path, scratch / kernel.path.name)
            os.environ["NUMBA_CACHE_DIR"] = str(scratch)
        if kernels := await asyncio.to_thread(missing):
            started = time.monotonic()
            log.info("compiling the learners, once: requests wait", kernels=len(kernels))
            await _compile(kernels)
            log.info("compiled the learners", seconds=round(time.monotonic() - started))
    await asyncio.to_thread(load_all)


def _check_writable() -> None:
    cache_root().mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=cache_root()).close()


async def _compile(kernels: Sequence[Kernel]) -> None:
    names = [kernel.path.name for kernel in kernels]
    shares = [names[first::_COMPILERS] for first in range(_COMPILERS)]
    await asyncio.gather(*map(_run_compiler, filter(None, shares)))


async def _run_compiler(names: Sequence[str]) -> None:
    compiler = await asyncio.create_subprocess_exec(
        sys.executable, "-P", "-m", __name__, *names, stderr=asyncio.subprocess.PIPE
    )
    try:
        _, complaint = await compiler.communicate()
    finally:
        if compiler.returncode is None:
            compiler.kill()
    if compiler.returncode:
        cause = complaint.decode(errors="replace")[-1_500:]
        raise ChildProcessError(f"the compiler ended with status {compiler.returncode}: {cause}")


if __name__ == "__main__":
    _check_writable()
    by_name = {kernel.path.name: kernel for kernel in Kernel.every}
    for name in sys.argv[1:]:
        by_name[name].load()
