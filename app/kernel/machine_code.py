"""Compiled kernels on disk, each in a file that is named for all that went into it.

numba's own cache sees a change only in the entry point's file, depends on where that file lies,
and won't load from a read-only folder.
"""

import hashlib
import os
import pickle
import platform
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps
from platformdirs import user_cache_path


def cache_root() -> Path:
    return Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("guardband"))


class MachineCode(NullCache):  # type: ignore[misc]
    """Stands in for a numba dispatcher's cache."""

    def __init__(self, function: Callable[..., Any], signature: Any) -> None:
        target = (
            platform.machine(),
            sys.platform,
            numba.config.CPU_NAME,
            numba.config.CPU_FEATURES,
        )
        compiler = (
            sys.version_info[:2],
            numba.__version__,
            np.__version__,
            numba.config.BOUNDSCHECK,
        )
        content = "\n".join(_content((function, signature, target, compiler), (), set()))
        self.digest = hashlib.sha256(content.encode()).hexdigest()[:24]

    @property
    def path(self) -> Path:
        return cache_root() / f"{self.digest}.kernel"

    def read(self) -> bytes | None:
        """None if the file is absent or damaged: such code could crash, or decide wrongly."""
        try:
            content = self.path.read_bytes()
        except OSError:
            return None
        code = content[: -hashlib.sha256().digest_size]
        return code if _sealed(code) == content else None

    def load_overload(self, signature: Any, context: Any) -> Any:
        if (code := self.read()) is None:
            return None
        context.refresh()
        return CompileResult._rebuild(context, *pickle.loads(code))

    def save_overload(self, signature: Any, result: Any) -> None:
        cache_root().mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache_root()) as folder:  # it appears only when whole
            partial = Path(folder, self.path.name)
            partial.write_bytes(_sealed(dumps(result._reduce())))
            partial.replace(self.path)


def _sealed(code: bytes) -> bytes:
    return code + hashlib.sha256(code).digest()


def _content(value: Any, names: tuple[str, ...], seen: set[Any]) -> Iterator[str]:
    """The code and constants that a value leads to, as this process has them loaded.

    `names` are the globals and attributes that the function in hand uses.
    """
    parts: list[Any] = []
    if isinstance(value, FunctionType):
        yield f"{value.__module__}.{value.__qualname__}"
        if value not in seen and not value.__module__.startswith(("numpy", "numba")):
            seen.add(value)
            names, scope = _names(value.__code__), value.__globals__
            parts = [value.__code__, value.__defaults__]
            parts += [cell.cell_contents for cell in value.__closure__ or ()]
            parts += [scope[name] for name in names if name in scope]
    elif isinstance(value, CodeType):
        yield repr((value.co_code, value.co_names))
        parts = list(value.co_consts)
    elif isinstance(value, ModuleType):
        yield value.__name__
        if value.__name__.startswith("app."):
            parts = [vars(value)[name] for name in names if name in vars(value)]
    elif isinstance(value, type):  # a record, a named tuple or an enumeration
        layout = ("dtype", "_fields", "_field_defaults", "__members__")
        yield repr((value.__module__, value, [getattr(value, each, None) for each in layout]))
    elif isinstance(value, tuple):
        yield f"{type(value).__name__} of {len(value)}"
        parts = list(value)
    elif isinstance(value, np.ndarray):
        yield repr((value.dtype, value.shape, value.tobytes()))
    else:
        yield repr(value)
    for part in parts:
        yield from _content(part, names, seen)


def _names(code: CodeType) -> tuple[str, ...]:
    inner = (each for each in code.co_consts if isinstance(each, CodeType))
    return sum(map(_names, inner), code.co_names)
