"""Looking words up for one acoustic model."""

from collections.abc import Sequence

from wfst_asr.errors import LexiconError, abridged
from wfst_asr.lexicon.entries import Entry, Pronunciation, Source
from wfst_asr.lexicon.lexicon import Lexicon, distinct
from wfst_asr.lexicon.phones import PhoneSet

_MAX_LISTED = 100


class Lookup:
    """Gives pronunciations in the model's phones, and collects those that it cannot say."""

    def __init__(self, lexicon: Lexicon, phones: PhoneSet) -> None:
        self.lexicon = lexicon
        self.phones = phones
        self._found: dict[str, tuple[Pronunciation, ...] | None] = {}
        self._faults: dict[str, None] = {}

    def knows(self, word: str) -> bool:
        return self.get(word) is not None

    def get(self, word: str) -> tuple[Pronunciation, ...] | None:
        """None for an unknown word, and empty if the model can say none of its pronunciations."""
        if word not in self._found:
            found = self._find(word)
            variants = None
            if found:
                source, entries = found
                variants = distinct(v for e in entries if (v := self._convert(word, e, source)))
            self._found[word] = variants
        return self._found[word]

    def require(self, word: str) -> None:
        """Count it as a fault if the word is known and cannot be said."""
        if self.get(word) == () and (found := self._find(word)):
            for entry in found[1]:
                self._note(word, entry, found[0])

    def check(self) -> None:
        """Raise one error for all the faults so far."""
        if self._faults:
            raise LexiconError(
                "the acoustic model lacks phones that these pronunciations use:\n  "
                + "\n  ".join(abridged(self._faults, _MAX_LISTED))
                + f"\nwrite them in your lexicon with its phones: {' '.join(self.phones.names)}"
            )

    def _find(self, word: str) -> tuple[Source, Sequence[Entry]] | None:
        """Where a colon marks a long vowel, a list of phrases has lost it as punctuation."""
        return self.lexicon.find(word, f"{word}:")

    def _convert(self, word: str, entry: Entry, source: Source) -> Pronunciation | None:
        if phones := self.phones.spell(entry.phones.split()):
            return Pronunciation(phones, entry.cost)
        # Users cannot correct the default dictionary, and another variant may do.
        if not source.built_in:
            self._note(word, entry, source)
        return None

    def _note(self, word: str, entry: Entry, source: Source) -> None:
        lacking = dict.fromkeys(p for p in entry.phones.split() if self.phones[p] is None)
        fault = LexiconError(f"{word}: {' '.join(lacking)}", source.path, entry.line)
        self._faults[str(fault)] = None
