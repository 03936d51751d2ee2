import math
import subprocess
import sys
import time

import pytest

from benchmarks.servers import wait_for
from simulator_client.server import Server
from tests.support.clients import patient_client
from tests.support.known_traffic import START, history, make_cell, overview, play


def test_cells_come_worst_first_and_those_without_calls_last(historian, name):
    for cell, busy in {"a": None, "b": [0, 0], "c": [4, 4], "d": [0, 4]}.items():
        make_cell(historian, name + cell)
        historian.admit_batch([{"cell_id": name + cell, "busy": each} for each in busy or []])

    worst_first = [name + cell for cell in "cdba"]
    wait_for(lambda: overview(historian, "cells", name, limit=3) == worst_first)
    assert overview(historian, "cells", name, order="id") == sorted(worst_first)
    page = historian.http.get("/overview/cells", params={"search": name, "limit": 1})
    assert page.headers["X-Total-Count"] == "4"


def test_a_broken_cap_comes_first_and_then_the_share_of_the_latest_weight_refused(historian, name):
    def send(cell, call_type, busy):
        call = {"cell_id": name + cell, "call_type": call_type}
        historian.admit_batch([call | {"busy": each} for each in busy])

    classes = {"new": {}, "handoff": {"weight": 10, "max_blocking": 0.01}}
    historian.put_cell(name + "capped", capacity=4, classes=classes)
    send("capped", "handoff", [4, 0, 0, 0, 0] * 20)
    for cell, busy in {"steady": [4, 0, 0] * 100, "turned": [0] * 5_000 + [4] * 500}.items():
        make_cell(historian, name + cell, classes={"new": {}})
        send(cell, "new", busy)

    def ranked():
        rows = historian.get("overview", "cells", search=name)
        return [(row["decisions"], row["over_cap"], row["cost_share"]) for row in rows]

    shares = [pytest.approx(each, abs=0.01) for each in (0.2, 1 - 1 / math.e, 1 / 3)]
    wait_for(lambda: ranked() == list(zip([100, 5_500, 300], [1, 0, 0], shares, strict=True)))


def test_what_is_wrong_now_comes_before_what_was_wrong_long_ago(historian, name):
    now = time.time()
    traffic = {"old": ([4], now - 20 * 86_400), "bad": ([0] * 3 + [4] * 7, now), "one": ([4], now)}
    for cell, (busy, at) in traffic.items():
        make_cell(historian, name + cell)
        historian.admit_batch([{"cell_id": name + cell, "busy": each, "at": at} for each in busy])

    expected = [name + cell for cell in ("bad", "one", "old")]
    wait_for(lambda: overview(historian, "cells", name) == expected)


def test_networks_come_worst_first_from_the_moment_they_are_made(historian, name):
    for network, acks in {"a": None, "b": 9, "c": 2}.items():
        historian.put_network(name + network, channels=[1])
        if acks:
            historian.feedback(name + network, "d", channel=1, plays=10, acks=acks)

    wait_for(lambda: overview(historian, "networks", name) == [name + each for each in "cba"])


def test_search_takes_its_text_literally_in_any_letter_case(historian, name):
    ids = [f"{name} {tail}" for tail in ("100%", "100x", "a_b", "axb", "a\\b", "ÉTÉ", "'; --")]
    for each in ids:
        make_cell(historian, each)
    wait_for(lambda: overview(historian, "cells", name, order="id") == sorted(ids))

    for each in ids:
        assert overview(historian, "cells", each.swapcase()) == [each]
    assert overview(historian, "cells", f" {name} ete ") == [f"{name} ÉTÉ"]


def test_the_overview_follows_a_store_that_changed_behind_its_back(tmp_path):
    def guardband(*arguments):
        subprocess.run([sys.executable, "-m", "app", *map(str, arguments)], check=True)

    shared = ["--database-url", f"sqlite:///{tmp_path / 'shared.sqlite'}"]
    with Server(tmp_path / "old") as server, patient_client(server) as client:
        for index in range(60):
            make_cell(client, f"restored {index}")
        client.put_network("restored", channels=[1])
    guardband("backup", tmp_path / "backup", "--data-dir", tmp_path / "old")
    guardband("restore", tmp_path / "backup", "--data-dir", tmp_path / "new")
    with Server(tmp_path / "lost", shared) as server, patient_client(server) as client:
        make_cell(client, "lost")
        play(client, "lost", range(3))  # and stopped at once: these are written on the way out

    with Server(tmp_path / "new", shared) as server, patient_client(server) as client:
        wait_for(lambda: len(overview(client, "cells", "restored")) == 60)
        wait_for(lambda: overview(client, "networks", "") == ["restored"])
        wait_for(lambda: not overview(client, "cells", "lost"))
        make_cell(client, "lost")
        assert history(client, "cells", "lost", 15)[0]["at"] == START + 40
