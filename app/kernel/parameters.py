"""The base of every configuration, and of each learner's one declaration of its parameters."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar, get_args

import numba
import numpy as np
from numba.extending import typeof_impl
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationInfo

from app.kernel.jit import Floats


class NeedsReset(Exception):
    """A change of configuration that can't keep what was learned."""


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False, frozen=True)


class Parameters(Strict):
    """This learner takes no parameters."""

    # So a kernel reads them by name, as it does a `Record`: `view(Declaration, stored, start)`.
    dtype: ClassVar[np.dtype[Any]] = np.dtype((np.record, []))

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        cls.dtype = np.dtype((np.record, [(name, np.float64) for name in cls.model_fields]))

    @classmethod
    def choice(cls, name: str, value: str) -> Any:
        """What a kernel reads in a `Literal` field that has this value."""
        return get_args(cls.model_fields[name].annotation).index(value)

    def vector(self) -> Floats:
        """The record's contents. Each field is a float, and None is NaN."""
        numbers = []
        for name in type(self).model_fields:
            value = getattr(self, name)
            if isinstance(value, str):
                value = self.choice(name, value)
            numbers.append(math.nan if value is None else value)
        return np.array(numbers, dtype=np.float64)


@typeof_impl.register(type(Parameters))  # type: ignore[untyped-decorator]
def _typeof(declaration: type[Parameters], context: Any) -> Any:
    return numba.types.DType(numba.from_dtype(declaration.dtype))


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
