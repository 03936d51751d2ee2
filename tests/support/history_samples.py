"""Samples put straight into the database."""

from app.history.entries import Entries
from app.history.writes import Writes


def store_cell(engine, name, states, generation="1", noted_at=0.0):
    """`states` has, by minute, each class's running totals."""
    samples = [
        {
            "id": name,
            "minute": minute,
            "generation": generation,
            "at": 60.0 * minute + 59,
            "progress": sum(each["offered"] or 0 for each in classes.values()),
            "noted_at": noted_at,
            "rolled_up": False,
            "state": {
                "cost": sum(each["blocked"] for each in classes.values()),
                "saving": sum(each["avoided"] for each in classes.values()),
                "classes": classes,
            },
        }
        for minute, classes in states.items()
    ]
    summary = {"id": name, "folded_id": name, "badness": 0, "summary": {}, "noted_at": noted_at}
    Writes(engine).store(Entries("cells", {}, [summary | {"active_at": 0}], samples))


def totals(offered, blocked=0, avoided=0, rate=None):
    counts = {"offered": offered, "blocked": blocked, "avoided": avoided}
    return counts | {"rate": rate, "threshold": 3, "blocking": None}
