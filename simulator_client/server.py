"""The server that a simulation talks to: the user's own, or a temporary one."""

import os
import secrets
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Self

import httpx
import orjson

from guardband_client import Client, GuardbandError

_START_SECONDS = 600  # a first start compiles the learners


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def unique_name(label: str) -> str:
    """An id for a simulated cell or network that can't be one of the user's real ones."""
    return f"sim-{label}-{secrets.token_hex(4)}"


class Server:
    """`guardband serve` in a process of its own, on loopback."""

    def __init__(
        self,
        data_dir: Path,
        options: Sequence[str] = (),
        settings: Mapping[str, str] | None = None,
        own_group: bool = False,
    ) -> None:
        """With `own_group`, Ctrl-C doesn't reach it, and the caller can still clean up in it."""
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        data_dir.mkdir(parents=True, exist_ok=True)
        self.log = data_dir / f"server-{port}.log"
        # The user's own GUARDBAND_* variables would aim a simulation at their live stores.
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("GUARDBAND_")}
        inherited["GUARDBAND_ACCEPT_DATA_LOSS"] = "1"  # nothing that it learns is meant to last
        command = [sys.executable, "-P", "-m", "app", "serve", "--port", str(port)]
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                [*command, "--data-dir", str(data_dir), *options],
                env=inherited | dict(settings or {}),
                stdout=log,
                stderr=log,
                start_new_session=own_group,
            )

    def __enter__(self) -> Self:
        try:
            self.wait_until_ready()
        except BaseException:
            self.stop()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def wait_until_ready(self) -> None:
        give_up = time.monotonic() + _START_SECONDS
        with httpx.Client(trust_env=False) as http:
            while self.process.poll() is None and time.monotonic() < give_up:
                try:
                    if http.get(f"{self.url}/readyz").is_success:
                        return
                except httpx.TransportError:
                    pass
                time.sleep(0.02)
        raise GuardbandError(f"the server didn't start:\n{self.log.read_text()[-2000:]}")

    def stop(self) -> None:
        self.process.terminate()
        self.process.wait()


@contextmanager
def connect(
    url: str | None = None, redis_url: str | None = None, api_key: str | None = None
) -> Iterator[Client]:
    """A patient client of the server at `url`, or else of a temporary one."""
    if url and redis_url:
        raise GuardbandError("--redis-url is for a temporary server: give it or --url, not both")
    with ExitStack() as stack:
        if url is None:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="guardband-")))
            settings = {"GUARDBAND_REDIS_URL": redis_url} if redis_url else {}
            url = stack.enter_context(Server(folder, settings=settings, own_group=True)).url
        yield stack.enter_context(
            Client(url, api_key=api_key, timeout=50, retry_for=15, patient=True, codec=orjson)
        )
