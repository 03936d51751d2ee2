"""The options of `guardband-sim admission` that are for call records."""

from pathlib import Path
from typing import Annotated, Any

import typer

from simulator_client.admission.records.layouts import Role
from simulator_client.reading.dates import DateOrder


def _option(help: str, *names: str, **settings: Any) -> Any:
    return typer.Option(*names, help=help, rich_help_panel="Call records", **settings)


Files = Annotated[
    list[Path] | None,
    _option(
        "Replay these files or folders, gzipped or not, in place of simulated traffic: records of"
        " Asterisk, FreeSWITCH, Kamailio or Cisco Unified CM, or any other table of calls.",
        exists=True,
    ),
]
# So that the shell may expand `--calls *.csv`.
MoreFiles = Annotated[list[Path] | None, typer.Argument(exists=True, hidden=True, metavar="")]
Columns = Annotated[
    list[str] | None,
    _option(
        "Name a column by heading or position, as in start=Setup or duration=7:ms. The roles are"
        f" {', '.join(Role)}."
    ),
]
Numbers = Annotated[
    list[str] | None, _option("A class by the dialled number, as in 'emergency=112,911,0800*'.")
]
Trunk = Annotated[str | None, _option("Only this trunk's calls. * stands for any text.")]
Refused = Annotated[
    list[str] | None,
    _option("A disposition that means no channel was free. Default: congestion and its like."),
]
TimeZone = Annotated[str | None, _option("Of local times, as in Europe/Berlin.")]
Order = Annotated[DateOrder | None, _option("Of dates such as 03/04/26.")]
LoadFactor = Annotated[
    float, _option("On every class's rate, in the table of capacities.", min=0.001, max=1_000)
]
Teach = Annotated[
    str | None,
    _option(
        "Teach the records to this live cell at --url. Its capacity and classes are used.",
        metavar="CELL",
    ),
]
AsLogged = Annotated[
    bool, _option("Add no calls where occupancy is pinned at a ceiling.", "--as-logged")
]
