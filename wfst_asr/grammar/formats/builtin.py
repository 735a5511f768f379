"""The ready-made grammars of `grammars/`, by name or by VoiceXML's builtin: URI.

What follows a name's colon becomes JSGF rules, which add to the file's own or take their place.
"""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path

from wfst_asr import storage
from wfst_asr.errors import GrammarError
from wfst_asr.grammar.formats import counting, jsgf, ranges
from wfst_asr.grammar.formats.counting import Lengths
from wfst_asr.grammar.formats.document import Document
from wfst_asr.grammar.tree import ALONE
from wfst_asr.language_tags import primary
from wfst_asr.numerals import has_numerals

MAX_LENGTH = 100

# The files whose private rules a grammar shares.
_BUILT_FROM = {
    "datetime": ("date", "time"),
    "digits": ("pin",),
    "ordinal": ("number",),
    "phone": ("pin",),
    "dtmf/datetime": ("dtmf/date", "dtmf/time"),
}
_WITH_WORDS = ("de", "es", "fr")  # Each has a file in grammars/languages.
_CURRENCIES = ("usd", "eur", "gbp")
_URI = re.compile(r"builtin:(?:(grammar|voice|speech|dtmf)/)?([^?]*)\??(.*)", re.DOTALL)
_VOICEXML_NAMES = {"boolean": "yesno", "currency": "money", "number": "decimal"}


@cache
def paths() -> dict[str, Path]:
    return {path.stem: path for path in sorted(storage.packaged("grammars").glob("*.gram"))}


def is_builtin(name: str) -> bool:
    stem, colon, _ = name.lower().partition(":")
    return stem.strip() in paths() or stem + colon == "builtin:"


@lru_cache(maxsize=64)
def read(name: str, alone: bool = False, language: str = "en") -> Document:
    """The root of a spoken grammar that is used `alone` also takes the words around an answer."""
    name = "".join(name.lower().split())
    if name.startswith("builtin:"):
        name = from_uri(name, dtmf=False)
    stem, colon, argument = name.partition(":")
    whole = _read_file(stem)
    if colon and stem not in _PARAMETERS:
        raise GrammarError(f"the built-in grammar {stem} takes nothing after its name")
    given = argument if colon else None
    if primary(language) == "en":
        bases = ("dtmf/digits" if whole.dtmf else "parts/carriers", *_BUILT_FROM.get(stem, ()))
        made = _PARAMETERS[stem](stem, given) if stem in _PARAMETERS else ""
    else:
        bases, made = _in_language(stem, given, language)
        whole = _read_file(f"languages/{stem}")
    rules = [each for base in bases for each in _read_file(base).definitions if not each.public]
    rules += whole.definitions
    rules += jsgf.read(made).definitions
    definitions = tuple({each.name: each for each in rules}.values())
    if whole.dtmf:
        return replace(whole, definitions=definitions, root=None)
    return replace(whole, definitions=definitions, root=ALONE if alone else None, builtin=name)


def _in_language(stem: str, argument: str | None, language: str) -> tuple[tuple[str, ...], str]:
    """The files that a grammar builds on there, and the rules that are made for it."""
    from wfst_asr.grammar.formats import cldr_numbers

    own = [f"languages/{code}" for code in _WITH_WORDS if code == primary(language)]
    known = ["digits", "number", "pin"] * has_numerals(language) + ["yesno"] * len(own)
    if stem not in known:
        raise GrammarError(
            f"there is no built-in grammar {stem} in the language {language}, which has "
            f"{', '.join(known) or 'none'}; write your own, or correct the model's language"
        )
    made = ""
    if stem == "number":
        bounds = (
            (0, cldr_numbers.largest(language)) if argument is None else _bounds(stem, argument)
        )
        made = cldr_numbers.rules(*bounds, language)
    elif stem != "yesno":
        made = cldr_numbers.digits(_lengths(stem, argument), language)
    return ("languages/base", *own), made


@cache
def _read_file(stem: str) -> Document:
    document = jsgf.read(storage.read_text(storage.packaged("grammars") / f"{stem}.gram"))
    return replace(document, dtmf=stem.startswith("dtmf/"))


