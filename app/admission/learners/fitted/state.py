"""What `fitted` keeps, beside the traffic that every cell estimates."""

from app.admission.state import CellState
from app.kernel.jit import jitable
from app.kernel.state import Float32, Record, Rows, copy_fields, rows, size, table, view


class Schedule(Record):
    calls_to_plan: Float32
    planned_load: Float32  # in units, at the last plan
    calls_to_trust: Float32  # after shadow mode: until refusals are taken for its own doing
    gaps: Float32  # between calls, that the next two rest on
    mean_gap: Float32
    excess_variance: Float32  # over that of Poisson arrivals


class ClassPlan(Record):
    blocking: Float32  # by the model
    refusals: Float32  # lately
    predicted: Float32  # and how many the model expected
    lowest_blocking: Float32  # if it has a cap
    boost: Float32  # the logarithm of the factor on its weight that meets its cap
    debt: Float32  # refusals beyond its cap


def layout(capacity: int, classes: int) -> list[tuple[type[Record], int]]:
    return [(Schedule, 1), (ClassPlan, classes)]


@jitable
def schedule_of(cell: CellState) -> Schedule:
    return view(Schedule, cell.learner, 0)


@jitable
def plans_of(cell: CellState) -> Rows[ClassPlan]:
    return rows(ClassPlan, cell.learner, size(Schedule), len(cell.classes))


def carry(old: CellState, new: CellState, origins: list[int]) -> None:
    """A cap's boost and debt start again, since the cap may be another."""
    copy_fields(schedule_of(old), schedule_of(new))
    schedule_of(new).calls_to_plan = 0
    before, after = (
        table(ClassPlan, plans_of(each))[["refusals", "predicted"]] for each in (old, new)
    )
    for index, origin in enumerate(origins):
        if origin >= 0:
            after[index] = before[origin]
