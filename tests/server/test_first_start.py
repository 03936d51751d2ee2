"""A start with a kernel still to compile. It is a small one, since all would take a minute."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from filelock import FileLock

from app.channels.registry import STEPS
from app.kernel.jit import Kernel
from app.server.warmup import compile_all
from benchmarks.servers import wait_for
from simulator_client.server import Server, free_port
from tests.support.clients import patient_client
from tests.support.read_only import read_only

CELL = {"capacity": 2}


@pytest.fixture
def kernel(tmp_path):
    """A small one's file, in a copy of the cache."""
    compile_all()
    (tmp_path / "cache").mkdir()
    for each in Kernel.every:
        if each.compiled:
            shutil.copy(each.path, tmp_path / "cache")
    return tmp_path / "cache" / STEPS["random"].path.name


def starting(tmp_path, *options):
    settings = {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), "TMPDIR": str(tmp_path)}
    return Server(tmp_path, options, settings)


def test_a_damaged_kernel_is_compiled_again_while_probes_answer_and_requests_wait(tmp_path, kernel):
    damaged = bytearray(kernel.read_bytes())
    damaged[len(damaged) // 2] ^= 1
    kernel.write_bytes(damaged)
    server = starting(tmp_path, "--workers", "2")
    try:
        with patient_client(server) as client, ThreadPoolExecutor() as pool:
            scratch = wait_for(lambda: next(tmp_path.glob("guardband-*"), None))
            with FileLock(scratch / "compiling"):  # as if compiling took as long as this block
                put = pool.submit(client.http.put, "/cells/a", json=CELL, timeout=600)
                assert client.http.get("/healthz").status_code == 200
                ready = client.http.get("/readyz")
                assert (ready.status_code, ready.headers["retry-after"]) == (503, "1")
                assert "compiling" in ready.json()["detail"]
                assert not put.done()
            assert put.result().is_success
            assert client.admit("a", 1).admit
    finally:
        server.stop()
    assert server.log.read_text().count("compiling the learners") == 1
    assert kernel.read_bytes() != damaged


@pytest.mark.parametrize("workers", ["1", "2"])
def test_it_fails_loudly_if_it_cannot_compile(tmp_path, kernel, workers):
    kernel.unlink()
    kernel.mkdir()
    server = starting(tmp_path, "--workers", workers)
    try:
        assert server.process.wait(600) == 1
    finally:
        server.stop()
    assert "can't compile the learners" in server.log.read_text()
    assert "Is a directory" in server.log.read_text()


def test_a_read_only_cache_is_used_and_what_it_lacks_is_compiled_elsewhere(tmp_path, kernel):
    kernel.unlink()
    with read_only(kernel.parent), starting(tmp_path) as server, patient_client(server) as client:
        client.put_cell("a", **CELL)
        assert client.admit("a", 1).admit
    assert "set NUMBA_CACHE_DIR" in server.log.read_text()
    assert '"kernels": 1,' in server.log.read_text()


def test_the_health_check_ignores_proxies(embedded_server):
    def healthy(port):
        proxy = f"http://127.0.0.1:{free_port()}"
        settings = {"GUARDBAND_PORT": str(port), "http_proxy": proxy, "no_proxy": ""}
        command = [sys.executable, "-m", "app.server.probe"]
        return not subprocess.run(command, env=os.environ | settings).returncode

    assert healthy(httpx.URL(embedded_server.url).port)
    assert not healthy(free_port())
