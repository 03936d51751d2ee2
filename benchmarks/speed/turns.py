"""Each ratio's two sides take turns, so that drift cancels."""

from collections.abc import Callable

from benchmarks.speed.rig import Service
from benchmarks.speed.wrk import Measured, Traffic
from benchmarks.targets import Figure

SECONDS = 2
TURNS = 3
Run = Callable[[int], Measured]


def in_turns(runs: dict[str, Run], turns: int = TURNS) -> dict[str, Measured]:
    """Each run's middle result, by rate."""
    rounds = [{name: run(SECONDS) for name, run in runs.items()} for _ in range(turns)]
    return {
        name: sorted((each[name] for each in rounds), key=lambda m: m.rate)[turns // 2]
        for name in runs
    }


def rate_figure(name: str, measured: Measured) -> Figure:
    return Figure(f"{name}, decisions a second", measured.rate)


def usual_loads(server: Service) -> dict[str, Traffic]:
    return {"1 cell": server.cells("hot", 1), "100 devices": server.network("few", 100)}
