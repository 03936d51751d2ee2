"""`guardband-sim admission`: what each policy costs on any cell, or on a log of real calls."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from pydantic import Field, TypeAdapter, ValidationError

from guardband_client import GuardbandError
from simulator_client import report
from simulator_client.admission.cell import CallClass, Cell, paper_cell
from simulator_client.admission.fixed import best_in_hindsight, play_fixed
from simulator_client.admission.lockstep import Reporting, Trial, play
from simulator_client.admission.outcome import Outcome
from simulator_client.admission.records import options, teaching
from simulator_client.admission.records.call_log import files_in, read_log
from simulator_client.admission.records.demand import demand
from simulator_client.admission.records.planning import plans, print_plans
from simulator_client.admission.records.selection import Selection
from simulator_client.admission.records.summary import print_summary, when
from simulator_client.admission.replay import checked_config, replay
from simulator_client.admission.traffic import Arrivals, Calls, Holding, Load, Traffic
from simulator_client.options import RESULTS, ApiKey, Out, RedisUrl, Runs, Seed, Url
from simulator_client.reading.table import masked
from simulator_client.server import connect

_DIALLED_WEIGHT = 10
_MOST_CALLS = 50_000_000
_CLASS_FIELDS: dict[str, TypeAdapter[float]] = {
    "rate": TypeAdapter(Annotated[float, Field(ge=0, le=1e9)]),
    "weight": TypeAdapter(Annotated[float, Field(ge=0, le=1e9)]),
    "holding": TypeAdapter(Annotated[float, Field(gt=0, le=1e9)]),
    "units": TypeAdapter(Annotated[int, Field(ge=1)]),
    "max_blocking": TypeAdapter(Annotated[float, Field(gt=0, le=1)]),
}


def parse_class(text: str) -> CallClass:
    """Fields that are left out are those of the paper's class of that name, if there is one.

    >>> parse_class("handoff,rate=6")[:3]
    ('handoff', 6.0, 10)
    """
    name, *settings = (part.strip() for part in text.split(","))
    if not name or "=" in name:
        raise GuardbandError(f"--class {text}: start with its name, as in video,rate=1,units=4")
    fields = {}
    for setting in settings:
        field, _, value = (part.strip() for part in setting.partition("="))
        if field not in _CLASS_FIELDS:
            raise GuardbandError(f"--class {text}: {field!r} is none of {', '.join(_CLASS_FIELDS)}")
        try:
            fields[field] = _CLASS_FIELDS[field].validate_python(value)
        except ValidationError as error:
            raise GuardbandError(f"--class {text}: {field}: {error.errors()[0]['msg']}") from None
    usual = {each.name: each for each in paper_cell().classes}
    return usual.get(name, CallClass(name))._replace(**fields)  # type: ignore[arg-type]


def admission(
    capacity: Annotated[
        int | None, typer.Option(min=1, help="Channels, or other units. Default: 20.")
    ] = None,
    classes: Annotated[
        list[str] | None,
        typer.Option(
            "--class",
            help="One for each class, as in video,rate=1,holding=5,weight=6,units=4 with times in"
            " minutes. It may have max_blocking too. Default: the paper's new and handoff.",
        ),
    ] = None,
    load: Annotated[Load, typer.Option(help="How the rates change.")] = Load.STEADY,
    arrivals: Annotated[Arrivals, typer.Option(help="How calls bunch.")] = Arrivals.POISSON,
    holding: Annotated[Holding, typer.Option(help="How their lengths vary.")] = Holding.EXPONENTIAL,
    hours: Annotated[float, typer.Option(min=0.001, max=10_000, help="In each run.")] = 24,
    runs: Runs = 5,
    algorithm: Annotated[
        list[str] | None,
        typer.Option(
            help="May be repeated. Default: fitted, and imaq if the cell isn't too large."
        ),
    ] = None,
    reporting: Annotated[
        Reporting, typer.Option(help="What the controller tells the service.")
    ] = Reporting.EVERY_CALL,
    seed: Seed = 1,
    out: Out = RESULTS,
    url: Url = None,
    redis_url: RedisUrl = None,
    api_key: ApiKey = None,
    calls: options.Files = None,
    more_calls: options.MoreFiles = None,
    column: options.Columns = None,
    number: options.Numbers = None,
    trunk: options.Trunk = None,
    refused: options.Refused = None,
    time_zone: options.TimeZone = None,
    date_order: options.Order = None,
    as_logged: options.AsLogged = False,
    load_factor: options.LoadFactor = 1,
    teach: options.Teach = None,
) -> None:
    """Compare admission policies on the same calls: simulated ones, or your own call records."""
    selection = Selection.from_options(
        column or (), number or (), trunk, refused or (), time_zone, date_order
    )
    if not calls and (
        more_calls or as_logged or teach or load_factor != 1 or selection != Selection()
    ):
        raise GuardbandError("files, and the options for call records, go with --calls")
    if teach is None:
        cell = Cell(capacity or 20, _classes(classes, selection))
    elif url is None or capacity or classes:
        raise GuardbandError("--teach: give the cell's --url, and leave out --capacity and --class")
    else:
        with connect(url, redis_url, api_key) as client:
            cell = teaching.simulated_cell(teaching.live_config(client, teach))
    _check_names(cell, selection)
    traffic = Traffic(load, arrivals, holding)
    learners = algorithm or _usual_learners(cell)
    for each in learners:
        checked_config(cell, each)
    if calls:
        if traffic != Traffic():
            raise GuardbandError("--calls: a log has its own load, arrivals and holding times")
        files = files_in([*calls, *(more_calls or ())])
        size = sum(each.stat().st_size for each in files)
        with report.progress("Reading call records", size) as advance:
            log = read_log(files, [each.name for each in cell.classes], selection, advance)
        found = demand(log, cell, seed, as_logged)
        print_summary(log, found, cell, selection.calendar.zone)
        offered = [found.calls]
    elif not runs * hours * 60 * sum(each.rate for each in cell.classes) <= _MOST_CALLS:
        raise GuardbandError(f"that is over {_MOST_CALLS:,} calls: lower --hours or --runs")
    else:
        offered = [traffic.calls(cell, hours, seed, run) for run in range(runs)]
    out.mkdir(parents=True, exist_ok=True)

    trials = [Trial(cell, offered, each, reporting) for each in learners]
    with report.progress("Admitting calls", sum(each.calls for each in trials)) as advance:
        if calls:
            learned = [replay(each, seed, advance) for each in trials]
        else:
            with connect(url, redis_url, api_key) as client:
                learned = play(client, trials, seed, advance)
    _compare(cell, offered, dict(zip(learners, learned, strict=True)), out)
    if calls:
        moment = partial(when, log, zone=selection.calendar.zone)
        print_plans(plans(cell, found.calls, load_factor), moment, out)
    if teach:
        with connect(url, redis_url, api_key) as client:
            taught = teaching.teach(client, teach, found.calls, seed)
        report.console.print(f"Taught {teach} the last {taught:,} calls.")


def _classes(given: list[str] | None, selection: Selection) -> tuple[CallClass, ...]:
    if given or not selection.numbers:
        return tuple(map(parse_class, given or ["new", "handoff"]))
    dialled = (CallClass(name, weight=_DIALLED_WEIGHT) for name in selection.numbers)
    return CallClass("new"), *(each for each in dialled if each.name != "new")


def _check_names(cell: Cell, selection: Selection) -> None:
    names = {each.name.casefold() for each in cell.classes}
    if len(names) < len(cell.classes):
        raise GuardbandError("--class: two classes have the same name")
    for name in selection.numbers:
        if name.casefold() not in names:
            listed = ", ".join(each.name for each in cell.classes)
            raise GuardbandError(f"--number: class {masked(name)} is none of {listed}")


def _usual_learners(cell: Cell) -> list[str]:
    try:
        checked_config(cell, "imaq")
    except GuardbandError:
        return ["fitted"]
    return ["fitted", "imaq"]


def _compare(cell: Cell, offered: list[Calls], learned: Mapping[str, Outcome], out: Path) -> None:
    with report.console.status("Finding the best fixed thresholds"):
        best = best_in_hindsight(cell, offered)
    outcomes = {
        "complete sharing": play_fixed(cell, offered, cell.complete_sharing),
        "best fixed": best,
        **learned,
    }
    rows = [outcome.row(policy, best) for policy, outcome in outcomes.items()]
    report.print_table("Cost for each call, and over the best fixed thresholds in hindsight", rows)
    report.write_csv(out / "admission.csv", rows)
    _plot(out / "admission.png", outcomes)


def _plot(path: Path, outcomes: Mapping[str, Outcome]) -> None:
    with report.plot(path) as [axes]:
        for policy, outcome in outcomes.items():
            weights = np.array([each.weight for each in outcome.cell.classes])
            starts = np.concatenate([each.starts for each in outcome.runs])
            costs = weights[np.concatenate([each.classes for each in outcome.runs])]
            costs = costs * np.concatenate(outcome.refused) / len(outcome.runs)
            sums, edges = np.histogram(starts / 3_600, bins=200, weights=costs)
            axes.plot(edges[1:], sums.cumsum(), label=policy)
        axes.set(xlabel="hours", ylabel="cost of the calls refused so far")
