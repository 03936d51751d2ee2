"""`make bench`. Needs Linux, wrk, redis-server and an otherwise idle machine."""

import sys
from typing import Annotated

import typer

from app.server.warmup import compile_all
from benchmarks.speed.alternatives import embedded, learners, workers
from benchmarks.speed.bridge import bridge
from benchmarks.speed.call_records import call_records
from benchmarks.speed.counted_calls import counted_calls
from benchmarks.speed.decisions import routes, sustained, tail
from benchmarks.speed.stalls import stalls
from benchmarks.speed.start import start
from benchmarks.speed.tables import devices, tables
from benchmarks.speed.uplinks import uplinks
from benchmarks.targets import show

PARTS = {
    part.__name__: part
    for part in (
        routes,
        tail,
        sustained,
        devices,
        tables,
        embedded,
        workers,
        learners,
        start,
        stalls,
        call_records,
        counted_calls,
        uplinks,
        bridge,
    )
}


def main(
    parts: Annotated[list[str] | None, typer.Argument(help=f"Of: {', '.join(PARTS)}.")] = None,
) -> None:
    if unknown := set(parts or ()) - PARTS.keys():
        raise typer.BadParameter(f"{', '.join(unknown)}: the parts are {', '.join(PARTS)}")
    compile_all()
    missed = 0
    for part in parts or PARTS:
        print(f"\n{part}")
        missed += show(PARTS[part]())
    if missed:
        sys.exit(f"\n{missed} targets missed")


if __name__ == "__main__":
    typer.run(main)
