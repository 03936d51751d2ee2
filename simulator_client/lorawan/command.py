"""`guardband-sim lorawan`: the closed loop against ADR, or an operator's own log."""

from pathlib import Path
from typing import Annotated, Any

import typer

from app.channels.lorawan.regions import REGIONS
from guardband_client import Client, Json
from simulator_client import report
from simulator_client.lorawan.comparison import MARGINS_DB, POLICIES, Comparison, compare
from simulator_client.lorawan.event_log import EventLog, read_log
from simulator_client.lorawan.links import KINDS, REFERENCE
from simulator_client.lorawan.loop import Outcome, World
from simulator_client.lorawan.replay import replay, temporary_network
from simulator_client.options import RESULTS, ApiKey, Out, RedisUrl, Runs, Seed, Url
from simulator_client.server import connect

_REGIONS = [preset.removeprefix("lorawan-") for preset in REGIONS]
_DEFAULT_MARGINS_DB = (10, 15)  # ChirpStack's, and The Things Stack's
_SHOWN_DEVICES = 30
_SHOWN = {
    "id": "device",
    "lost": "lost",
    "delivery": "delivery",
    "channel": "on",
    "advice": "advice",
    "expected_delivery": "then",
}


def lorawan(
    links: Annotated[
        list[str] | None,
        typer.Option(help=f"May be repeated. Of: {', '.join(KINDS)}. Default: the first three."),
    ] = None,
    uplinks: Annotated[
        Path | None,
        typer.Option(exists=True, dir_okay=False, help="Report on a log of events instead."),
    ] = None,
    region: Annotated[str, typer.Option(help=f"The log's: {', '.join(_REGIONS)}.")] = "eu868",
    devices: Annotated[int, typer.Option(min=1)] = 60,
    frames: Annotated[int, typer.Option(min=1, help="From each device.")] = 1_000,
    runs: Runs = 1,
    delivery_target: Annotated[float | None, typer.Option(help="Such as 0.99.")] = None,
    energy_weight: Annotated[float, typer.Option(help="More saves energy.")] = 1.0,
    seed: Seed = 1,
    out: Out = RESULTS,
    url: Url = None,
    redis_url: RedisUrl = None,
    api_key: ApiKey = None,
) -> None:
    """LoRaWAN with late and lossy commands, against ADR. Or the advice for your own devices."""
    if unknown := set(links or ()) - KINDS.keys():
        raise typer.BadParameter(f"no {', '.join(unknown)}", param_hint="--links")
    if (region := region.lower()) not in (_REGIONS if uplinks else _REGIONS[:1]):
        cause = f"not one of {', '.join(_REGIONS)}" if uplinks else "the simulation is of eu868"
        raise typer.BadParameter(cause, param_hint="--region")
    if uplinks and links:
        raise typer.BadParameter("give it or --uplinks, not both", param_hint="--links")
    log = read_log(uplinks, region) if uplinks else None
    params = {"delivery_target": delivery_target, "energy_weight": energy_weight}
    with connect(url, redis_url, api_key) as client:
        if log:
            _report_log(client, log, f"lorawan-{region}", params, out)
            return
        kinds, seeds = list(dict.fromkeys(links or REFERENCE)), range(seed, seed + runs)
        with report.progress("Sending", len(kinds) * runs * POLICIES * frames) as advance:
            compared = {}
            for kind in kinds:
                worlds = [World(KINDS[kind], devices, frames, each) for each in seeds]
                compared[kind] = compare(client, worlds, advance, **params)
    _report_comparisons(compared, out)


def _report_log(client: Client, log: EventLog, preset: str, params: Json, out: Path) -> None:
    with temporary_network(client, preset, **params) as network_id:
        with report.progress("Replaying", len(log.frames)) as advance:
            answers = replay(client, network_id, log.frames, advance)
            refused = [each["error"]["detail"] for each in answers if "error" in each]
        rows = list(client.rows("networks", network_id, "devices"))
    rows.sort(key=lambda row: row["delivery"])
    for row in rows:
        del row["last_seen"], row["shadow"], row["commands"]
    title = f"{len(log.frames):,} uplinks of {len(rows):,} devices, the worst first"
    shown = [{_SHOWN[name]: row[name] for name in _SHOWN} for row in rows[:_SHOWN_DEVICES]]
    report.print_table(title, shown)
    if log.other_events:
        report.console.print(f"{log.other_events:,} events weren't uplinks.")
    if faults := log.faults + refused:
        report.console.print(f"{len(faults):,} were left out. The first: {faults[0]}")
    report.write_csv(out / "lorawan-devices.csv", rows)


def _row(kind: str, policy: str, outcome: Outcome, index: int = 0) -> dict[str, Any]:
    figures = (float(column[index]) for column in outcome)
    names = ("lost", "mJ", "commands", "silenced")
    return {"links": kind, "policy": policy, **dict(zip(names, figures, strict=True))}


def _report_comparisons(compared: dict[str, Comparison], out: Path) -> None:
    rows, sweeps = [], []
    for kind, each in compared.items():
        sweep = [_row(kind, f"ADR, {db} dB", each.adr, n) for n, db in enumerate(MARGINS_DB)]
        ours = _row(kind, "guardband", each.ours)
        tuned = dict.fromkeys(ours) | {"links": kind, "policy": "ADR, same energy"}
        rows += [
            ours,
            tuned | {"lost": each.tuned_adr_losses, "mJ": ours["mJ"]},
            *(sweep[MARGINS_DB.index(db)] for db in _DEFAULT_MARGINS_DB),
            _row(kind, "known links", each.informed),
        ]
        sweeps += sweep
    title = "Lost of 1,000 frames, mJ for each delivery, commands for 100 frames, devices silenced"
    report.print_table(title, rows)
    report.write_csv(out / "lorawan.csv", rows)
    report.write_csv(out / "lorawan-adr.csv", sweeps)

    with report.panels(out / "lorawan.png", len(compared)) as grid:
        for axes, (kind, each) in zip(grid, compared.items(), strict=True):
            axes.plot(each.adr.millijoules, each.adr.lost, ".-", label="ADR, by margin")
            for db in _DEFAULT_MARGINS_DB:
                index = MARGINS_DB.index(db)
                axes.annotate(f" {db} dB", (each.adr.millijoules[index], each.adr.lost[index]))
            axes.plot(each.ours.millijoules, each.ours.lost, "o", label="guardband")
            axes.plot(each.informed.millijoules, each.informed.lost, "s", label="known links")
            axes.set_yscale("symlog", linthresh=1)
            axes.set(title=kind, xlabel="mJ for each delivery", ylabel="lost of 1,000", ylim=0)
