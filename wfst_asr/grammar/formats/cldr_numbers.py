"""JSGF for numbers and strings of digits in a language other than English.

CLDR says how one number is written. The rules for a range are learnt from that: the words before
the rest of a number are what its form has before that of 7, and a scale's words follow a count.
"""

from collections.abc import Iterable
from functools import cache, partial

from wfst_asr import numerals
from wfst_asr.errors import GrammarError
from wfst_asr.grammar.formats.counting import Lengths
from wfst_asr.grammar.formats.ranges import LARGEST, by_quotient
from wfst_asr.numerals import JOINT, Purpose, forms

_RESTS = (7, 307, 1)  # 7 has no genders, and loses no letters. An "and" may depend on the others.
_COUNTS = (3, 7, 25, 345)
_MORE_COUNTS = (2, 5, 11, 21, 100)  # After which a scale's word may be another.
_IN_HUNDREDS = range(1100, 2000)
_PLAINER = 3  # The odds of a number's first form against each other one.
_AGAINST_PAIR, _AGAINST_WHOLE = 5, 1000  # Outside English, pairs are everyday speech.


def largest(language: str) -> int:
    """Up to which the language counts in hundreds and powers of a thousand."""
    for scale in (100, 1000, 10**6):
        if not (_heads(scale, language) and (scale == 100 or _scale_words(scale, language))):
            return scale - 1
    return LARGEST if _scale_words(10**9, language) else 10**9 - 1


def rules(least: int, most: int, language: str) -> str:
    """Defines <range> and <idiom>."""
    if max(most, -least) > largest(language):
        raise GrammarError(f"in the language {language}, a range ends at {largest(language):,}")
    writer, ways = _Writer(language), []
    if most > 0:
        ways.append(writer.whole(max(least, 1), most))
    if least <= 0 <= most:
        ways.append(_tagged(forms(0, language), "add=0"))
    if least < 0 and (minus := numerals.minus(language)):
        ways.append(f"{_tagged([minus], 'sign=-')} {writer.whole(max(-most, 1), -least)}")
    idioms = [rule for rule, n in (("<none>", 0), ("<dozen>", 12)) if least <= n <= most]
    return writer.text({"<range>": ways, "<idiom>": idioms})


def digits(lengths: Lengths, language: str) -> str:
    """Defines <string>: digits and pairs in any mixture, or threes, or one number of four."""
    writer, said = _Writer(language), partial(numerals.counting_forms, language=language)
    named = {n: _tagged(said(n), f"digit={n}") for n in range(100)}
    # Unless units come first, as in German, 20 and 7 are said much as 27 is.
    tens = () if said(27)[0].startswith(said(7)[0]) else range(10, 100, 10)
    # French 4 and 25 are said as 85 is, and 60 and 12 as 72. Only a fixed length shows the latter.
    merging = _merging(language)
    leading = {first for first, _ in merging if first < 10}
    barred = {
        "after": set(),
        "led": {then for first, then in merging if first < 10},
        "other": {then for first, then in merging if first >= 10 and lengths.least != lengths.most},
    }
    own = {f"<{n}>": [named[n]] for n in range(10)}
    own["<digit>"] = list(own)
    for state, left_out in barred.items():
        pairs = [n for n in range(10, 100) if n not in left_out]
        own[f"<{state}_pair>"] = [named[n] for n in pairs if n not in tens]
        own[f"<{state}_tens>"] = [named[n] for n in pairs if n in tens]

    def write(count: int) -> dict[str, str]:
        on, end = partial(lengths.at, said=count), lengths.end(count)
        single = " | ".join(f"<{n}> {on('led' if n in leading else 'after', 1)}" for n in range(10))
        repeated = f"<double> <digit> {on('after', 2)} | <triple> <digit> {on('after', 3)}"

        def groups(state: str) -> str:
            pair = f"/9/ <{state}_pair> {on('after', 2)} | /1/ <{state}_tens> {on('other', 2)}"
            return f"(/100/ ({pair}) | /1/ ({repeated}))"

        return {
            "after": f"/{_AGAINST_PAIR}/ (({single}) | {end}) | /1/ {groups('after')}",
            "led": f"/{_AGAINST_PAIR}/ (({single}) | {end}) | /1/ {groups('led')}",
            "other": f"<0> {on('after', 1)} | {end} | {groups('other')}",
        }

    wholes = []
    for size, groups in ((3, 1), (3, 2), (4, 1)):
        if lengths.end(size * groups) != "<VOID>" and 10**size - 1 <= largest(language):
            whole = writer.whole(10 ** (size - 1), 10**size - 1)
            wholes.append(f"({whole} {{digit=@number}}) " * groups)
    own["<string>"] = [f"/{_AGAINST_WHOLE}/ <after0> | /1/ {_any(wholes)}"]
    return f"{lengths.rules(write)}\n{writer.text(own)}"


