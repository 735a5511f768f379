"""How a language model spells its words."""

import unicodedata

START, END, UNKNOWN = "<s>", "</s>", "<unk>"

_APOSTROPHES = str.maketrans(
    dict.fromkeys("\u2018\u2019\u02bc", "'") | dict.fromkeys("\u200b\ufeff\u00ad")
)


def fold(text: str) -> str:
    """The text in the one spelling that words are compared in."""
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFC", text.translate(_APOSTROPHES).lower())
