"""The ways in which a number is read aloud in English, commonest first."""

import re

_SMALL = (
    *("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"),
    *("eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen"),
    "nineteen",
)
_TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
_SCALES = ((10**9, "billion"), (10**6, "million"), (1000, "thousand"), (100, "hundred"))
_MAX_DIGITS = 12
_IRREGULAR_ORDINALS = {
    **{"one": "first", "two": "second", "three": "third", "five": "fifth"},
    **{"eight": "eighth", "nine": "ninth", "twelve": "twelfth"},
}

_WHOLE = r"(?:[1-9][0-9]{0,2}(?:,[0-9]{3})+(?![0-9])|[0-9]+)"
NUMBER = (
    rf"{_WHOLE}(?:st|nd|rd|th)(?![a-z])"
    r"|[0-9]{1,2}:00(?![0-9:])"
    r"|(?<!/)[1-9]/[2-9](?![0-9/])"
    rf"|{_WHOLE}(?:\.[0-9]+)*"
    r"|(?<!\w)\.[0-9]+"
)


def read_number(token: str) -> list[str]:
    """Phrases for a token that matches `NUMBER`."""
    plain = token.replace(",", "")
    if plain[-1].isalpha():
        return [_ordinal(phrase) for phrase in _amounts(plain[:-2].lstrip("0") or "0")]
    if plain.endswith(":00"):
        hour = _cardinal(int(plain[:-3]))
        return [f"{hour} o'clock", hour, f"{hour} hundred"]
    if "/" in plain:
        return _fractions(int(plain[0]), int(plain[2]))
    if plain.count(".") > 1:
        parts = [_wholes(part) for part in plain.split(".")]
        styles = [("point", 0), ("dot", 0), ("dot", -1)]
        return [f" {joint} ".join(part[style] for part in parts) for joint, style in styles]
    if "." in plain:
        return _decimals(*plain.split("."))
    return _wholes(plain) if plain == token else _amounts(plain)


def _wholes(digits: str) -> list[str]:
    """As an amount, in pairs like a year or a room, and digit by digit."""
    if digits[0] == "0":
        return _one_by_one(digits)
    phrases = _amounts(digits)
    if len(digits) in (3, 4):
        high, low = divmod(int(digits), 100)
        if low:
            phrases.append(f"{_cardinal(high)} {'oh ' * (low < 10)}{_cardinal(low)}")
        if high > 10 and high % 10:
            phrases += [_scaled(high, "hundred", low, joint) for joint in ("", "and ")]
    return list(dict.fromkeys(phrases + _one_by_one(digits)))


def _amounts(digits: str) -> list[str]:
    if len(digits) > _MAX_DIGITS:
        return _one_by_one(digits)
    phrases = [_cardinal(int(digits), joint) for joint in ("", "and ")]
    if len(digits) > 2 and phrases[1].startswith(tuple(f"one {name}" for _, name in _SCALES)):
        phrases.append("a" + phrases[1].removeprefix("one"))
    return list(dict.fromkeys(phrases))


def _cardinal(number: int, joint: str = "") -> str:
    for size, name in _SCALES:
        if number >= size:
            return _scaled(number // size, name, number % size, joint)
    if number < 20:
        return _SMALL[number]
    return _TENS[number // 10 - 2] + (f" {_SMALL[number % 10]}" if number % 10 else "")


def _scaled(count: int, name: str, rest: int, joint: str) -> str:
    head = f"{_cardinal(count, joint)} {name}"
    return f"{head} {joint * (rest < 100)}{_cardinal(rest, joint)}" if rest else head


def _one_by_one(digits: str) -> list[str]:
    with_zero = " ".join(_SMALL[int(digit)] for digit in digits)
    with_oh = with_zero.replace("zero", "oh")
    phrases = [with_zero, with_oh]
    if len(digits) > 2:
        tripled = re.sub(r"\b(\w+) \1 \1\b", r"triple \1", with_oh)
        phrases.append(re.sub(r"\b(\w+) \1\b", r"double \1", tripled))
    return list(dict.fromkeys(phrases))


def _decimals(whole: str, fraction: str) -> list[str]:
    heads = _wholes(whole) if whole.strip("0") else ["zero", "oh", ""]
    tails = _one_by_one(fraction)[:2]
    if len(fraction) == 2 and fraction[0] != "0":
        tails.append(_cardinal(int(fraction)))
    phrases = [f"{head} point {tail}".strip() for head in heads for tail in tails]
    if fraction == "5" and whole.strip("0"):
        phrases.append(f"{heads[0]} and a half")
    return phrases


def _fractions(above: int, below: int) -> list[str]:
    phrases = [f"{_SMALL[above]} {_SMALL[below]}"]
    if above < below:
        part = {2: "half", 4: "quarter"}.get(below) or _ordinal(_SMALL[below])
        phrases[:0] = [f"one {part}", f"a {part}"] if above == 1 else [f"{_SMALL[above]} {part} +s"]
    return phrases


def _ordinal(phrase: str) -> str:
    head, space, last = phrase.rpartition(" ")
    return head + space + _IRREGULAR_ORDINALS.get(last, re.sub("y$", "ie", last) + "th")
