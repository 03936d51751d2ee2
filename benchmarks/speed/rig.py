"""The servers under measurement."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from benchmarks.servers import RedisServer, listens, metrics, wait_for
from benchmarks.speed import wrk
from benchmarks.speed.wrk import API_KEY, Measured, Traffic
from guardband_client import Client
from simulator_client.server import Server, free_port

ROOT = Path(__file__).parents[2]


@contextmanager
def plain_server(
    application: str, python: Path | None = None, settings: Mapping[str, str] | None = None
) -> Iterator[str]:
    """One uvicorn worker, set up as guardband sets up its own. Gives its URL."""
    port = free_port()
    options = ["--port", str(port), "--no-access-log", "--no-proxy-headers", "--no-server-header"]
    command = [python or sys.executable, "-m", "uvicorn", application, "--log-level", "error"]
    with subprocess.Popen(
        [*map(str, command), *options], cwd=ROOT, env=os.environ | dict(settings or {})
    ) as process:
        try:
            wait_for(lambda: listens(port))
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()


class Service:
    """guardband with keys, history and metrics on."""

    def __init__(self, server: Server, client: Client, redis: RedisServer | None) -> None:
        self.server, self.client, self.redis = server, client, redis

    def cells(self, name: str, count: int, capacity: int = 20, **config: Any) -> Traffic:
        for number in range(count):
            self.client.put_cell(f"{name}-{number}", capacity=capacity, reset=True, **config)
        return Traffic("/admit", name, count, capacity)

    def network(self, name: str, devices: int, channels: int = 16, **config: Any) -> Traffic:
        self.client.put_network(name, channels=list(range(channels)), reset=True, **config)
        return Traffic("/choose-channel", name, devices, channels)

    def fill(self, traffic: Traffic) -> None:
        """Bring every device into being, leaving no receipts."""
        for start in range(0, traffic.population, 1_000):
            requests = [
                {"network_id": traffic.name, "device_id": f"{number:016x}"}
                | {"feedback": {"channel": number % traffic.size, "ack": number % 3 > 0}}
                for number in range(start, min(start + 1_000, traffic.population))
            ]
            answer = self.client.http.post("/choose-channel/batch", json={"requests": requests})
            if answer.content.count(b'"applied"') != len(requests):
                raise RuntimeError(f"filling failed: {answer.text:.200}")

    def measure(self, traffic: Traffic, seconds: int) -> Measured:
        """Run wrk, and check that all that it saw answered was learned."""
        before = self._learned(traffic)
        measured = wrk.run(self.server.url, traffic, seconds)
        in_flight = traffic.connections * max(traffic.batch, 1)
        for was, now in zip(before, self._learned(traffic), strict=True):
            if not measured.decisions <= now - was <= measured.decisions + in_flight:
                raise RuntimeError(f"{traffic}: {measured.decisions} answered, {now - was} learned")
        return measured

    def _learned(self, traffic: Traffic) -> tuple[int, int]:
        """By the stored counts, and by the feedback answered as applied."""
        # So many unknown ids make a long batch, which waits behind every batch that came before it.
        # Once these are answered, wrk's last requests are done.
        unknown = [f"none-{number}" for number in range(100)]
        self.client.admit_batch([{"cell_id": each, "busy": 0} for each in unknown], check=False)
        choices = [{"network_id": "none", "device_id": each} for each in unknown]
        self.client.choose_channel_batch(choices, check=False)
        if traffic.route != "/admit":
            stored = self.client.get("networks", traffic.name)["plays"]
        else:
            rows = self.client.rows("cells", cursor=f"{traffic.name}-", limit=1_000)
            stored = sum(row["decisions"] for row in islice(rows, traffic.population))
        return stored, int(metrics(self.client.http)["guardband_feedback_total applied"])

    def resident_megabytes(self) -> float:
        """The worker's peak so far."""
        status = Path(f"/proc/{self.server.process.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) / 1_024


@contextmanager
def service(embedded: bool = False, workers: int = 1) -> Iterator[Service]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        redis = None if embedded else stack.enter_context(RedisServer(folder / "redis"))
        options = ["--workers", str(workers), *(["--redis-url", redis.url] if redis else [])]
        server = stack.enter_context(Server(folder, options, {"GUARDBAND_ADMIN_KEYS": API_KEY}))
        client = Client(server.url, api_key=API_KEY, timeout=60, patient=True)
        yield Service(server, stack.enter_context(client), redis)


def batched(traffic: Traffic) -> Traffic:
    return replace(traffic, batch=500, connections=4)


def lone(traffic: Traffic) -> Traffic:
    return replace(traffic, connections=1)
