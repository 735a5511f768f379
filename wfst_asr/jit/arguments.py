"""Arguments laid out as 64-bit words: a number as itself, an array as the address of its fields."""

import os
import struct
from collections.abc import Callable, Hashable
from functools import cache
from typing import Any, Generic, TypeVar
from weakref import WeakValueDictionary

import numpy as np

Value = TypeVar("Value")

# A kernel finds an array's data and shape as C extensions do, in the fields after the object's
# header, whose order numpy's binary interface fixes. Asking numpy costs ten times as much.
_HEADER_SIZE = object.__basicsize__
DATA_FIELD, SHAPE_FIELD = 0, 2
_CONTIGUOUS_AND_ALIGNED = 0x101

# A kernel's answer is a word too. As a float, this one is a NaN that arithmetic never makes.
FAILED = 0x7FF0_DEAD_DEAD_DEAD
FLOAT, WORD = struct.Struct("d"), struct.Struct("q")

# Numba's two debugging switches, read here because most runs never import it.
CHECKS_BOUNDS, INTERPRETS = (
    os.environ.get(name, "0") not in ("", "0")
    for name in ("NUMBA_BOUNDSCHECK", "NUMBA_DISABLE_JIT")
)
# Where kernels are interpreted, a closure's second word is its key here.
interpreted_closures: WeakValueDictionary[int, Callable[[], Any]] = WeakValueDictionary()


class Packed(Generic[Value]):
    """A value laid out once. Pass it in the value's place to spare that work on each call."""

    __slots__ = ("layout", "value", "words")

    def __init__(self, value: Value) -> None:
        self.value = value
        self.words: list[int] = []
        self.layout = _share(lay_out((value,), self.words)[1])

    def __reduce__(self) -> tuple[Any, ...]:
        return Packed, (self.value,)  # Addresses mean nothing in a copy.


class _Shared:
    """The one stand-in for a layout, which is hashed at once however deep the layout is."""

    def __init__(self, layout: Hashable) -> None:
        self.layout = layout


_share = cache(_Shared)


def lay_out(values: tuple[Any, ...], words: list[int]) -> tuple[Hashable, ...]:
    """Append the values' words, and return the description from which a kernel is typed."""
    layout: list[Hashable] = [type(values)]
    for value in values:
        if type(value) is int:
            words.append(value)
            layout.append(int)
        elif isinstance(value, Packed):
            words += value.words
            layout.append(value.layout)
        elif isinstance(value, np.ndarray):
            if ~value.flags.num & _CONTIGUOUS_AND_ALIGNED:
                raise TypeError("a kernel takes only aligned, C-contiguous arrays")
            words.append(id(value) + _HEADER_SIZE)
            layout.append((np.ndarray, value.dtype, value.ndim))
        elif isinstance(value, (float, np.floating)):
            words += WORD.unpack(FLOAT.pack(value))
            layout.append(float)
        elif isinstance(value, tuple):
            layout.append(lay_out(value, words))
        elif isinstance(value, (int, np.integer, np.bool_)):
            words.append(int(value))
            layout.append(int)
        else:
            raise TypeError(f"a kernel cannot take a {type(value).__name__}")
    return tuple(layout)


def as_interpreted(value: Any) -> Any:
    """The value as machine code sees it: numbers of 64 bits, and fields as attributes."""
    if isinstance(value, Packed):
        return as_interpreted(value.value)
    if isinstance(value, np.ndarray):
        return value.view((np.record, value.dtype)) if value.dtype.names else value
    if isinstance(value, tuple):
        return tuple.__new__(type(value), map(as_interpreted, value))
    return np.float64(value) if isinstance(value, (float, np.floating)) else np.int64(value)


def spell_out(layout: Any) -> Any:
    """The layout that the same values would have if none were packed."""
    if isinstance(layout, _Shared):
        return spell_out(layout.layout)
    return tuple(map(spell_out, layout)) if isinstance(layout, tuple) else layout
