"""The ways to say what English text writes with digits, signs and abbreviations.

Each form has a few readings, of which the grammar takes the first that fits.
"""

import re
from collections.abc import Callable, Container, Iterator

from wfst_asr.grammar.text import typed_words
from wfst_asr.number_words import WHOLE, in_words, ordinal
from wfst_asr.words import respelled

# Phrases in order of preference. The empty one leaves the form out.
Readings = list[str]

_MAX_DIGITS = 12
_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july", "august", "september"),
    *("october", "november", "december"),
)
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_UNITS = {"week": "w wk", "day": "d", "hour": "h hr", "minute": "m min", "second": "s sec"}
_SHORT_FORMS = {
    **{name[:length]: name for name in _MONTHS + _WEEKDAYS for length in (3, 4, 5)},
    **{short: unit for unit, shorts in _UNITS.items() for short in shorts.split()},
    **{f"{shorts.split()[-1]}s": f"{unit}s" for unit, shorts in _UNITS.items() if " " in shorts},
    **{"ok": "okay", "x": "extension", "ext": "extension", "p": "pence"},
    **{"usd": "dollars", "eur": "euros", "gbp": "pounds"},
    # Hesitations, which a recognizer allows between any two words.
    **dict.fromkeys(("um", "umm", "uh", "er", "erm", "ah", "hmm"), ""),
}
_CURRENCIES = {"$": ("dollar", "cents"), "€": ("euro", "cents"), "£": ("pound", "pence")}

_AMOUNT = rf"(?P<whole>{WHOLE})(?:\.(?P<fraction>[0-9]+))?"


def readings(text: str, known: Container[str]) -> Iterator[Readings]:
    """For each part of the text in turn. A word that the grammar knows stands for itself first."""
    text, position = respelled(text, known), 0
    for found in _FORM.finditer(text):
        yield from _words(text[position : found.start()], known)
        position = found.end()
        pattern, read = _FORMS[int(str(found.lastgroup)[1:])]
        form = pattern.match(text, found.start())
        assert form
        yield [form[0]] * (form[0] in known) + list(dict.fromkeys(read(form))) or [form[0]]
    yield from _words(text[position:], known)


def _words(text: str, known: Container[str]) -> Iterator[Readings]:
    for word in typed_words(text, known):
        yield [word, _SHORT_FORMS[word]] if word in _SHORT_FORMS else [word]


def _one_by_one(digits: str, zero: str = "zero") -> str:
    return " ".join(in_words(int(digit)) if digit != "0" else zero for digit in digits)


def _amount(digits: str) -> Readings:
    """Its "and" matters, since a telephone number would read "five hundred five" as 5005."""
    digits = digits.replace(",", "")
    return [in_words(int(digits))] if len(digits) <= _MAX_DIGITS else []


def _pair(digits: str) -> str:
    return _one_by_one(digits, "oh") if digits[0] == "0" else in_words(int(digits))


def _in_pairs(digits: str) -> Readings:
    if len(digits) not in (3, 4):
        return []
    return [f"{in_words(int(digits[:-2]))} {_pair(digits[-2:]).replace('oh oh', 'hundred')}"]


def _year(digits: str) -> Readings:
    if digits == "00":
        return _amount("2000")
    return [_pair(digits)] if len(digits) == 2 else _amount(digits) + _in_pairs(digits)


def _date(form: re.Match[str]) -> Readings:
    """The month comes first where it can. A grammar may flag that, if it is given numbers."""
    month, day = int(form["month"]), int(form["day"])
    ways = []
    if "/" in form[0] and month <= 12 and form["year"]:
        ways.append(f"{in_words(month)} {in_words(day)}")
    elif "/" in form[0] and month > 12:
        month, day = day, month
    if 1 <= month <= 12:
        ways.append(f"{_MONTHS[month - 1]} {ordinal(in_words(day))}")
    years = _year(form["year"]) if form["year"] else [""]
    # A time may follow.
    return [f"{way} {year} {joint}" for joint in ("", "at") for way in ways for year in years]


