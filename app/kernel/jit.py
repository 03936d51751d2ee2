"""Learner loops, written in Python and compiled by numba."""

import os
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from types import FunctionType
from typing import Any, ClassVar, TypeVar

import numba
import numpy as np
from numba.core.sigutils import normalize_signature
from numba.extending import register_jitable
from numpy.typing import NDArray

from app.kernel.machine_code import MachineCode

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]

Function = TypeVar("Function", bound=Callable[..., Any])

# Code for any processor of this family: an image built on one runs on another as it is.
os.environ.setdefault("NUMBA_CPU_NAME", "generic")
numba.config.reload_config()


def jitable(function: Function) -> Function:
    """Let kernels call this function. It stays plain Python for every other caller."""
    register_jitable(error_model="numpy")(function)
    return function


class Kernel:
    """A compiled entry point. Its first call loads it, and compiles it first if need be."""

    every: ClassVar[list["Kernel"]] = []

    def __init__(
        self, function: Callable[..., Any], *arguments: Any, threaded: bool = False
    ) -> None:
        """Each argument's type is numba's text for it, or a `Record` for an array of those.

        A `threaded` kernel lets other threads run meanwhile, and may then wait for its own turn.
        """
        self._function, self._arguments = function, arguments
        self._threaded = threaded
        self._run: Callable[..., Any] | None = None
        Kernel.every.append(self)

    def __call__(self, *arguments: Any) -> Any:
        return (self._run or self.load())(*arguments)

    def load(self) -> Callable[..., Any]:
        source: Any = self._function
        function = FunctionType(source.__code__, source.__globals__, closure=source.__closure__)
        # The linker goes by name, and many kernels are closures of one function.
        function.__qualname__ = f"{source.__name__}_{self._machine_code.digest}"
        compiled = numba.njit(error_model="numpy", nogil=self._threaded)(function)
        compiled._cache = self._machine_code
        compiled.compile(self._signature)
        compiled.disable_compile()
        self._run = compiled
        return self._run

    @property
    def compiled(self) -> bool:
        """Whether loading it is quick."""
        return self._machine_code.read() is not None

    @property
    def path(self) -> Path:
        return self._machine_code.path

    @cached_property
    def _signature(self) -> tuple[Any, ...]:
        return tuple(
            normalize_signature(f"({each},)")[0][0]
            if isinstance(each, str)
            else numba.from_dtype(each.dtype)[::1]
            for each in self._arguments
        )

    @cached_property
    def _machine_code(self) -> MachineCode:
        return MachineCode(self._function, self._arguments + ("nogil",) * self._threaded)
