"""The spoken words of a transcript."""

import html
import re
import unicodedata

from wfst_asr.grammar.text import without_punctuation
from wfst_asr.words import fold

# <s>, <sil>, [noise], ++breath++, Kaldi's !sil, and the number of a variant, as in a(2).
_MARKS = re.compile(
    r"<[^<>\s]*>|\[[^\[\]]{0,80}\]|\+\+[^\s+]+\+\+|(?<!\S)!sil(?!\S)|(?<=\S)\(\d+\)|--+"
)
_CONTROLS = re.compile(r"\x1b\[[\d;]*m|[\x00-\x1f\x7f]")
_ENTITY = re.compile(r"&#?\w{1,30};")
_QUOTED = re.compile(r"(?<![\w'])'(\w.{0,500}?)(?<=\S)'(?!\w)", re.DOTALL)
_SPOKEN_SIGNS = "&%#@+="


def transcript_words(text: str) -> tuple[str, ...]:
    """In lower case, without punctuation or the marks of sentences, noises and variants."""
    text = fold(_ENTITY.sub(lambda found: html.unescape(found[0]), _CONTROLS.sub(" ", text)))
    if not "".join(text.split()).isalnum():
        text = without_punctuation(_QUOTED.sub(r" \1 ", _MARKS.sub(" ", text)))
    return tuple(filter(None, map(_trimmed, text.split())))


def _trimmed(token: str) -> str:
    if token.isalnum():
        return token
    if not any(letter.isalnum() or letter in _SPOKEN_SIGNS for letter in token):
        return ""
    marks = {c for c in token if unicodedata.category(c)[0] == "P"} - {"'", *_SPOKEN_SIGNS}
    token = token.rstrip("".join(marks - {"."}))  # What is left of those belongs, as in "p.m."
    return token if re.match(r"[-.]\d", token) else token.lstrip("".join(marks))
