"""A cell's configuration, as `PUT /cells/{id}` takes it."""

from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from app.admission.registry import DEFAULT, LEARNERS
from app.contract import limits
from app.kernel.parameters import Strict, params_check, params_field

if TYPE_CHECKING:
    Algorithm = str
else:
    Algorithm = Literal[tuple(LEARNERS)]

_DECLARATIONS = {name: each.parameters for name, each in LEARNERS.items()}


class CallClass(Strict):
    weight: float = Field(default=1, ge=0, le=1e9, description="The cost of refusing one call.")
    units: int = Field(default=1, ge=1, le=limits.CAPACITY, description="What one call occupies.")
    max_blocking: float | None = Field(
        default=None, gt=0, le=1, description="The largest share of its calls to refuse."
    )
    reserved_units: int = Field(
        default=0,
        ge=0,
        le=limits.CAPACITY,
        description="Other classes leave the cell's last so many units, less what this one holds.",
    )
    max_units: int | None = Field(
        default=None,
        ge=0,
        le=limits.CAPACITY,
        description="It never holds more. Needs counted calls or `busy_by_class`.",
    )
    always_admit: bool = Field(default=False, description="Admit it whenever it fits.")


class CellConfig(Strict):
    capacity: int = Field(ge=1, le=limits.CAPACITY, description="Channels, or other units.")
    algorithm: Algorithm = DEFAULT
    params: Annotated[dict[str, Any], params_check(_DECLARATIONS)] = params_field(_DECLARATIONS)
    classes: dict[limits.Name, CallClass] = Field(
        default={"new": CallClass(weight=1), "handoff": CallClass(weight=10)},
        min_length=1,
        max_length=limits.CLASSES,
    )
    lease_seconds: float = Field(
        default=14_400.0, gt=0, le=1e9, description="A counted call lapses after so long."
    )
    seed: limits.Seed | None = None

    @property
    def protected_class(self) -> int:
        """The class that plays the paper's handoffs, or -1 in a cell of one class."""
        names = list(self.classes)
        if len(names) == 1:
            return -1
        if len(names) == 2 and "new" in names:
            return 1 - names.index("new")
        if len(names) == 2 and "handoff" in names:
            return names.index("handoff")
        worth = [(each.weight / each.units, name) for name, each in self.classes.items()]
        return worth.index(max(worth))

    @model_validator(mode="after")
    def _fits(self) -> Self:
        learner = LEARNERS[self.algorithm]
        if learner.max_capacity and self.capacity > (
            most := learner.max_capacity(len(self.classes))
        ):
            raise ValueError(
                f"capacity: {self.algorithm} takes at most {most} units with"
                f" {len(self.classes)} classes; use fitted"
            )
        if self.params.get("threshold", 0) > self.capacity:
            raise ValueError(f"params.threshold: more than the capacity, {self.capacity}")
        if (reserved := sum(each.reserved_units for each in self.classes.values())) > self.capacity:
            raise ValueError(
                f"classes: reserved_units add up to {reserved}, more than the capacity,"
                f" {self.capacity}"
            )
        for name, each in self.classes.items():
            if each.max_units is not None and each.reserved_units > each.max_units:
                raise ValueError(f"classes.{name}.reserved_units: more than its max_units")
            if each.units > self.capacity:
                raise ValueError(f"classes.{name}.units: more than the capacity, {self.capacity}")
            if each.max_blocking is not None and not learner.lowest_blocking:
                raise ValueError(
                    f"classes.{name}.max_blocking: {self.algorithm} can't aim at a cap; use fitted"
                )
        return self
