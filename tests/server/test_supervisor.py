import os
import signal
import socket
import sqlite3
from contextlib import closing

import httpx
import pytest

from benchmarks.servers import wait_for, worker_ids
from simulator_client.server import Server
from tests.support.clients import patient_client


@pytest.fixture
def server(tmp_path):
    with Server(tmp_path, ["--workers", "2"], {"TMPDIR": str(tmp_path)}) as server:
        yield server


def kill_the_workers(server):
    for worker in (killed := worker_ids(server)):
        os.kill(worker, signal.SIGKILL)
    return killed


def test_killed_workers_are_logged_and_replaced_though_the_store_is_locked(tmp_path, server):
    client = patient_client(server)
    client.put_cell("a", capacity=1)
    with closing(sqlite3.connect(tmp_path / "store.sqlite")) as other:
        other.execute("BEGIN IMMEDIATE")
        killed = kill_the_workers(server)
        assert client.get("cells", "a")["capacity"] == 1
    assert client.admit("a", 0).admit
    for worker in killed:
        assert f'"pid": {worker}, "exit_status": -9, "event": "a worker d' in server.log.read_text()
    server.stop()
    assert server.process.returncode == 0


def test_a_replacement_that_cannot_start_is_tried_again(tmp_path):
    (audit := tmp_path / "audit").mkdir()
    with Server(tmp_path, ["--workers", "2", "--decision-log", audit / "log"]) as server:
        audit.rename(tmp_path / "away")
        kill_the_workers(server)
        wait_for(lambda: '"exit_status": 3' in server.log.read_text(), 60)
        audit.mkdir()
        assert patient_client(server).get("cells") == []


def test_workers_end_with_a_killed_supervisor_and_free_its_port(server):
    def is_free():
        try:
            socket.create_server(("127.0.0.1", httpx.URL(server.url).port)).close()
        except OSError:
            return False
        return True

    assert not is_free()
    server.process.kill()
    wait_for(is_free)
