"""The same overload straight at a trunk, and through Kamailio with the service away for a time."""

import json
import random
import signal
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from benchmarks.kamailio.sip import INTEGRATION, Call, Kamailio, place, trunk
from benchmarks.servers import wait_for
from benchmarks.targets import Figure
from guardband_client import Client, Json
from simulator_client.server import Server

CALLS_A_SECOND, HOLDING_SECONDS, PRIORITY_SHARE = 40, 0.6, 0.18
BURST_CALLS, BURST_EVERY_SECONDS = 60, 10
OUTAGE_SECONDS = 8
PRIORITY, ORDINARY = "112", "5550100"


def offered(seconds: float, seed: int) -> list[Call]:
    """Poisson arrivals, and bursts of ordinary calls that all come in one instant."""
    rng, starts, now = random.Random(seed), [], 0.0
    while (now := now + rng.expovariate(CALLS_A_SECOND)) < seconds:
        starts.append((now, PRIORITY if rng.random() < PRIORITY_SHARE else ORDINARY))
    for burst in range(BURST_EVERY_SECONDS // 2, int(seconds), BURST_EVERY_SECONDS):
        starts += [(burst, ORDINARY)] * BURST_CALLS
    return [Call(*each, rng.expovariate(1 / HOLDING_SECONDS)) for each in sorted(starts)]


def example_cell() -> Json:
    cell: Json = json.loads((INTEGRATION / "cell.json").read_text())
    return cell


def compare(folder: Path, cell: Json, seconds: float, seed: int) -> Iterator[Figure]:
    calls = offered(seconds, seed)
    with (
        Server(folder) as server,
        Client(server.url) as client,
        trunk(cell["capacity"]) as open_trunk,
        trunk(cell["capacity"]) as guarded_trunk,
        ThreadPoolExecutor(2) as callers,
    ):
        client.put_cell("trunk", **cell)
        with Kamailio(folder, guarded_trunk, GUARDBAND_URL=server.url) as proxy:
            proxy.wait_for_service()
            runs = [callers.submit(place, calls, port) for port in (open_trunk, proxy.port)]
            time.sleep((seconds - OUTAGE_SECONDS) / 2)
            # The worse outage: connections are accepted, and nothing is answered.
            server.process.send_signal(signal.SIGSTOP)
            try:
                time.sleep(OUTAGE_SECONDS)
            finally:
                server.process.send_signal(signal.SIGCONT)
            uncontrolled, controlled = (run.result() for run in runs)
            with suppress(AssertionError):
                wait_for(lambda: not client.get("cells", "trunk")["busy"], 5)
            status = client.get("cells", "trunk")

    def refused(statuses: list[int], dialled: str) -> int:
        ends = zip(calls, statuses, strict=True)
        return sum(call.dialled == dialled and end != 200 for call, end in ends)

    for kind, dialled in (("priority", PRIORITY), ("ordinary", ORDINARY)):
        yield Figure(f"{kind} calls", sum(call.dialled == dialled for call in calls))
        without = refused(uncontrolled, dialled)
        yield Figure(f"{kind} calls refused with no control", without)
        most = without / 10 if dialled == PRIORITY else None
        yield Figure(f"{kind} calls refused with guardband", refused(controlled, dialled), most)
    alone = len(calls) - status["decisions"]
    yield Figure("calls that Kamailio decided alone", alone, at_most=len(calls) // 2, at_least=1)
    yield Figure("calls let through to a full trunk", controlled.count(486))
    unanswered = sum(end not in (200, 486, 503) for end in controlled)
    yield Figure("calls that failed in any other way", unanswered, at_most=0)
    yield Figure("units left held", status["busy"], at_most=0)