def _time(form: re.Match[str]) -> Readings:
    hour, minutes = int(form["hour"]), form["minutes"]
    military = f"{_pair(f'{hour:02}')} {_pair(minutes).replace('oh oh', 'hundred')} hours"
    if not 1 <= hour <= 12:
        return [military]
    endings = ["o'clock", ""] if minutes == "00" else [_pair(minutes)]
    return [military] * (form["hour"][0] == "0") + [f"{in_words(hour)} {end}" for end in endings]


def _money(form: re.Match[str]) -> Readings:
    unit, change = _CURRENCIES[form["currency"]]
    fraction, scale = form["fraction"] or "", form["scale"]
    digits = form["whole"]
    if scale:
        zeros = {"k": 3, "t": 3, "m": 6, "b": 9}[scale[0]]
        digits, fraction = digits + fraction[:zeros].ljust(zeros, "0"), fraction[zeros:]
    if len(fraction) > 2:
        return []
    cents = int(fraction.ljust(2, "0"))
    rest = f"and {in_words(cents)} {change}" if cents else ""
    return [f"{whole} {unit}{s} {rest}" for whole in _amount(digits) for s in ("s", "")]


def _ordinal(form: re.Match[str]) -> Readings:
    return [ordinal(phrase) for phrase in _amount(form["whole"])]


def _decimal(form: re.Match[str]) -> Readings:
    fraction = form["fraction"]
    endings = [f"point {_one_by_one(fraction)}"]
    if fraction == "5":
        endings.append("and a half")
    return [f"{whole} {end}" for whole in _amount(form["whole"] or "0") for end in endings]


def _whole(form: re.Match[str]) -> Readings:
    digits = form[0]
    if "," in digits:
        return _amount(digits)
    # Said as amounts, "20 5" would run together as 25.
    following = re.compile(r"\W*([0-9]+)").match(form.string, form.end())
    runs_on = following and following[1][0] != "0" and digits.endswith("0" * len(following[1]))
    amounts = [] if digits[0] == "0" or runs_on else _amount(digits) + _in_pairs(digits)
    return [_one_by_one(digits), *amounts, _one_by_one(digits, "oh")]


# The first that matches at a place counts.
_FORMS: list[tuple[re.Pattern[str], Callable[[re.Match[str]], Readings]]] = [
    (re.compile(pattern), read)
    for pattern, read in (
        (r"(?P<year>[0-9]{4})-(?P<month>[01][0-9])-(?P<day>[0-3][0-9])(?![-0-9])t?", _date),
        (
            r"(?P<month>[0-9]{1,2})/(?P<day>[0-9]{1,2})(?:/(?P<year>(?:[0-9]{2}){1,2}))?(?![0-9/])",
            _date,
        ),
        (r"(?P<hour>[0-9]{1,2}):(?P<minutes>[0-9]{2})(?::00)?(?![0-9])", _time),
        (r"(?P<hour>[0-9]{1,2})\.(?P<minutes>[0-9]{2})(?= ?[ap]\.?m\b)", _time),
        (
            rf"(?P<currency>[$€£]) ?{_AMOUNT}(?: ?(?P<scale>k|m|bn|thousand|million|billion)\b)?",
            _money,
        ),
        (rf"{_AMOUNT}(?P<scale>) ?(?P<currency>[$€£])", _money),
        (rf"(?P<whole>{WHOLE})(?:st|nd|rd|th)\b", _ordinal),
        (r"[0-9]+(?:\.[0-9]+){2,}", lambda form: [_one_by_one(form[0].replace(".", ""))]),
        (rf"(?:(?P<whole>{WHOLE})|(?<!\w))\.(?P<fraction>[0-9]+)", _decimal),
        (WHOLE, _whole),
        (r"(?<![\w)])-(?=[$€£.]?[0-9])", lambda form: ["minus", "negative"]),
        (r"\+(?= ?\(?[0-9])", lambda form: ["plus", ""]),
        (r"(?<=[0-9)])-(?=[\w(])", lambda form: [""]),
        (r"(?<=[0-9]) ?%", lambda form: ["percent"]),
        (r"(?<=[0-9])¢", lambda form: ["cents"]),
    )
]
_FORM = re.compile(
    "|".join(
        f"(?P<_{number}>{re.sub(r'[?]P<[a-z]+>', '?:', pattern.pattern)})"
        for number, (pattern, _) in enumerate(_FORMS)
    )
)
