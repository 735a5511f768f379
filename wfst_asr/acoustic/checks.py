"""What every part of a model asks of its arrays."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from wfst_asr.errors import ModelError


def require(holds: Any, rule: str) -> None:
    if not holds:
        raise ModelError(f"the acoustic model breaks this rule: {rule}")


def require_array(name: str, array: NDArray[Any], dtype: DTypeLike, ndim: int) -> None:
    require(
        array.dtype == dtype and array.ndim == ndim and array.size and array.flags.c_contiguous,
        f"{name} is a filled, contiguous {np.dtype(dtype)} array with {ndim} axes",
    )


def within(array: NDArray[Any], low: float, high: float) -> bool:
    """Whether low <= x < high throughout. NaN is in no range."""
    return bool(low <= array.min() and array.max() < high)
