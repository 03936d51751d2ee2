"""`make kamailio`. Needs Linux, Kamailio and sipp."""

import sys
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.kamailio.overload import OUTAGE_SECONDS, compare, example_cell
from benchmarks.targets import show


def main(seconds: Annotated[int, typer.Option(min=30, max=600)] = 60, seed: int = 1) -> None:
    print(
        f"{seconds} seconds of calls to a 20-channel trunk, with no control and through Kamailio."
    )
    print(f"Halfway, the service falls silent for {OUTAGE_SECONDS} seconds.", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(bool(show(compare(Path(folder), example_cell(), seconds, seed))))


if __name__ == "__main__":
    typer.run(main)
