"""How words are spelled, on which grammars, language models and lexicons have to agree."""

import unicodedata

EPSILON_SYMBOL = "<eps>"

# The word of G that stands for any stretch of speech. It is never part of a result's text.
ANY_SPEECH = "<garbage>"

_APOSTROPHES_AND_INVISIBLES = str.maketrans(
    dict.fromkeys("\u2018\u2019\u02bc\u00b4", "'") | dict.fromkeys("\u200b\ufeff\u00ad")
)


def fold(text: str) -> str:
    """The text in the one spelling that words are compared in."""
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFC", text.translate(_APOSTROPHES_AND_INVISIBLES).lower())
