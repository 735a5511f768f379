"""How words are spelled, on which grammars, language models and lexicons have to agree."""

import re
import unicodedata
from collections.abc import Container, Iterable, Iterator, Sequence
from functools import cache
from itertools import islice, product

EPSILON_SYMBOL = "<eps>"

# The word of G that stands for any stretch of speech. It is never part of a result's text.
ANY_SPEECH = "<garbage>"
# The word of G for one or more free words, which a language model then finds.
DICTATION = "<dictation>"
OPEN_SPEECH = (ANY_SPEECH, DICTATION)

# Any word outside a vocabulary. Where it is spelled out, each token follows as this and the token.
UNKNOWN = "<unk>"
# Before the word pieces that begin a word, or after those that end one. A model marks one kind.
WORD_START, WORD_END = "\u2581", "\u2595"

# Unicode's default ignorables, first to last: soft hyphens, zero-width spaces, fillers, marks of
# direction, selectors of a look, tags. Mongolian's selectors and the joiners are part of spelling.
_IGNORABLE = (
    *((0xAD, 0xAD), (0x34F, 0x34F), (0x61C, 0x61C), (0x115F, 0x1160), (0x17B4, 0x17B5)),
    *((0x200B, 0x200B), (0x200E, 0x200F), (0x202A, 0x202E), (0x2060, 0x206F), (0x3164, 0x3164)),
    *((0xFE00, 0xFE0F), (0xFEFF, 0xFEFF), (0xFFA0, 0xFFA0), (0x1BCA0, 0x1BCA3)),
    *((0x1D173, 0x1D17A), (0xE0000, 0xE01EF)),
)
PUNCTUATION = '.,:;!?"()[]…“”„«»¿¡。、\u2013\u2014\uff0c\uff01\uff1f'
JOINERS = "\u200c\u200d"

_INVISIBLES = dict.fromkeys(code for first, last in _IGNORABLE for code in range(first, last + 1))
_LOOKALIKES: dict[int, str] = str.maketrans(
    dict.fromkeys("\u2018\u2019\u02bc\u00b4", "'") | {"\u2212": "-"}
)
# Units that are one character, as ℃ and ㎏ are.
_LOOKALIKES |= {
    c: unicodedata.normalize("NFKC", chr(c)) for c in (0x2103, 0x2109, *range(0x3380, 0x33E0))
}
# Text that a command wrote for a terminal keeps these when it goes to a file.
_COLOUR_CODE = re.compile(r"\x1b\[[\d;:]*[mK]")
_JOINER = re.compile(f"[{JOINERS}]+")
_VIRAMA = 9  # Its combining class.
# Word processors set a minus as a dash, and group digits with spaces that do not break.
_DASH_AS_MINUS = re.compile(r"(?<![^\s(\[])[\u2010-\u2013](?=[$£€]?\.?\d)")
_GROUPED = re.compile(r"(?<![\d.,])\d{1,3}(?:[\u2009\u202f]\d{3})+(?!\d)")
# Case folding would also turn these into misspellings, so `spellings` matches them instead.
_KEPT = re.compile("([ßς\u1f80-\u1fff]+)")
_SAME = {"ss": "ß", "ß": "ss", "\u03c3": "ς", "ς": "\u03c3", "\u200c": "", "\u200d": ""}
_DOTS = {"i": "\u0131", "\u0131": "i"}
_MAX_SPELLINGS = 64
_LETTERS = re.compile(rf"(?:[^\W\d_]|[\u0300-\u036f{JOINERS}]){{1,100}}")
_SPOKEN_SYMBOLS = "°№"
_BULLETS_AND_ARROWS = "•‣·†‡←→↔⇒\u20e3"


def is_decoration(character: str) -> bool:
    """Whether nobody says it: an emoji, a bullet, a trade mark, or an invisible or control code."""
    if character in _BULLETS_AND_ARROWS:
        return True
    # An emoji newer than Python's tables is unassigned.
    kinds = ("So", "Sk", "Cf", "Cc", "Co", "Cn")
    return unicodedata.category(character) in kinds and character not in _SPOKEN_SYMBOLS


