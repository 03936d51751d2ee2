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


class CellConfig(Strict):
    capacity: int = Field(ge=1, le=limits.CAPACITY, description="Channels, or other units.")
    algorithm: Algorithm = DEFAULT
    params: Annotated[dict[str, Any], params_check(_DECLARATIONS)] = params_field(_DECLARATIONS)
    classes: dict[limits.Name, CallClass] = Field(
        default={"new": CallClass(weight=1), "handoff": CallClass(weight=10)},
        min_length=1,
        max_length=limits.CLASSES,
    )
    seed: limits.Seed | None = None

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
        for name, each in self.classes.items():
            if each.units > self.capacity:
                raise ValueError(f"classes.{name}.units: more than the capacity, {self.capacity}")
            if each.max_blocking is not None and not learner.meets_caps:
                raise ValueError(
                    f"classes.{name}.max_blocking: {self.algorithm} can't aim at a cap; use fitted"
                )
        return self
