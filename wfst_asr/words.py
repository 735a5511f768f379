"""How words are spelled, on which grammars, language models and lexicons have to agree."""

import unicodedata

EPSILON_SYMBOL = "<eps>"

# The word of G that stands for any stretch of speech. It is never part of a result's text.
ANY_SPEECH = "<garbage>"
# The word of G for one or more free words, which a language model then finds.
DICTATION = "<dictation>"
OPEN_SPEECH = (ANY_SPEECH, DICTATION)

# Soft hyphen, zero-width spaces, marks of direction, and the selectors of an emoji's look.
# The joiners U+200C and U+200D are not here: they are part of Persian and Indic spelling.
INVISIBLES = "".join(
    map(chr, (0xAD, 0x61C, 0x200B, 0x200E, 0x200F, 0xFE0E, 0xFE0F, 0xFEFF))
) + "".join(map(chr, (*range(0x202A, 0x202F), *range(0x2060, 0x206A))))

_APOSTROPHES_AND_INVISIBLES = str.maketrans(
    dict.fromkeys("\u2018\u2019\u02bc\u00b4", "'") | dict.fromkeys(INVISIBLES)
)
_SPOKEN_SYMBOLS = "°℃℉№"
_BULLETS_AND_ARROWS = "•‣·†‡←→↔⇒\u20e3"


def is_decoration(character: str) -> bool:
    """Whether nobody says it: an emoji, a bullet, a trade mark, or an invisible or control code."""
    if character in _BULLETS_AND_ARROWS:
        return True
    # An emoji newer than Python's tables is unassigned.
    kinds = ("So", "Sk", "Cf", "Cc", "Co", "Cn")
    return unicodedata.category(character) in kinds and character not in _SPOKEN_SYMBOLS


def fold(text: str) -> str:
    """The text in the one spelling that words are compared in."""
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFC", text.translate(_APOSTROPHES_AND_INVISIBLES).lower())