@cache
def combining_marks() -> str:
    """Accents and the vowel signs of Indic scripts, which to regular expressions are no letters."""
    return "".join(c for c in map(chr, range(0x300, 0x3100)) if unicodedata.category(c)[0] == "M")


def is_spoken_sign(character: str) -> bool:
    """Whether it is said even where it stands alone, as a currency is."""
    return character in f"&%‰#@+={_SPOKEN_SYMBOLS}" or unicodedata.category(character) == "Sc"


def has_spellings(symbols: Sequence[str]) -> bool:
    """Whether a graph's table of words ends with the tokens that spell out `<unk>`."""
    return symbols[-1].startswith(UNKNOWN) and symbols[-1] != UNKNOWN


def unmarked(token: str) -> str:
    """The letters that a word piece writes."""
    return token.strip(WORD_START + WORD_END)


def spelled_out(symbols: Iterable[str]) -> list[str]:
    """The words of a path's symbols, in which each `<unk>` gives way to the tokens after it."""
    words: list[str] = []
    for symbol in symbols:
        if UNKNOWN in symbol and symbol != UNKNOWN and words:
            token = unmarked(symbol.removeprefix(UNKNOWN))
            words[-1] = unicodedata.normalize("NFC", words[-1].removeprefix(UNKNOWN) + token)
        else:
            words.append(symbol)
    return words


def visible(text: str) -> str:
    """Without what cannot be seen, and with one apostrophe and one minus sign. Case stays."""
    if "\x1b" in text:
        text = _COLOUR_CODE.sub("", text)
    if text.isascii():
        return text
    text = _JOINER.sub(_within_word, text.translate(_INVISIBLES).translate(_LOOKALIKES))
    return _GROUPED.sub(lambda found: "".join(found[0].split()), _DASH_AS_MINUS.sub("-", text))


def _within_word(joiners: re.Match[str]) -> str:
    before = joiners.string[joiners.start() - 1 : joiners.start()] or " "
    after = joiners.string[joiners.end() : joiners.end() + 1] or " "
    is_inside = all(unicodedata.category(letter)[0] in "LMN" for letter in (before, after))
    return joiners[0][0] if is_inside or unicodedata.combining(before) == _VIRAMA else ""


def fold(text: str) -> str:
    """The text in the one spelling that words are kept in: Unicode's case folding, in NFC.

    It is fit to be shown: "İ" gives "i", and "ß" and a final sigma stay.
    """
    if text.isascii() and "\x1b" not in text:
        return text.lower()
    parts = _KEPT.split(unicodedata.normalize("NFC", visible(text).lower()))
    parts[::2] = map(str.casefold, parts[::2])
    return unicodedata.normalize("NFC", "".join(parts).replace("i\u0307", "i"))


def spellings(written: str, *, turkish: bool = False) -> Iterator[str]:
    """The folded words that a written one may be, the plainest first.

    Capitals lose distinctions: STRASSE may be "straße", and IRMAK may have a dotless i. In
    `turkish`, so may a word that was folded before.
    """
    word = fold(written)
    yield word
    if "I" in written and (dotless := fold(written.replace("I", "\u0131"))) != word:
        yield dotless
    if turkish or "ss" in word or not word.isascii():
        others = _SAME | _DOTS if turkish else _SAME
        parts = re.split(f"({'|'.join(others)})", word)
        ways = product(*((part, others[part]) if part in others else (part,) for part in parts))
        yield from map("".join, islice(ways, 1, _MAX_SPELLINGS))


def known_spelling(written: str, known: Container[str]) -> str:
    """The known word that this one is in another letter case, or else the word folded."""
    return next((word for word in spellings(written) if word in known), None) or fold(written)


def known_part(token: str, known: Container[str]) -> str | None:
    """The known word with a closing colon that a token is, between any other punctuation."""
    word = token.strip(PUNCTUATION.replace(":", "")) if ":" in token else ""
    return word if word.endswith(":") and word[:-1].strip(":") and word in known else None


def respelled(text: str, known: Container[str]) -> str:
    """Folded, with each run of letters in its known spelling."""

    def respell(run: re.Match[str]) -> str:
        word = known_spelling(run[0], known)
        return word if word in known else run[0]

    return fold(_LETTERS.sub(respell, visible(text)))
