"""From a token as people write it to words and sentence ends."""

import re
from collections.abc import Container
from functools import cache

from wfst_asr.fst import EPSILON_SYMBOL
from wfst_asr.lm.words import END, START, UNKNOWN
from wfst_asr.words import JOINERS, combining_marks, fold, known_part, known_spelling, respelled

# Their full stop does not end a sentence.
_TITLES = frozenset(
    {"mr", "mrs", "ms", "messrs", "dr", "prof", "rev", "st", "mt", "capt", "col", "gen", "lt"}
    | {"sgt", "hon", "jr", "sr", "mme", "mlle", "vs", "etc", "cf", "viz"}
)
_JOINT = re.compile(r"(?<=.)-|:(?!\d)")
_STOPS = ".!?\u2026\u3002\uff01\uff1f\u061f\u0964"


def plain_words(token: str, known: Container[str] = ()) -> list[str]:
    """A token of prepared text, in lower case. `END` stands for either end of a sentence."""
    marks = {START: END, EPSILON_SYMBOL: UNKNOWN}
    return [marks.get(word, word) for word in known_spelling(token, known).split()]


def prose_words(token: str, known: Container[str] = ()) -> list[str]:
    """The words of a token, with `END` where a sentence ends.

    Punctuation goes, except in and before numbers, in "p.m." and "don't", and in the known words.
    """
    folded = respelled(token, known) if known else fold(token)
    if folded.isalnum() or folded in known:
        return [folded]
    if word := known_part(folded, known):
        return [word, *prose_words(folded.partition(word)[2])]
    words: list[str] = []
    for piece in _pieces().finditer(folded):
        text = piece[0]
        if piece.lastgroup == "stop":
            before = words[-1] if words else ""
            # "I." and "A." are far more often words than initials.
            is_initial = len(before) == 1 and before not in "ia" and token[-2:-1].isupper()
            if text != "." or not (before in _TITLES or is_initial):
                words.append(END)
        elif text in known:
            words.append(text)
        elif piece.lastgroup == "tag":
            words.append(END if text in (START, END) else UNKNOWN)
        else:
            words += _JOINT.split(text)
    return words


def sentence_words(text: str, known: Container[str] = ()) -> list[str]:
    """The words of text that counts as one sentence, whatever its punctuation."""
    return [word for token in text.split() for word in prose_words(token, known) if word != END]


@cache
def _pieces() -> re.Pattern[str]:
    run = rf"(?: [^\W_] | [{combining_marks()}{JOINERS}] )+"
    return re.compile(
        rf"""(?P<tag> </?[\w-]+> )
        | (?: [^\W\d_] \. ){{2,}} (?!\w)
        | (?: (?<! [-+\w.)] ) [-+]? [$£€¥₹]? \.? (?=\d) | [$£€¥₹] (?=\d) )?
          {run} (?: (?: ['&-] | (?<=\d) [.,:/] (?=\d) | (?<!\d) : (?!\d) ) {run} )*
          (?: (?<=\d) (?: [%$£€¥₹¢] (?!\d) | ° (?: [cf] (?!\w) )? ) )?
        | [$£€¥₹] | ° [cf]? (?!\w)
        | (?P<stop> [{_STOPS}]+ (?![0-9a-z]) )""",
        re.VERBOSE,
    )
