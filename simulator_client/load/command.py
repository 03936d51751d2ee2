"""The `load` command."""

from pathlib import Path
from typing import Annotated

import orjson
import typer

from guardband_client import BATCH_LIMIT
from simulator_client import options, report
from simulator_client.server import connect


def load(
    rate: Annotated[float, typer.Option(min=1, max=1e8, help="Decisions a second.")] = 1_000,
    seconds: Annotated[float, typer.Option(min=0.1, max=1e6)] = 10,
    cells: Annotated[int, typer.Option(min=0)] = 1_000,
    devices: Annotated[int, typer.Option(min=0)] = 10_000,
    batch: Annotated[
        int, typer.Option(min=1, max=BATCH_LIMIT, help="Decisions in one request.")
    ] = 1,
    processes: Annotated[int, typer.Option(min=1, max=256, help="That send the load.")] = 1,
    connections: Annotated[int, typer.Option(min=1, max=10_000)] = 64,
    json: Annotated[
        Path | None, typer.Option(dir_okay=False, help="Also write the figures here.")
    ] = None,
    url: options.Url = None,
    redis_url: options.RedisUrl = None,
    api_key: options.ApiKey = None,
) -> None:
    """Send closed-loop traffic at a chosen rate. Latency counts from each scheduled time."""
    from simulator_client.load.run import Load, run_load  # aiohttp is slow to import

    plan, shown = Load(rate, seconds, cells, devices, batch, processes, connections), 0
    with (
        connect(url, redis_url, api_key) as client,
        report.progress(f"{rate:,.0f} decisions a second", rate * seconds) as advance,
    ):

        def progress(answered: int) -> None:
            nonlocal shown
            advance(answered - shown)
            shown = answered

        figures = run_load(client, api_key, plan, progress)

    counts = {name: figures[name] for name in ("target_rate", "rate", "decisions", "degraded")}
    report.print_table("Decisions", [counts | {"errors": sum(figures["errors"].values())}])
    report.print_table("Latency in ms, from each request's scheduled time", [figures["latency_ms"]])
    for cause, count in figures["errors"].items():
        report.console.print(f"{count} failed with {cause}")
    if figures["generator_was_the_limit"]:
        report.console.print(
            f"The generator was the limit, at {figures['generator_cpu']:.0%} of a core: these "
            "figures understate the server. Raise --processes or --batch."
        )
    elif figures["unsent"]:
        report.console.print(
            f"{figures['unsent']:,} decisions were never asked for: answers came too slowly for "
            "this rate with so many --connections, --cells and --devices."
        )
    if json:
        json.parent.mkdir(parents=True, exist_ok=True)
        json.write_bytes(orjson.dumps(figures, option=orjson.OPT_INDENT_2))
    if figures["errors"]:
        raise typer.Exit(1)
