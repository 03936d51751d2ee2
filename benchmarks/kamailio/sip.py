"""Kamailio and sipp as processes."""

import os
import socket
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, Self

from benchmarks.servers import system_program, wait_for

INTEGRATION = Path(__file__).parents[2] / "integrations" / "kamailio"
LOOPBACK = "127.0.0.1"


class Call(NamedTuple):
    start: float  # seconds
    dialled: str
    seconds: float
    ending: str = "bye"  # or callee-bye, cancel, ring, fail, or vanish without a BYE


def free_udp_port() -> int:
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind((LOOPBACK, 0))
        return int(probe.getsockname()[1])


def _sipp(scenario: str, port: int, *options: object) -> list[str]:
    addresses = ["-i", LOOPBACK, "-ci", LOOPBACK, "-mi", LOOPBACK, "-bind_local", "-p", port]
    ports = ["-cp", free_udp_port(), "-mp", free_udp_port()]
    quiet = ["-nostdin", "-default_behaviors", "none"]
    path = Path(__file__).with_name(scenario)
    return list(map(str, ["sipp", "-sf", path, *addresses, *ports, *quiet, *options]))


def _is_bound(port: int) -> bool:
    return f" 0100007F:{port:04X} " in Path("/proc/net/udp").read_text()


@contextmanager
def trunk(channels: int) -> Iterator[int]:
    """Gives its port."""
    port = free_udp_port()
    command = _sipp("trunk.xml", port, "-set", "channels", channels, "-deadcall_wait", 0)
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        try:
            wait_for(lambda: _is_bound(port))
            yield port
        finally:
            process.kill()


def place(calls: Sequence[Call], port: int) -> list[int]:
    """Makes the calls, and waits for their ends. Gives each one's final status, or 0."""
    rows = [
        f"{number};{call.start * 1_000:.0f};{call.dialled};{call.seconds * 1_000:.0f};{call.ending}"
        for number, call in enumerate(calls)
    ]
    longest = round(max(call.start + call.seconds for call in calls)) + 40
    with tempfile.TemporaryDirectory() as folder:
        fields, log = Path(folder, "calls.csv"), Path(folder, "statuses")
        fields.write_text("\n".join(["SEQUENTIAL", *rows, ""]))
        # All begin at once, and each waits for its own start.
        count = ["-m", len(calls), "-l", len(calls), "-r", 100_000, "-timeout", longest]
        files = ["-inf", fields, "-trace_logs", "-log_file", log, "-timeout_error"]
        command = _sipp("caller.xml", free_udp_port(), *count, *files, f"{LOOPBACK}:{port}")
        run = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
        if run.returncode:
            raise RuntimeError(f"sipp failed: {run.stderr[-2_000:]}")
        statuses = dict(line.split() for line in log.read_text().splitlines())
    return [int(statuses.get(str(number), 0)) for number in range(len(calls))]


class Kamailio:
    """The example, or another configuration, with these definitions."""

    def __init__(
        self,
        folder: Path,
        trunk_port: int,
        configuration: Path = INTEGRATION / "example.cfg",
        **definitions: str | int,
    ) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.port, self.log = free_udp_port(), folder / "kamailio.log"
        self._command = [system_program("kamailio"), "-DD", "-E", "-f", str(configuration)]
        self._command += ["-Y", str(folder), "-A", f"LISTEN=udp:{LOOPBACK}:{self.port}"]
        for name, value in (definitions | {"TRUNK": f"sip:{LOOPBACK}:{trunk_port}"}).items():
            self._command += [
                "-A",
                f'{name}="{value}"' if type(value) is str else f"{name}={value}",
            ]

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def start(self) -> None:
        # libcurl would send even a loopback request to a proxy that the environment names.
        environment = os.environ | {"no_proxy": LOOPBACK}
        with self.log.open("w") as log:
            self._process = subprocess.Popen(self._command, stdout=log, stderr=log, env=environment)
        wait_for(lambda: _is_bound(self.port) or self._process.poll() is not None)
        if self._process.poll() is not None:
            raise RuntimeError(f"Kamailio didn't start:\n{self.log.read_text()}")

    def wait_for_service(self, times: int = 1) -> None:
        """Until the service has taken over the decisions so many times since the start."""
        wait_for(lambda: self.log.read_text().count("the service is deciding") >= times)

    def stop(self) -> None:
        self._process.terminate()
        self._process.wait()
        wait_for(lambda: not _is_bound(self.port))
