"""The spoken words of a transcript."""

import html
import re
import unicodedata
from collections.abc import Container

from wfst_asr.grammar.text import without_punctuation
from wfst_asr.words import fold, is_spoken_sign, known_part, respelled, visible

# <s>, <sil>, [noise], ++breath++, Kaldi's !sil, and the number of a variant, as in a(2).
_MARKS = re.compile(
    r"<[^<>\s]*>|\[[^\[\]]{0,80}\]|\+\+[^\s+]+\+\+|(?<!\S)!sil(?!\S)|(?<=\S)\(\d+\)|--+"
)
_CONTROLS = re.compile(r"[\x00-\x1f\x7f]")
_ENTITY = re.compile(r"&#?\w{1,30};")
_QUOTED = re.compile(r"(?<![\w'])'(\w.{0,500}?)(?<=\S)'(?!\w)", re.DOTALL)


def transcript_words(text: str, known: Container[str] = ()) -> tuple[str, ...]:
    """In lower case, without punctuation or the marks of sentences, noises and variants.

    A `known` word keeps its closing colon, and its spelling where capitals hide that.
    """
    text = _ENTITY.sub(lambda found: html.unescape(found[0]), _CONTROLS.sub(" ", visible(text)))
    text = respelled(text, known) if known else fold(text)
    if "".join(text.split()).isalnum():
        return tuple(text.split())
    words: list[str] = []
    for token in _QUOTED.sub(r" \1 ", _MARKS.sub(" ", text)).split():
        whole = known_part(token, known)
        words += [whole] if whole else map(_trimmed, without_punctuation(token).split())
    return tuple(filter(None, words))


def _trimmed(token: str) -> str:
    if token.isalnum():
        return token
    if not any(letter.isalnum() or is_spoken_sign(letter) for letter in token):
        return ""
    marks = {c for c in token if unicodedata.category(c)[0] == "P" and not is_spoken_sign(c)} - {
        "'"
    }
    token = token.rstrip("".join(marks - {"."}))  # What is left of those belongs, as in "p.m."
    return token if re.match(r"-?[$£€]?\.?\d", token) else token.lstrip("".join(marks))
