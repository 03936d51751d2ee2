"""Named state: fields declared once, and read by name in kernels and in plain Python alike.

>>> class Run(Record):
...     plays: Float32 = 0
...     weights: Annotated[Floats, np.float32, 3]
>>> stored = np.zeros(2 * size(Run), np.uint8)
>>> rows(Run, stored, 0, 2)[1].plays = 7
>>> float(view(Run, stored, size(Run)).plays), table(Run, stored)["plays"].tolist()
(7.0, [0.0, 7.0])
"""

import struct
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import (
    Annotated,
    Any,
    ClassVar,
    Protocol,
    TypeVar,
    cast,
    dataclass_transform,
    get_args,
    get_origin,
    get_type_hints,
)

import numba
import numpy as np
from numba.extending import register_jitable, typeof_impl
from numpy.typing import NDArray

from app.kernel.jit import Floats as Floats
from app.kernel.jit import Function, jitable
from app.kernel.parameters import Parameters

Bytes = NDArray[np.uint8]
Buffer = Bytes | bytes | bytearray

Float32 = Annotated[float, np.float32]
Int32 = Annotated[int, np.int32]
Int16 = Annotated[int, np.int16]

_STRUCT_CODES = {"f8": "d", "f4": "f", "i8": "q", "i4": "i", "i2": "h", "i1": "b", "b1": "?"}


class _RecordType(type):
    """Lets a kernel name a record's class where numpy takes a dtype."""

    dtype: np.dtype[Any]


@typeof_impl.register(_RecordType)  # type: ignore[untyped-decorator]
def _typeof(kind: _RecordType, context: Any) -> Any:
    return numba.types.DType(numba.from_dtype(kind.dtype))


@dataclass_transform(kw_only_default=True)
class Record(metaclass=_RecordType):
    """A subclass's annotations are a C struct's fields.

    A field is a `float`, an `int`, a `bool`, another record, or `Annotated` with a numpy type and,
    for an array, its shape. Defaults serve only `packer`: stored state starts at zero.
    """

    dtype: ClassVar[np.dtype[Any]]

    def __init_subclass__(cls) -> None:
        hints = get_type_hints(cls, include_extras=True)
        fields = [(name, *_field(hint)) for name, hint in hints.items() if name != "dtype"]
        cls.dtype = np.dtype((np.record, np.dtype(fields, align=True)))
        dataclass(kw_only=True, repr=False, eq=False)(cls)


def _field(hint: Any) -> tuple[Any, tuple[int, ...]]:
    kind, *shape = get_args(hint)[1:] if get_origin(hint) is Annotated else [hint]
    if isinstance(kind, _RecordType):  # as an `np.record` it would lose its alignment
        kind = np.dtype(cast(Any, dict(kind.dtype.fields or {})), align=True)
    return kind, tuple(shape)


Kind = TypeVar("Kind", bound=Record | Parameters)
Kind_co = TypeVar("Kind_co", bound=Record | Parameters, covariant=True)
State = TypeVar("State")


class Rows(Protocol[Kind_co]):
    """An array of records. Changing a row's field changes the bytes under it."""

    def __len__(self) -> int: ...
    def __getitem__(self, index: int) -> Kind_co: ...
    def __iter__(self) -> Iterator[Kind_co]: ...


@jitable
def size(kind: type[Record | Parameters]) -> int:
    return int(np.frombuffer(_NO_BYTES, kind).itemsize)


_NO_BYTES = np.zeros(0, np.uint8)


@jitable
def rows(kind: type[Kind], stored: Bytes, start: int, count: int) -> Rows[Kind]:
    """`count` records, from the byte `start` on."""
    return np.frombuffer(stored[start : start + count * size(kind)], kind)  # type: ignore[type-var, arg-type]


@jitable
def view(kind: type[Kind], stored: Bytes, start: int) -> Kind:
    """The record at the byte `start`. In a kernel it doesn't keep `stored` alive."""
    return rows(kind, stored, start, 1)[0]


def inlined(function: Function) -> Function:
    """`jitable`, for one that gives a tuple with a record in it, which numba can't return."""
    register_jitable(inline="always", no_cfunc_wrapper=True)(function)
    return function


def table(kind: type[Record], stored: Buffer | Rows[Record]) -> NDArray[Any]:
    """The same rows for numpy, where `table(...)["plays"]` is a column."""
    return np.frombuffer(cast(bytes, stored), kind.dtype)


def packer(kind: type[Kind]) -> Callable[[Kind], bytes]:
    """Makes a row's bytes several times faster than numpy does. Its fields must be scalars.

    >>> class Call(Record):
    ...     busy: Int16
    ...     cost: float = -1
    >>> table(Call, packer(Call)(Call(busy=3))).tolist()
    [(3, -1.0)]
    """
    names = kind.dtype.names or ()
    codes = "@" + "".join(_STRUCT_CODES[kind.dtype[name].str[1:]] for name in names)
    pack = struct.Struct(f"{codes}{kind.dtype.itemsize - struct.calcsize(codes)}x").pack
    # Written out, as dataclasses does its methods: `attrgetter` would take twice as long.
    source = f"lambda row: pack({', '.join(f'row.{name}' for name in names)})"
    return cast(Callable[[Kind], bytes], eval(source, {"pack": pack}))


def copy_fields(old: Any, new: Any) -> None:
    """Copy the fields that two records, or two arrays of as many, have in common."""
    for name in set(old.dtype.names) & set(new.dtype.names):
        new[name] = old[name]


class LaterVersion(Exception):
    """State that only a later release can read."""


def upgraded(state: State, version: int, upgrades: Sequence[Callable[[State], State]]) -> State:
    """`upgrades[0]` takes version 1 to version 2, and so on.

    >>> upgraded("b", 2, [lambda old: old + "b", lambda old: old + "c"])
    'bc'
    """
    if version > len(upgrades) + 1:
        raise LaterVersion
    for upgrade in upgrades[version - 1 :]:
        state = upgrade(state)
    return state
