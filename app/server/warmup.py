"""Getting the kernels ready without making a request, or a start, wait for the compiler."""

import asyncio
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

import structlog

from app.admission import registry as admission
from app.channels import registry as channels
from app.kernel.jit import Kernel
from app.kernel.machine_code import cache_root

log = structlog.get_logger()


def _defaults_first() -> list[Kernel]:
    defaults = [admission.STEPS[admission.DEFAULT], channels.STEPS[channels.DEFAULT]]
    return list(dict.fromkeys([*defaults, *Kernel.every]))


def compile_all() -> None:
    for kernel in _defaults_first():
        if not kernel.compiled:
            kernel.load()


@contextmanager
def compiler_running(spare_folder: str) -> Iterator[None]:
    """Fill the cache from another process, where it can't hold this one's interpreter lock."""
    try:
        cache_root().mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=cache_root()).close()
    except OSError as error:  # numba won't even load from a folder that it can't write to
        log.warning("each start must compile again: set NUMBA_CACHE_DIR", cause=str(error))
        os.environ["NUMBA_CACHE_DIR"] = spare_folder
    if all(kernel.compiled for kernel in Kernel.every):
        yield
        return
    log.info("compiling the learners, once")
    with subprocess.Popen([sys.executable, "-P", "-m", "app", "compile"]) as compiler:
        try:
            yield
        finally:
            compiler.terminate()


async def load_when_compiled() -> None:
    for kernel in _defaults_first():
        while not kernel.compiled:
            await asyncio.sleep(0.2)
        kernel.load()