class _Writer:
    """`counting` says that a part counts thousands or millions, as "deux cent" does."""

    def __init__(self, language: str) -> None:
        self._language = language
        self._rules: dict[str, list[str]] = {}
        # Spanish has "mil millones", and so counts millions up to 999,999.
        smaller = {*_scale_words(1000, language), *_scale_words(10**6, language)}
        billions = _scale_words(10**9, language)
        has_own = any(not smaller.issuperset(words.split()) for words in billions)
        self._scales = (10**9,) * has_own + (10**6, 1000, 100)

    def text(self, more: dict[str, list[str]]) -> str:
        rules = (self._rules | more).items()
        return "\n".join(f"{name} = {' | '.join(ways) or '<VOID>'};" for name, ways in rules)

    def whole(self, least: int, most: int) -> str:
        usual = self._between(least, most, False)
        low, high = max(least, _IN_HUNDREDS[0]), min(most, _IN_HUNDREDS[-1])
        if low > high or forms(1900, self._language, "YEAR")[:1] == forms(1900, self._language)[:1]:
            return usual
        return f"(/10/ {usual} | /1/ {_any(self._scaled(low, high, 100, False, 'YEAR'))})"

    def _between(self, least: int, most: int, counting: bool) -> str:
        name = f"<{least}_to_{most}_{'times' if counting else 'more'}>"
        if name not in self._rules:
            scale = next((scale for scale in self._scales if scale <= most), None)
            if scale is None:
                ways = [self._exactly(n, counting) for n in range(least, most + 1)]
            else:
                ways = [self._between(least, scale - 1, counting)] if least < scale else []
                ways += self._scaled(max(least, scale), most, scale, counting)
            self._rules[name] = ways
        return name

    def _exactly(self, number: int, counting: bool, purpose: Purpose = "CARDINAL") -> str:
        ways = forms(number, self._language, purpose)
        if counting and number < 1000:
            thousands = _scale_words(1000, self._language)
            ways = (*_without_ends(forms(1000 * number, self._language), thousands), *ways)
        return _tagged(ways, f"add={number}")

    def _scaled(
        self, least: int, most: int, scale: int, counting: bool, purpose: Purpose = "CARDINAL"
    ) -> list[str]:
        language, ways = self._language, []
        for first, final, low, high in by_quotient(least, most, scale):
            # Hundreds are words of their own, and so is one of any scale.
            listed = [n * scale for n in range(first, (final if scale == 100 else 1) + 1)]
            alone = [self._exactly(n, counting, purpose) for n in listed]
            heads = [_tagged(_heads(n, language, purpose), f"add={n}") for n in listed]
            if scale > 100 and final > 1:
                count, tag = self._between(max(first, 2), final, True), f"scale={scale}"
                alone.append(f"{count} {_tagged(_scale_words(scale, language), tag)}")
                heads.append(f"{count} {_tagged(_scale_words(scale, language, True), tag)}")
            if low == 0:
                ways.append(_any(alone))
            if high:
                ways.append(f"{_any(heads)} {self._between(max(low, 1), high, counting)}")
        return ways


@cache
def _merging(language: str) -> list[tuple[int, int]]:
    """The numbers below a hundred that, with a pair after them, sound as one such number."""
    plain = (numerals.counting_forms(n, language)[0] for n in range(100))
    said = ["".join(filter(str.isalpha, form)).rstrip("s") for form in plain]
    known = set(said)
    return [(a, b) for a in range(100) for b in range(10, 100) if said[a] + said[b] in known]


@cache
def _heads(number: int, language: str, purpose: Purpose = "CARDINAL") -> tuple[str, ...]:
    """The ways to say a round number when more follows: "ciento", and not "cien"."""
    found = [
        head
        for rest in (_RESTS if number >= 1000 and purpose == "CARDINAL" else _RESTS[:1])
        for head in _without_ends(forms(number + rest, language, purpose), forms(rest, language))
    ]
    return _conjunctions_apart(list(dict.fromkeys(found)))


@cache
def _scale_words(scale: int, language: str, more: bool = False) -> tuple[str, ...]:
    """What follows a count, and comes before any `more`. Nothing unless counts run up to 999."""
    found: list[str] = []
    for count in (*_COUNTS, *_MORE_COUNTS):
        whole = _heads(count * scale, language) if more else forms(count * scale, language)
        words = [
            form.removeprefix(start).strip(f" -{JOINT}")
            for form in whole
            for start in sorted(forms(count, language), key=len, reverse=True)
            if form.startswith(start) and form[len(start) : len(start) + 1] in f" -{JOINT}"
        ]
        if not words and count in _COUNTS:
            return ()
        found += filter(None, words)
    return tuple(dict.fromkeys(found))


def _without_ends(whole: Iterable[str], ends: tuple[str, ...]) -> list[str]:
    stems = (form.removesuffix(end) for form in whole for end in ends if form.endswith(end))
    return list(filter(None, dict.fromkeys(stem.strip(f" -{JOINT}") for stem in stems)))


def _conjunctions_apart(heads: list[str]) -> tuple[str, ...]:
    """No dictionary has "hundertund"."""
    split = (head.rpartition(JOINT) for head in heads)
    return tuple(f"{a} {b}" if a in heads else a + joint + b for a, joint, b in split)


def _tagged(ways: Iterable[str], tag: str) -> str:
    # ß and ss are one word to a lexicon.
    distinct: dict[str, str] = {}
    for way in ways:
        distinct.setdefault(way.replace(JOINT, "").casefold(), way.replace(JOINT, ""))
    texts = [" ".join(f'"{word}"' for word in way.split()) for way in distinct.values()]
    if len(texts) > 1:
        texts = [f"/{1 if n else _PLAINER}/ {text}" for n, text in enumerate(texts)]
    return f"{_any(texts)} {{{tag}}}"


def _any(ways: list[str]) -> str:
    return f"({' | '.join(ways)})" if ways else "<VOID>"