def from_uri(uri: str, dtmf: bool) -> str:
    """Our name for a URI such as builtin:grammar/digits?length=4, in a grammar of this mode."""
    found = _URI.fullmatch("".join(uri.lower().split()))
    assert found
    mode, (stem, colon, argument) = found[1], found[2].partition(":")
    folder = "dtmf/" if mode == "dtmf" or (dtmf and mode is None) else ""
    if not colon:  # With our own kind of parameter, a name is ours too.
        stem = _VOICEXML_NAMES.get(stem, stem)
    known = sorted(path.stem for path in (storage.packaged("grammars") / folder).glob("*.gram"))
    if stem not in known:
        raise GrammarError(f"there is no {uri}; the built-in grammars are: {', '.join(known)}")
    options = dict(each.partition("=")[::2] for each in re.split("[;&]", found[3]) if each)
    if not options:
        return folder + stem + colon + argument
    if folder + stem == "dtmf/yesno" and options.keys() <= {"y", "n"}:
        return f"dtmf/yesno:{options.get('y', '1')},{options.get('n', '2')}"
    if stem == "yesno" and options.keys() <= {"y", "n"}:  # They name keys, so speech ignores them.
        return stem
    if _PARAMETERS.get(folder + stem) is _counted:
        if options.keys() == {"length"}:
            return f"{folder}{stem}:{options['length']}"
        if options.keys() <= {"minlength", "maxlength"}:
            least, most = options.get("minlength", 1), options.get("maxlength", MAX_LENGTH)
            return f"{folder}{stem}:{least}-{most}"
    raise GrammarError(
        f"{uri} has parameters that are a vendor extension or conflict; digits takes length, or "
        "minlength and maxlength"
    )


def _lengths(stem: str, argument: str | None) -> Lengths:
    if argument is None:
        return Lengths(7, 15) if stem == "phone" else Lengths(1, None)
    found = re.fullmatch(r"(\d{1,9})(?:-(\d{1,9}))?", argument)
    least, most = (int(found[1]), int(found[2] or found[1])) if found else (0, 0)
    if not 1 <= least <= most <= MAX_LENGTH:
        raise GrammarError(
            f"{stem}:{argument} gives no length; write {stem}:4, or {stem}:3-6 for a range, "
            f"with lengths from 1 to {MAX_LENGTH}"
        )
    return Lengths(least, most)


def _counted(stem: str, argument: str | None) -> str:
    lengths = _lengths(stem, argument)
    if stem.startswith("dtmf/"):
        return counting.symbols(lengths, {"key": 1})
    if stem == "spelling":
        return counting.symbols(lengths, {"letter": 1, "double": 2})
    return counting.phone_digits(lengths) if stem == "phone" else counting.digits(lengths)


def _bounds(stem: str, argument: str | None) -> tuple[int, int]:
    lowest = 1 if stem.endswith("ordinal") else -ranges.LARGEST
    bounds = f"{max(lowest, 0)}-{ranges.LARGEST}" if argument is None else argument
    found = re.fullmatch(r"(-?\d{1,20})-(-?\d{1,20})", re.sub("[,_]", "", bounds))
    if not found or not lowest <= int(found[1]) <= int(found[2]) <= ranges.LARGEST:
        raise GrammarError(
            f"{stem}:{argument} gives no range; write the least number and then the greatest, as "
            f"in {stem}:1-100, from {lowest:,} to {ranges.LARGEST:,}"
        )
    return int(found[1]), int(found[2])


def _range(stem: str, argument: str | None) -> str:
    least, most = _bounds(stem, argument)
    if not stem.startswith("dtmf/"):
        return ranges.rules(least, most, ordinal=stem == "ordinal")
    if most < 0:
        raise GrammarError(f"{stem}:{argument} holds only negative numbers, and no key is a minus")
    return ranges.key_rules(max(least, 0), most)


def _currency(stem: str, argument: str | None) -> str:
    if argument is None:
        return ""
    if argument not in _CURRENCIES:
        raise GrammarError(f"{stem}:{argument} is no currency; those are: {', '.join(_CURRENCIES)}")
    tag = f"{{currency={argument.upper()}}}"
    if stem.startswith("dtmf/"):
        return f"<currency> = <NULL> {tag};"
    return (
        f"<units> = <{argument}>; <unit> = <one_{argument}>; <change> = <{argument}_change>;"
        f"<currency> = <just_{argument}>; <implied> = <NULL> {tag};"
    )


def _answer_keys(stem: str, argument: str | None) -> str:
    found = re.fullmatch(r"([0-9*#]),(?!\1)([0-9*#])", "1,2" if argument is None else argument)
    if not found:
        raise GrammarError("y and n of a built-in boolean grammar must be two different keys")
    return f'<yes> = "{found[1]}"; <no> = "{found[2]}";'


_PARAMETERS: dict[str, Callable[[str, str | None], str]] = {
    **dict.fromkeys(("digits", "phone", "pin", "spelling"), _counted),
    **dict.fromkeys(("dtmf/digits", "dtmf/phone", "dtmf/pin"), _counted),
    **dict.fromkeys(("number", "ordinal", "dtmf/number", "dtmf/ordinal"), _range),
    **dict.fromkeys(("money", "dtmf/money"), _currency),
    "dtmf/yesno": _answer_keys,
}
