"""Computed values. A converter sees the slots filled beneath its tag, never the words.

It returns its value and any further slots that qualify the value. Converters' names and the
slots that they read are part of the saved format.
"""

from collections.abc import Callable
from typing import Any

Parts = list[tuple[str, Any]]
Converter = Callable[[Parts], tuple[Any, dict[str, Any]]]

_MINUTES_A_DAY = 24 * 60


def _digits(parts: Parts) -> tuple[str, dict[str, Any]]:
    """Each `digit` in turn, as often as a `times` before it says."""
    digits, times = [], 1
    for name, value in parts:
        if name == "times":
            times = int(value)
            if not 0 < times <= 100:
                raise ValueError(f"times={times} is not between 1 and 100")
        elif name == "digit":
            digits.append(str(value) * times)
            times = 1
    return "".join(digits), {}


def _time(parts: Parts) -> tuple[str, dict[str, Any]]:
    """HH:MM from `hour`, the sum of each `minute`, `direction` and `period`."""
    named = dict(parts)
    hour, period = int(named["hour"]), named.get("period")
    minutes = sum(int(value) for name, value in parts if name == "minute")
    if period == "evening":
        period = "am" if hour == 12 else "pm"
    elif period == "night":
        period = "pm" if 6 <= hour < 12 else "am"
    if period in ("am", "pm"):
        hour = hour % 12 + 12 * (period == "pm")
    total = hour * 60 + (-minutes if named.get("direction") == "to" else minutes)
    ambiguous = period is None and 1 <= hour <= 12
    hour, minutes = divmod(total % _MINUTES_A_DAY, 60)
    if ambiguous:
        return f"{hour or 12:02}:{minutes:02}", {"ambiguous": True}
    return f"{hour:02}:{minutes:02}", {}


CONVERTERS: dict[str, Converter] = {"digits": _digits, "time": _time}
