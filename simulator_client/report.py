"""A simulation's output: progress, tables, CSV and plots."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from rich import box
from rich.console import Console
from rich.progress import Progress
from rich.table import Table
from rich.text import Text

from app.contract.spreadsheet import to_csv

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Advance = Callable[[float], None]  # moves a progress bar on
Rows = Sequence[Mapping[str, Any]]

console = Console(markup=False, highlight=False)

# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"]
# Student's t at 97.5%, by degrees of freedom; beyond these, a series is within 0.5%.
_STUDENT = {1: 12.706, 2: 4.303, 3: 3.182, 4: 2.776, 5: 2.571}


@contextmanager
def progress(description: str, total: float) -> Iterator[Advance]:
    """A progress bar on standard error."""
    with Progress(console=Console(stderr=True)) as bar:
        task = bar.add_task(description, total=total)
        yield lambda steps: bar.advance(task, steps)


def mean_and_margin(samples: ArrayLike) -> tuple[Any, Any]:
    """Along the first axis, the mean and half of its 95% confidence interval (NaN for one run).

    >>> [round(float(each), 2) for each in mean_and_margin(range(10))]
    [4.5, 2.16]
    """
    values = np.asarray(samples, dtype=float)
    mean, freedom = values.mean(axis=0), len(values) - 1
    if freedom == 0:
        return mean, mean * math.nan
    student = _STUDENT.get(freedom, 1.96 + 2.372 / freedom + 2.823 / freedom**2)
    return mean, student * values.std(axis=0, ddof=1) / math.sqrt(len(values))


def print_table(title: str, rows: Rows) -> None:
    """Keys become headings, and floats get four significant digits."""
    table = Table(title=Text(title), title_justify="left", box=box.SIMPLE_HEAD)
    columns = list(dict.fromkeys(name for row in rows for name in row))
    for name in columns:
        textual = any(isinstance(row.get(name), str) for row in rows)
        heading = Text(name.replace("_", " "))
        table.add_column(heading, justify="left" if textual else "right", overflow="fold")
    for row in rows:
        table.add_row(*(Text(_shown(row.get(name))) for name in columns))
    console.print(table)


def write_csv(path: Path, rows: Rows) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(to_csv(rows), encoding="utf-8", newline="")
    console.print(f"Wrote {path}")


@contextmanager
def plot(path: Path, rows: int = 1, columns: int = 1) -> Iterator[list["Axes"]]:
    """A grid of axes, row by row, saved to `path` with a legend where lines have labels."""
    from matplotlib.figure import Figure  # slow to import, and most commands end without it

    figure = Figure(figsize=(5.5 * columns, 4 * rows), layout="constrained")
    grid = list(figure.subplots(rows, columns, squeeze=False).flat)
    for axes in grid:
        axes.set_prop_cycle(color=_COLOURS * 2, linestyle=["-"] * 7 + ["--"] * 7)
        axes.grid(alpha=0.3)
    yield grid
    for axes in grid:
        if axes.get_legend_handles_labels()[0]:
            for label in axes.legend(fontsize="small").get_texts():
                label.set_parse_math(False)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=120)
    console.print(f"Wrote {path}")


@contextmanager
def panels(path: Path, count: int) -> Iterator[list["Axes"]]:
    """A plot of so many axes, three to a row."""
    columns = min(count, 3)
    with plot(path, -(-count // columns), columns) as grid:
        for axes in grid[count:]:
            axes.set_visible(False)
        yield grid[:count]


def _shown(value: Any) -> str:
    if value is None or value != value:
        return "-"
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1_000 else f"{value:.4g}"
    return str(value)
