"""Traffic whose history is known beforehand."""

import time

from benchmarks.servers import wait_for

START = 1_000_000_800  # on the hour, in 2001


def make_cell(client, name, **more):
    client.put_cell(name, capacity=4, algorithm="guard", params={"threshold": 3}, **more)


def calls(name, minutes):
    """Each minute, three new calls of which one is refused, and two handoffs of which one is."""
    each_minute = [("new", 0), ("new", 1), ("new", 3), ("handoff", 3), ("handoff", 4)]
    return [
        {"cell_id": name, "call_type": kind, "busy": busy, "at": START + 60 * minute + 10 * index}
        for minute in minutes
        for index, (kind, busy) in enumerate(each_minute)
    ]


def play(client, name, minutes):
    for minute in minutes:
        client.admit_batch(calls(name, [minute]))


def history(client, kind, name, total, **query):
    """Its rows, once they hold `total` decisions or plays."""
    count = "decisions" if kind == "cells" else "plays"
    wait_for(lambda: sum(row[count] for row in client.rows(kind, name, "history")) == total)
    # The latest state is written first. Earlier minutes follow, with rests of up to a second.
    before = None
    while before != (before := list(client.rows(kind, name, "history"))):
        time.sleep(1.5)
    return list(client.rows(kind, name, "history", **query))


def overview(client, kind, search, **query):
    return [row["id"] for row in client.rows("overview", kind, search=search, **query)]
