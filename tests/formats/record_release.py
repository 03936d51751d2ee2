"""Records everything that a release stores, through its own server and command line.

    python tests/formats/record_release.py CHECKOUT tests/formats/format_N

CHECKOUT is a checkout of the release. This file imports nothing of the product.
"""

import gzip
import json
import os
import random
import re
import socket
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import httpx

START = 1_700_000_000.0
LOOK_BACK = START + 6_000
CALLS, PACKETS = 1_500, 150

THREE = {"voice": {}, "data": {"weight": 2}, "video": {"weight": 20, "units": 3}}
CAPPED = {"new": {}, "handoff": {"weight": 10, "max_blocking": 0.01}}
# Each cell's configuration, and how its controller reports.
CELLS = {
    "fitted": ({"capacity": 20}, "every call"),
    "fitted-feedback": ({"capacity": 20}, "feedback"),
    "fitted-capped": ({"capacity": 20, "classes": CAPPED}, "every call"),
    "fitted-shadow": ({"capacity": 20}, "shadow"),
    "fitted-split": ({"capacity": 30, "classes": THREE}, "split"),
    "Zürich unused": ({"capacity": 5}, None),
    "imaq": ({"capacity": 20, "algorithm": "imaq", "params": {"updates": 2}}, "feedback"),
    "imaq-three": ({"capacity": 12, "algorithm": "imaq", "classes": THREE}, "every call"),
    "guard": ({"capacity": 20, "algorithm": "guard", "params": {"threshold": 17}}, "every call"),
    "complete-sharing": ({"capacity": 20, "algorithm": "complete-sharing"}, "every call"),
}
TRAFFIC = {  # calls a minute, and minutes held
    "new": (5, 2),
    "handoff": (3, 2),
    "voice": (5, 2),
    "data": (6, 0.5),
    "video": (1, 4),
}

DELIVERY = {1: 0.2, "b": 0.9, 3: 0.5, 4: 0.1}
ALGORITHMS = "adaptive thompson ucb kl-ucb exp3 successive-elimination sw-ucb sts stsba"
ALGORITHMS += " musical-chairs mc-top-n coordinated random"
SENSING = {"musical-chairs", "mc-top-n", "coordinated"}
PARAMS = {"sw-ucb": {"window": 101}, "musical-chairs": {"exploration_slots": 60}}
NETWORKS = {
    name: {"algorithm": name, "channels": [1, "b", 3], "params": PARAMS.get(name, {})}
    for name in ALGORITHMS.split()
} | {
    "lora-eu868": {"preset": "lora-eu868"},
    "lora-thompson": {"preset": "lora-eu868", "algorithm": "thompson"},
    "regrown": {"channels": [1, "b", 3], "costs": [0, 0.1, 0], "idle_seconds": 10**9},
    "took-up-lora": {"channels": [1, "b", 3]},
    "left-lora": {"preset": "lora-eu868"},
}
# Made once the devices have reported, so that their records lag behind the configuration.
CHANGES = {
    "regrown": {"channels": ["b", 3, 4], "costs": [0.1, 0, 0]},
    "took-up-lora": {"preset": "lora-eu868"},
    "left-lora": {"channels": [1, "b", 3]},
}
PATH_LOSS_DB = {"near": 120, "far": 143, "dev ice": 132}


def ask(http, route, request):
    return http.post(route, json=request).raise_for_status().json()


def drive_cell(http, name, config, reporting, rng):
    """Gives the last request and its answer. The decision is still open."""
    classes = http.put(f"/cells/{name}", json=config | {"seed": 1}).json()["classes"]
    rates = [TRAFFIC[each][0] / 60 for each in classes]
    now, held, cost, stage_start = START, [], 0, None
    for number in range(CALLS if reporting else 0):
        now += rng.expovariate(sum(rates))
        [kind] = rng.choices(list(classes), rates) if number < CALLS - 1 else list(classes)[:1]
        held = [call for call in held if call[0] > now]
        split = {c: sum(classes[c]["units"] for _, k in held if k == c) for c in classes}
        busy = sum(split.values())
        admit = busy + classes[kind]["units"] <= config["capacity"]
        if reporting != "feedback" or kind == "new":
            request = {"cell_id": name, "busy": busy, "call_type": kind, "at": now}
            if reporting == "split":
                request["busy_by_class"] = split
            if reporting == "shadow":
                request["taken"] = "admit" if admit else "reject"
            if reporting == "feedback" and stage_start:
                request["feedback"] = {"cost": cost, "sojourn": now - stage_start}
            if number == CALLS - 1:
                request["request_id"] = "last"
            answer, cost, stage_start = ask(http, "/admit", request), 0, now
            admit = admit if reporting == "shadow" else answer["admit"]
        if admit:
            held.append((now + rng.expovariate(1 / 60 / TRAFFIC[kind][1]), kind))
        else:
            cost += classes[kind]["weight"]
    return {"request": request, "answer": answer} if reporting else None


