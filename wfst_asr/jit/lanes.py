"""Vectors of sixteen float32 lanes, for kernels.

Indices count elements from the array's start, whatever its shape, and a number stands for sixteen
of itself. These definitions run under `NUMBA_DISABLE_JIT=1`. In machine code, `intrinsics.py`
replaces each by instructions for the widest registers that the processor has.
"""

from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wfst_asr.jit.arguments import interpreted_closures

WIDTH = 16

Vector = Any
Sums = Any  # Sixteen 32-bit integers.


def empty(*shape: int) -> NDArray[np.float32]:
    """An array that starts on a cache line, so that no vector in it straddles two."""
    size = prod(shape)
    memory = np.empty(size + WIDTH, np.float32)
    skip = -memory.ctypes.data // 4 % WIDTH
    return memory[skip : skip + size].reshape(shape)


def run(closure: Any) -> None:
    """Call a bound kernel. If it fails, so does the caller."""
    interpreted_closures[closure[1]]()


def load(array: NDArray[np.float32], index: Any) -> Vector:
    return _elements(array, index, WIDTH).copy()


def broadcast(array: NDArray[np.float32], index: Any) -> Vector:
    return splat(_elements(array, index, 1))


def store(array: NDArray[np.float32] | NDArray[np.int16], index: Any, vector: Vector) -> None:
    """Into integers, which must hold them, the lanes are rounded to the nearest."""
    _elements(array, index, WIDTH)[:] = np.rint(vector) if array.dtype == np.int16 else vector


def no_sums() -> Sums:
    return np.zeros(WIDTH, np.int32)


def add_pairs(sums: Sums, weights: NDArray[np.int8], i: Any, x: NDArray[np.int16], j: Any) -> Sums:
    """Add to each lane a pair of `weights`, from i on, times the one pair of `x` at j."""
    pairs = _elements(weights, i, 2 * WIDTH).reshape(WIDTH, 2)
    return sums + pairs @ _elements(x, j, 2).astype(np.int32)


def floats(sums: Sums) -> Vector:
    return sums.astype(np.float32)


def _elements(array: NDArray[Any], index: Any, count: int) -> NDArray[Any]:
    if not 0 <= index <= array.size - count:
        raise IndexError(f"{count} elements from {index} are outside an array of {array.size}")
    return array.reshape(-1)[index : index + count]


def splat(x: Vector) -> Vector:
    return np.full(WIDTH, x, np.float32)


def add(a: Vector, b: Vector) -> Vector:
    return splat(a) + splat(b)


def sub(a: Vector, b: Vector) -> Vector:
    return splat(a) - splat(b)


def mul(a: Vector, b: Vector) -> Vector:
    return splat(a) * splat(b)


def div(a: Vector, b: Vector) -> Vector:
    return splat(a) / splat(b)


def fma(a: Vector, b: Vector, c: Vector) -> Vector:
    """a * b + c."""
    return add(mul(a, b), c)


def maximum(a: Vector, b: Vector) -> Vector:
    """`b` where either is NaN, as in `minimum`."""
    return np.where(splat(a) > splat(b), splat(a), splat(b))


def minimum(a: Vector, b: Vector) -> Vector:
    return np.where(splat(a) < splat(b), splat(a), splat(b))


def total(x: Vector) -> float:
    return splat(x).sum()


def largest(x: Vector) -> float:
    return splat(x).max()


def exp2(x: Vector) -> Vector:
    """Good to a few parts in a million for x from -125 to 125, and meaningless outside."""
    return np.exp2(splat(x))


def log2(x: Vector) -> Vector:
    """Good to a few millionths for positive, normal x."""
    return np.log2(splat(x))
