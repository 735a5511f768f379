"""Users' numbers, checked and copied."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from wfst_asr.errors import UsageError

Doubles = NDArray[np.float64]

_SLACK = 1e-5


def numbers(name: str, values: ArrayLike) -> Doubles:
    """A finite copy that cannot change."""
    try:
        array = np.array(values, np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise UsageError(f"{name} must be a regular array of numbers") from error
    if not np.isfinite(array).all():
        raise UsageError(f"{name} must not include NaN or infinity")
    array.flags.writeable = False
    return array


def probabilities(name: str, values: ArrayLike) -> Doubles:
    array = numbers(name, values)
    if array.min(initial=0) < 0:
        raise UsageError(f"{name} must not be negative")
    return array


def require_ones(totals: NDArray[Any], describe: Callable[[int], str]) -> None:
    for i in np.flatnonzero(abs(totals - 1) > _SLACK)[:1].tolist():
        raise UsageError(f"{describe(i)} sum to {totals[i]:.6g}, not 1")


def distributions(name: str, values: ArrayLike) -> Doubles:
    """A matrix whose rows sum to one."""
    array = probabilities(name, values)
    if array.ndim != 2 or not array.size:
        raise UsageError(f"{name} need a row for each emitting state, not shape {array.shape}")
    require_ones(array.sum(axis=1), lambda row: f"the {name} in row {row}")
    return array


def whole(name: str, value: Any, least: int) -> int:
    if not isinstance(value, int | np.integer) or value < least:
        raise UsageError(f"{name} must be a whole number from {least}, not {value!r}")
    return int(value)
