"""How kernels are compiled: once, without the interpreter lock, and cached on disk."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """A function that Python or another kernel calls."""
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def inline(function: Function) -> Function:
    """A helper that only kernels call."""
    return cast(Function, numba.njit(error_model="numpy", forceinline=True)(function))


callback = None
