"""Vectors of sixteen float32 lanes, for kernels only.

`load(array, index)`, `broadcast(array, index)` and `store(array, index, vector)` count floats from
the array's start, whatever its shape. In `splat`, `add`, `sub`, `mul`, `div`, `fma`, `maximum`,
`minimum`, `total`, `exp2` and `log2`, a number stands for sixteen of itself. LLVM maps them to
the widest registers that the processor has. `run(closure)` calls a bound kernel.
"""

from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

WIDTH = 16


def empty(*shape: int) -> NDArray[np.float32]:
    """An array that starts on a cache line, so that no vector in it straddles two."""
    size = prod(shape)
    memory = np.empty(size + WIDTH, np.float32)
    skip = -memory.ctypes.data // 4 % WIDTH
    return memory[skip : skip + size].reshape(shape)


def __getattr__(name: str) -> Any:
    # Looked up by numba while it compiles, and so never on a run that finds its kernels cached.
    if name.startswith("_"):
        raise AttributeError(name)
    from wfst_asr.jit import intrinsics

    return getattr(intrinsics, name)
