"""A real Mosquitto and a bridge process, for tests and benchmarks."""

import os
import subprocess
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Self

import httpx
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from benchmarks.servers import listens, metrics, system_program, wait_for
from simulator_client.server import free_port


class Mosquitto:
    def __init__(self, folder: Path, password: str, *settings: str) -> None:
        self.port, self.password, self._folder = free_port(), password, folder
        self.url = f"mqtt://bridge@127.0.0.1:{self.port}"
        passwords = folder / "passwords"
        subprocess.run(["mosquitto_passwd", "-b", "-c", passwords, "bridge", password], check=True)
        lines = [
            "user root",  # ignored unless it is started as root
            f"password_file {passwords}",
            "max_queued_messages 0",
            f"listener {self.port} 127.0.0.1",
            *settings,
        ]
        (folder / "mosquitto.conf").write_text("\n".join(lines) + "\n")

    def __enter__(self) -> Self:
        command = [system_program("mosquitto"), "-c", str(self._folder / "mosquitto.conf")]
        self._process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
        wait_for(lambda: listens(self.port))
        return self

    def __exit__(self, *exception: object) -> None:
        self._process.kill()
        self._process.wait()

    def publish(self, messages: Iterable[tuple[str, str]], qos: int = 0) -> None:
        client = Client(CallbackAPIVersion.VERSION2)
        client.username_pw_set("bridge", self.password)
        client.connect("127.0.0.1", self.port)
        while not client.is_connected():
            assert not client.loop()
        for sending in [client.publish(topic, payload, qos) for topic, payload in messages]:
            while not sending.is_published():
                assert not client.loop()
        client.disconnect()


class Bridge:
    def __init__(self, folder: Path, options: Iterable[str], settings: Mapping[str, str]) -> None:
        port = free_port()
        self.log = folder / f"bridge-{port}.log"
        self._http = httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=30)
        command = [sys.executable, "-P", "-m", "app", "bridge", *options, "--metrics", str(port)]
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("GUARDBAND_")}
        environment = {**inherited, "GUARDBAND_DATA_DIR": str(folder), **settings}
        with self.log.open("w") as log:
            self.process = subprocess.Popen(command, env=environment, stdout=log, stderr=log)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.process.terminate()
        self.process.wait()
        self._http.close()

    def wait_to_log(self, text: str, times: int = 1) -> None:
        def logged() -> bool:
            ended = self.process.poll() is not None
            found = self.log.read_text().count(text) >= times
            assert found or not ended, self.log.read_text()
            return found

        wait_for(logged, 60)

    def wait_until_answered(self, uplinks: int) -> None:
        """Until the advice is written, too."""

        def settled() -> bool:
            now = self.metrics()
            return now["events_total answered"] >= uplinks and not now["waiting_advice"]

        wait_for(settled, 120)

    def metrics(self) -> dict[str, float]:
        samples = metrics(self._http).items()
        return {name.removeprefix("guardband_bridge_"): value for name, value in samples}