def delivered(channel, device, rng):
    if channel in DELIVERY:
        return rng.random() < DELIVERY[channel]
    factor, dbm = map(int, re.findall(r"\d+", channel))
    return rng.gauss(PATH_LOSS_DB[device], 3) < dbm + 124 + 2.6 * (factor - 7)


def drive_network(http, name, config, rng):
    """Gives, for each device, a decision that has its outcome and two that are open."""
    http.put(f"/networks/{name}", json=config | {"seed": 1}).raise_for_status()
    devices = list(PATH_LOSS_DB)[: 2 if name in SENSING else 3]
    decisions = {device: [] for device in devices}
    for number in range(PACKETS):
        for device, earlier in decisions.items():
            request = {"network_id": name, "device_id": device, "at": START + 20 * number}
            if name == "coordinated":
                request["slot"] = number
            if earlier and number < PACKETS - 1:
                last = earlier[-1]["answer"]
                outcome = {
                    "free" if name in SENSING else "ack": delivered(last["channel"], device, rng)
                }
                request["feedback"] = {"decision_id": last["decision_id"]} | outcome
            if number == PACKETS - 1:
                request["request_id"] = "last"
            earlier.append({"request": request, "answer": ask(http, "/choose-channel", request)})
    if name in CHANGES:
        http.put(f"/networks/{name}", json=CHANGES[name] | {"seed": 1}).raise_for_status()
    return {
        device: dict(zip(("answered", "open", "last"), each[-3:], strict=True))
        for device, each in decisions.items()
    }


def shown(http, decisions):
    routes = []
    for name, (_, reporting) in CELLS.items():
        routes += [f"/cells/{name}", f"/cells/{name}/q-table"]
        if reporting:
            routes.append(f"/cells/{name}/history")
            routes.append(f"/cells/{name}/history/q-table?at={LOOK_BACK}")
    for name, devices in decisions["networks"].items():
        routes += [f"/networks/{name}{each}" for each in ("", "/channels", "/history")]
        for device in devices:
            routes += [f"/networks/{name}/devices/{device}{each}" for each in ("", "/channels")]
    return {route: http.get(route).raise_for_status().json() for route in routes}


def examples(checkout):
    pages = [checkout / "README.md", *sorted((checkout / "docs").glob("*.md"))]
    return [
        {"page": page.stem, "language": language, "text": text}
        for page in pages
        if page.stem != "architecture"
        for language, text in re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.M | re.S)
    ]


def record(checkout, folder, target):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    command, data = [sys.executable, "-P", "-m", "app"], ["--data-dir", str(folder)]
    environment, rng = os.environ | {"PYTHONPATH": str(checkout)}, random.Random(1)
    serve = [*command, "serve", "--port", str(port), *data]
    transport = httpx.HTTPTransport(retries=8)
    with (
        subprocess.Popen(serve, env=environment) as server,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", transport=transport, timeout=60) as http,
    ):
        try:
            decisions = {
                "cells": {name: drive_cell(http, name, *each, rng) for name, each in CELLS.items()},
                "networks": {n: drive_network(http, n, each, rng) for n, each in NETWORKS.items()},
            }
            time.sleep(25)  # history is written in the background
            answers = {"decisions": decisions, "shown": shown(http, decisions)}
            backup = [*command, "backup", str(folder / "backup.sqlite"), *data]
            subprocess.run(backup, env=environment, check=True)
        finally:
            server.terminate()

    target.mkdir(parents=True, exist_ok=True)
    for name in ("store", "backup", "history"):
        file = folder / f"{name}.sqlite"
        with closing(sqlite3.connect(file, isolation_level=None)) as database:
            if name == "history":  # a few snapshots of each cell keep the fixture small
                database.execute(f"DELETE FROM cell_snapshots WHERE abs(at - {LOOK_BACK}) > 300")
            database.execute("VACUUM")
        (target / f"{name}.sqlite.gz").write_bytes(gzip.compress(file.read_bytes(), mtime=0))
    (target / "answers.json.gz").write_bytes(gzip.compress(json.dumps(answers).encode(), mtime=0))
    (target / "examples.json").write_text(json.dumps(examples(checkout), indent=1) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        record(Path(sys.argv[1]).resolve(), Path(scratch), Path(sys.argv[2]))
