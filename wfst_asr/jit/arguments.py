"""Arguments laid out as 64-bit words: a number as itself, an array as its address and shape."""

import struct
from collections.abc import Hashable
from typing import Any, Generic, TypeVar

import numpy as np

Value = TypeVar("Value")

_FLOAT, _WORD = struct.Struct("d"), struct.Struct("q")


class Packed(Generic[Value]):
    """A value laid out once. Pass it in the value's place to spare that work on each call."""

    __slots__ = ("layout", "value", "words")

    def __init__(self, value: Value) -> None:
        self.value = value
        self.words: list[int] = []
        self.layout = lay_out(value, self.words)

    def __reduce__(self) -> tuple[Any, ...]:
        return Packed, (self.value,)  # Addresses mean nothing in a copy.


def lay_out(value: Any, words: list[int]) -> Hashable:
    """Append the value's words, and return the description from which a kernel is typed."""
    if isinstance(value, np.ndarray):
        flags = value.flags
        if not (flags.c_contiguous and flags.aligned):
            raise TypeError("a kernel takes only aligned, C-contiguous arrays")
        words.append(value.ctypes.data)
        words += value.shape
        return np.ndarray, value.dtype, value.ndim
    if isinstance(value, Packed):
        words += value.words
        return value.layout
    if isinstance(value, tuple):
        return type(value), *[lay_out(item, words) for item in value]
    if isinstance(value, (int, np.integer, np.bool_)):
        words.append(int(value))
        return int
    if isinstance(value, (float, np.floating)):
        words += _WORD.unpack(_FLOAT.pack(value))
        return float
    raise TypeError(f"a kernel cannot take a {type(value).__name__}")
