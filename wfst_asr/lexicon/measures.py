"""Units of measure and currencies, as they are said in English."""

import re
from typing import NamedTuple

from wfst_asr.lexicon.expressions import NEVER, Either, Expression, plural
from wfst_asr.lexicon.numbers import cardinal, read_number


def _counted(*names: str) -> Either:
    """The singular serves after any number too, as in "a five kilogram bag"."""
    return Either(*[form for name in names for form in (plural(name), name)])


def _degrees(*scales: str) -> Expression:
    return Either((_counted("degree"), Either(*scales, "")), *scales)


def _rate(unit: str, period: str) -> Expression:
    return _counted(unit), Either("per", "an" if period == "hour" else "a"), period


_NAMES = {
    **{"kg": "kilogram|kilo", "mg": "milligram", "mcg": "microgram", "\u03bcg": "microgram"},
    **{"g": "gram", "lb": "pound", "lbs": "pound", "oz": "ounce", "t": "ton"},
    **{"km": "kilometer", "m": "meter", "cm": "centimeter", "mm": "millimeter|mil"},
    **{"mi": "mile", "yd": "yard", "in": "inch", "\u03bcm": "micrometer|micron", "nm": "nanometer"},
    **{"m2": "square meter", "km2": "square kilometer", "cm2": "square centimeter"},
    **{"m3": "cubic meter", "cm3": "cubic centimeter"},
    **{"l": "liter", "dl": "deciliter", "cl": "centiliter", "ml": "milliliter|mil"},
    **{"gal": "gallon", "qt": "quart", "pt": "pint|point", "tsp": "teaspoon", "tbsp": "tablespoon"},
    **{"ms": "millisecond", "s": "second", "sec": "second", "min": "minute", "mins": "minute"},
    **{"h": "hour", "hr": "hour", "hrs": "hour"},
    **{"v": "volt", "kv": "kilovolt", "w": "watt", "kw": "kilowatt", "mw": "megawatt"},
    **{"kwh": "kilowatt hour", "ma": "milliamp", "mah": "milliamp hour", "db": "decibel"},
    **{"kb": "kilobyte", "mb": "megabyte|meg", "gb": "gigabyte|gig", "tb": "terabyte"},
    **{"kcal": "kilocalorie|calorie", "cal": "calorie", "°": "degree"},
}
UNITS: dict[str, Expression] = {
    **{symbol: _counted(*names.split("|")) for symbol, names in _NAMES.items()},
    **{"hz": "hertz", "khz": "kilohertz", "mhz": "megahertz", "ghz": "gigahertz"},
    **{"°c": _degrees("celsius", "centigrade", "c."), "°f": _degrees("fahrenheit", "f.")},
    **{"mph": _rate("mile", "hour"), "m/s": _rate("meter", "second")},
    **dict.fromkeys(("km/h", "kph"), _rate("kilometer", "hour")),
    **{"ft": Either("feet", "foot"), "fl": "fluid", "sq": "square", "k": "thousand"},
}
# These are also letters, words or other abbreviations, and so are units only after a number.
AMBIGUOUS_UNITS = frozenset(
    [unit for unit in UNITS if len(unit) == 1 and unit.isalpha()]
    + ["in", "mi", "ma", "mah", "ms", "gal", "cal", "pt", "fl", "hr", "db", "gb", "tb", "m2", "m3"]
    + ["nm"]
)


class _Currency(NamedTuple):
    unit: Expression
    coin: Expression = NEVER


CURRENCIES = {
    "$": _Currency(_counted("dollar"), _counted("cent")),
    "€": _Currency(_counted("euro"), _counted("cent")),
    "£": _Currency(_counted("pound"), Either("pence", "p.", "penny")),
    "¥": _Currency(Either("yen", "yuan")),
    "₹": _Currency(_counted("rupee")),
    "₽": _Currency(_counted("ruble")),
    "₩": _Currency("won"),
    "¢": _Currency(_counted("cent")),
}
MAGNITUDES = {"k": "thousand", "m": "million", "bn": "billion", "b": "billion"}


def read_price(number: str, sign: str, magnitude: str | None) -> Expression:
    """As in $2.50, 2,50€ or £3m."""
    unit, coin = CURRENCIES[sign]
    if magnitude:
        return read_number(number), Either(MAGNITUDES[magnitude], f"{magnitude}."), unit
    plain = Either(read_number(number), "a" if number == "1" else NEVER), unit
    parts = re.fullmatch("([0-9,]*)[.,]([0-9]{2})", number)
    if not parts:
        return plain
    whole, cents = parts[1] or "0", parts[2]
    if cents == "00":
        return read_price(whole, sign, None)
    small = cardinal(int(cents))
    return Either(
        (small, coin) if whole == "0" else NEVER,
        (read_price(whole, sign, None), Either("", "and"), small, Either("", coin)),
        (read_number(whole), read_number(cents), Either("", unit)),
        plain,
    )
