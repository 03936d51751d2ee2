"""Controllers that race for one trunk, with retransmissions, and check what they are told."""

import random
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count

from guardband_client import Client

CELL, CAPACITY = "counted", 20
UNITS = {"new": 1, "video": 3}
_CONTROLLERS = 4
_PAUSE_SECONDS = 0.02  # the rest of the load comes from the same process


class CountedCalls:
    def __init__(self, url: str) -> None:
        self._client = Client(url, timeout=20, retry_for=90, patient=True)
        classes = {name: {"units": units} for name, units in UNITS.items()}
        # It admits all that fits, so the trunk stays as close to too full as it can.
        self._client.put_cell(
            CELL, capacity=CAPACITY, classes=classes, algorithm="complete-sharing"
        )
        self._seen = Counter[str]()
        self._wrong = self._in_use = 0
        self._lock = threading.Lock()

    @contextmanager
    def under_load(self) -> Iterator[None]:
        stop = threading.Event()
        with ThreadPoolExecutor(2 * _CONTROLLERS) as self._pool:
            running = [self._pool.submit(self._control, n, stop) for n in range(_CONTROLLERS)]
            try:
                yield
            finally:
                stop.set()
                for each in running:
                    each.result()

    def difference(self) -> int:
        """Units over capacity, answers that changed, calls left held or decided twice."""
        status = self._client.get("cells", CELL)
        left: int = status["busy"] + len(self._client.get("cells", CELL, "calls"))
        twice: int = abs(status["decisions"] - self._seen["decided"])
        forgotten: int = abs(status["calls"]["freed"] - self._seen["forgotten"])
        return self._wrong + left + twice + forgotten

    def _control(self, seed: int, stop: threading.Event) -> None:
        rng, name, live = random.Random(seed), f"controller-{seed}", dict[str, int]()
        for number in count():
            if stop.wait(_PAUSE_SECONDS):
                break
            call_id, call_type = f"{name}/{number}", rng.choice(list(UNITS))
            if self._arrive(name, call_id, call_type, rng.random()):
                live[call_id] = UNITS[call_type]
                self._occupy(live[call_id])
            if live and rng.random() < 0.45:
                ended = rng.choice(list(live))
                self._occupy(-live.pop(ended))
                self._end(name, ended, list(live), forget=rng.random() < 0.1)
        for call_id, units in live.items():
            self._occupy(-units)
            self._note(wrong=not self._client.release(CELL, call_id))

    def _arrive(self, controller: str, call_id: str, call_type: str, luck: float) -> bool:
        def ask() -> tuple[bool, str, str | None]:
            answer = self._client.admit(
                CELL, None, call_type, call_id=call_id, controller=controller
            )
            return answer.admit, answer.reason, answer.decision_id

        if luck < 0.1:  # cancelled at once
            release = self._pool.submit(self._client.release, CELL, call_id)
            admit, reason, _ = ask()
            self._note(
                "overtaken" if reason == "released" else "decided", release.result() != admit
            )
            return False
        again = self._pool.submit(ask) if luck < 0.4 else None
        answer = ask()
        self._note("decided", again is not None and again.result() != answer)
        self._note("admitted" if answer[0] else "refused")
        return answer[0]

    def _end(self, controller: str, call_id: str, live: list[str], forget: bool) -> None:
        if forget:
            found = self._client.reconcile(CELL, live, controller=controller, as_of=time.time())
            self._note("forgotten", found["renewed"] != len(live))
        else:
            self._note(wrong=not self._client.release(CELL, call_id))

    def _occupy(self, units: int) -> None:
        """After an admit's answer, and before a release is sent: never more than is counted."""
        with self._lock:
            self._in_use += units
            self._wrong += max(self._in_use - CAPACITY, 0)

    def _note(self, what: str = "released", wrong: bool = False) -> None:
        with self._lock:
            self._seen[what] += 1
            self._wrong += wrong
