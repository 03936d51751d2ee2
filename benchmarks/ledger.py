"""Retrying controllers that keep their own count of what the service acknowledged."""

import random
import threading
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import contextmanager

from guardband_client import Client

NETWORK = "ledger"
CHANNELS = [0, 1, 2, 3]

Counts = Counter[tuple[str, str, int]]  # by what is counted, whose it is, and its channel or state


class Ledger:
    def __init__(self, url: str, cells: int = 5, devices: int = 20) -> None:
        self.client = Client(url, timeout=20, retry_for=90, patient=True)
        self.cells = [f"ledger-{number}" for number in range(cells)]
        self.devices = [str(number) for number in range(devices)]
        self.acknowledged = Counts()
        self.requests = 0
        self._lock = threading.Lock()
        self.client.put_network(NETWORK, channels=CHANNELS)
        for cell_id in self.cells:
            self.client.put_cell(cell_id, capacity=20)

    @contextmanager
    def under_load(self, controllers: int = 4) -> Iterator[None]:
        stop = threading.Event()
        with ThreadPoolExecutor(controllers) as pool:
            self._running = [pool.submit(self._control, seed, stop) for seed in range(controllers)]
            try:
                yield
            finally:
                stop.set()
            for each in self._running:
                each.result()

    def wait_for_requests(self, total: int) -> None:
        while self.requests < total:
            if done := wait(self._running, timeout=0.01, return_when=FIRST_COMPLETED).done:
                done.pop().result()

    def _control(self, seed: int, stop: threading.Event) -> None:
        rng = random.Random(seed)
        while not stop.is_set():
            size = rng.choice([1, 1, 10, 100])
            counts = self._calls(rng, size) if rng.random() < 0.4 else self._packets(rng, size)
            with self._lock:
                self.acknowledged.update(counts)
                self.requests += size

    def _calls(self, rng: random.Random, size: int) -> Counts:
        calls = [(rng.choice(self.cells), rng.randrange(21)) for _ in range(size)]
        stage = {"cost": 1, "sojourn": 12}
        results = self.client.admit_batch(
            [{"cell_id": cell_id, "busy": busy, "feedback": stage} for cell_id, busy in calls]
        )
        assert {each["feedback"] for each in results} == {"applied"}
        return Counter(("visits", *call) for call in calls)

    def _packets(self, rng: random.Random, size: int) -> Counts:
        packets = [
            (rng.choice(self.devices), rng.choice(CHANNELS), rng.random() < 0.5)
            for _ in range(size)
        ]
        results = self.client.choose_channel_batch(
            [
                {
                    "network_id": NETWORK,
                    "device_id": device,
                    "feedback": {"channel": on, "ack": ack},
                }
                for device, on, ack in packets
            ]
        )
        assert {each["feedback"] for each in results} == {"applied"}
        plays = Counter(("plays", device, on) for device, on, _ in packets)
        return plays + Counter(("acks", device, on) for device, on, ack in packets if ack)

    def so_far(self) -> Counts:
        with self._lock:
            return self.acknowledged.copy()

    def difference(self) -> int:
        learned = self.learned()
        return (learned - self.acknowledged).total() + (self.acknowledged - learned).total()

    def learned(self, client: Client | None = None) -> Counts:
        client, counts = client or self.client, Counts()
        for cell_id in self.cells:
            for row in client.get("cells", cell_id, "q-table"):
                counts["visits", cell_id, row["busy"]] += row["visits"]
        for row in client.rows("networks", NETWORK, "device-channels"):
            for kind in ("plays", "acks"):
                counts[kind, row["id"], row["channel"]] = row[kind]
        return +counts
