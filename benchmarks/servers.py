"""Real servers for tests and benchmarks."""

import shutil
import socket
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Self, TypeVar

import httpx
import redis
from prometheus_client.parser import text_string_to_metric_families

from simulator_client.server import Server, free_port

Value = TypeVar("Value")


def wait_for(condition: Callable[[], Value], seconds: float = 30) -> Value:
    """The condition's first true value."""
    give_up = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < give_up, "the condition never came true"
        time.sleep(0.02)
    return value


def listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def system_program(name: str) -> str:
    """Debian puts daemons in /usr/sbin, which only root has on its PATH."""
    return shutil.which(name) or f"/usr/sbin/{name}"


def metrics(http: httpx.Client) -> dict[str, float]:
    """By each sample's name and its labels' values, with spaces between."""
    return {
        " ".join([name, *labels.values()]): value
        for family in text_string_to_metric_families(http.get("/metrics").text)
        for name, labels, value, *_ in family.samples
    }


def worker_ids(server: Server) -> list[int]:
    """Needs Linux."""
    parent, found = server.process.pid, []
    for child in Path(f"/proc/{parent}/task/{parent}/children").read_text().split():
        with suppress(OSError):  # it has just ended
            if b"spawn_main" in Path(f"/proc/{child}/cmdline").read_bytes():
                found.append(int(child))
    return found


class RedisServer:
    def __init__(
        self,
        folder: Path,
        *options: str,
        password: str | None = None,
        tls: tuple[Path, Path] | None = None,
    ) -> None:
        """`tls` is a certificate, which is also its own authority, and its key."""
        folder.mkdir(parents=True, exist_ok=True)
        self.port = free_port()
        self._command = ["redis-server", "--bind", "127.0.0.1", "--dir", str(folder), "--save", ""]
        self._command += ["--logfile", "redis.log", "--enable-debug-command", "yes"]
        self._command += ["--repl-diskless-sync-delay", "0", *options]
        login, scheme, query = "", "redis", ""
        if password:
            self._command += ["--requirepass", password, "--masterauth", password]
            login = f":{password}@"
        if tls:
            certificate, key = map(str, tls)
            self._command += ["--port", "0", "--tls-port", str(self.port), "--tls-key-file", key]
            self._command += ["--tls-cert-file", certificate, "--tls-ca-cert-file", certificate]
            self._command += ["--tls-auth-clients", "no"]
            self._command += ["--tls-cluster", "yes", "--tls-replication", "yes"]
            scheme, query = "rediss", f"?ssl_ca_certs={certificate}"
        else:
            self._command += ["--port", str(self.port)]
        self.url = f"{scheme}://{login}127.0.0.1:{self.port}/0{query}"
        self.admin = redis.Redis.from_url(self.url, retry=None)

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.kill()
        self.admin.close()

    def start(self) -> None:
        self.process = subprocess.Popen(self._command)
        wait_for(self._answers)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def follow(self, primary: "RedisServer") -> None:
        self.admin.replicaof("127.0.0.1", primary.port)
        self.wait_until_in_step(primary)

    def wait_until_in_step(self, primary: "RedisServer") -> None:
        """As its replica, with all that it had when this was called."""

        def replication() -> dict[str, Any]:
            return self.admin.info("replication")

        wait_for(lambda: replication().get("master_link_status") == "up")
        offset = primary.admin.info("replication")["master_repl_offset"]
        wait_for(lambda: replication()["slave_repl_offset"] >= offset)
        wait_for(lambda: primary.admin.info("replication")["slave0"]["state"] == "online")

    def hand_over(self, replica: "RedisServer") -> None:
        """The two change places, and no write is lost."""
        replica.wait_until_in_step(self)
        self.admin.execute_command("FAILOVER")  # type: ignore[no-untyped-call]
        wait_for(lambda: replica.admin.info("replication")["role"] == "master")

    def _answers(self) -> bool:
        try:
            return bool(self.admin.ping())
        except redis.ConnectionError:
            return False
