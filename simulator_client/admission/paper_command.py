"""`guardband-sim paper`: Figure 4 of El-Alfy, Yao and Heffes, with `fitted` added."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import numpy as np
import typer

from app.admission.exact import Guard
from guardband_client import Json
from simulator_client import report
from simulator_client.admission.cell import GuardedCell, paper_cell
from simulator_client.admission.fixed import play_fixed
from simulator_client.admission.lockstep import Reporting, Trial, play
from simulator_client.admission.outcome import Outcome
from simulator_client.admission.traffic import Traffic
from simulator_client.options import RESULTS, ApiKey, Out, RedisUrl, Runs, Seed, Url
from simulator_client.server import connect

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_HANDOFF_RATES = range(1, 9)
_LEARNERS = ("imaq", "fitted")
_POLICIES = ("complete sharing", "optimal guard", *_LEARNERS)
_MEASURES = {
    "cost": "cost for each call",
    "new_blocking": "new call blocking",
    "handoff_blocking": "handoff blocking",
}
_TIME_POINTS = 40


def paper(
    decisions: Annotated[int, typer.Option(min=10, help="New calls in each run.")] = 10_000,
    runs: Runs = 10,
    seed: Seed = 1,
    out: Out = RESULTS,
    url: Url = None,
    redis_url: RedisUrl = None,
    api_key: ApiKey = None,
) -> None:
    """Reproduce the paper's Figure 4, (a) to (f), as plots and CSV."""
    out.mkdir(parents=True, exist_ok=True)
    cells = [paper_cell(handoff=rate) for rate in _HANDOFF_RATES]
    calls = {
        cell: [Traffic().until_new_calls(cell, decisions, seed, run) for run in range(runs)]
        for cell in cells
    }
    trials = [
        Trial(cell, calls[cell], learner, Reporting.FEEDBACK)
        for cell in cells
        for learner in _LEARNERS
    ]
    with (
        connect(url, redis_url, api_key) as client,
        report.progress("Admitting calls", sum(each.calls for each in trials)) as advance,
    ):
        learned = iter(play(client, trials, seed, advance))

    by_time: list[Json] = []
    by_rate: list[Json] = []
    for cell in cells:
        fixed = [cell.complete_sharing, cell.optimal_thresholds]
        outcomes = [play_fixed(cell, calls[cell], thresholds) for thresholds in fixed]
        outcomes += [next(learned) for _ in _LEARNERS]
        by_rate += _rows({"handoff_rate": cell.classes[1].rate}, cell, outcomes)
        if cell == paper_cell():
            for minutes in np.linspace(0, decisions / cell.classes[0].rate, _TIME_POINTS + 1)[1:]:
                so_far = [each.until(60 * minutes) for each in outcomes]
                by_time += _rows({"minutes": float(minutes)}, cell, so_far)

    costs: dict[float, Json] = {}
    for row in by_rate:
        if row["method"] == "simulated":
            line = costs.setdefault(row["handoff_rate"], {"handoff_rate": row["handoff_rate"]})
            line[row["policy"]] = row["cost"]
    report.print_table("Cost for each call, by handoffs a minute", list(costs.values()))
    report.write_csv(out / "paper_over_time.csv", by_time)
    report.write_csv(out / "paper_by_handoff_rate.csv", by_rate)
    with report.plot(out / "paper.png", 2, 3) as grid:
        for axes, letter, measure in zip(grid, "abcdef", [*_MEASURES] * 2, strict=True):
            axes.set(title=f"({letter})", ylabel=_MEASURES[measure])
            if letter in "abc":
                _draw(axes, by_time, "minutes", measure)
                axes.set_xlabel("minutes since the start")
            else:
                _draw(axes, by_rate, "handoff_rate", measure)
                axes.set_xlabel("handoffs a minute")


def _rows(place: Json, cell: GuardedCell, outcomes: list[Outcome]) -> Iterator[Json]:
    """Each margin is half of a 95% confidence interval."""
    for policy, outcome in zip(_POLICIES, outcomes, strict=True):
        row = place | {"policy": policy, "method": "simulated"}
        for measure, samples in zip(_MEASURES, [outcome.costs, *outcome.blocking.T], strict=True):
            mean, margin = map(float, report.mean_and_margin(samples))
            row |= {measure: mean, f"{measure}_margin": None if np.isnan(margin) else margin}
        yield row
    exact: list[Guard] = [cell.guards[-1], cell.optimal_guard]
    for policy, guard in zip(_POLICIES, exact, strict=False):
        measures = {measure: getattr(guard, measure) for measure in _MEASURES}
        yield place | {"policy": policy, "method": "analytical"} | measures


def _draw(axes: "Axes", rows: list[Json], across: str, measure: str) -> None:
    colours = {}
    for policy, method in dict.fromkeys((row["policy"], row["method"]) for row in rows):
        curve = [row for row in rows if (row["policy"], row["method"]) == (policy, method)]
        x, y, margin = (
            np.array([row.get(name) for row in curve], dtype=float)
            for name in (across, measure, f"{measure}_margin")
        )
        if method == "simulated":
            colours[policy] = axes.plot(x, y, label=policy)[0].get_color()
            axes.fill_between(x, y - margin, y + margin, color=colours[policy], alpha=0.2, lw=0)
        else:
            axes.plot(x, y, ":", color=colours[policy], lw=2.5, label=f"{policy}, analytical")
    axes.set_ylim(bottom=0)
