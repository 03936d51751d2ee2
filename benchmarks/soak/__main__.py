import sys
import tempfile
from pathlib import Path

import typer

from benchmarks.soak.run import soak
from benchmarks.soak.scenes import on_a_cluster, on_redis, on_the_embedded_store

# Each one's share of the requests.
_SCENES = {
    "Redis": (on_redis, 0.6),
    "cluster": (on_a_cluster, 0.2),
    "embedded": (on_the_embedded_store, 0.2),
}


def main(requests: int = 200_000, rounds: int = 3) -> None:
    """Each round has every fault once, and a backup."""
    differences = 0
    for name, (scene, share) in _SCENES.items():
        with tempfile.TemporaryDirectory() as folder:
            outcome = soak(scene, Path(folder), int(requests * share), rounds)
        print(
            f"{name}: {outcome.requests:,} requests, {outcome.faults} faults, "
            f"{outcome.degraded:,} degraded answers retried. Differences: {outcome.differences}",
            flush=True,
        )
        differences += sum(outcome.differences.values())
    sys.exit(bool(differences))


if __name__ == "__main__":
    typer.run(main)
