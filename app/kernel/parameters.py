"""The base of every configuration, and of each learner's one declaration of its parameters."""

import math
from collections.abc import Mapping
from typing import Any, get_args

import numpy as np
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationInfo

from app.kernel.jit import Floats


class NeedsReset(Exception):
    """A change of configuration that can't keep what was learned."""


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False, frozen=True)


class Parameters(Strict):
    """This learner takes no parameters."""

    def vector(self) -> Floats:
        """The fields in order, for kernels: a `Literal` as its position, and None as NaN."""
        numbers = []
        for name, field in type(self).model_fields.items():
            value = getattr(self, name)
            if isinstance(value, str):
                value = get_args(field.annotation).index(value)
            numbers.append(math.nan if value is None else value)
        return np.array(numbers, dtype=np.float64)


def params_check(declarations: Mapping[str, type[Parameters]]) -> AfterValidator:
    """For a `params` field that follows `algorithm`. It fills in the defaults."""

    def check(given: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
        if "algorithm" not in info.data:
            return given
        return declarations[info.data["algorithm"]].model_validate(given).model_dump()

    return AfterValidator(check)


def params_field(declarations: Mapping[str, type[Parameters]]) -> Any:
    schemas: list[Any] = [
        each.model_json_schema() | {"title": name} for name, each in declarations.items()
    ]
    return Field(
        default={},
        validate_default=True,
        description="The algorithm's parameters.",
        json_schema_extra={"anyOf": schemas},
    )
