"""The default dictionary, searched in place: a grammar needs few of its 126,000 words."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from wfst_asr.lexicon.entries import Entry
from wfst_asr.lexicon.formats import parse

# By then the searches have taken about as long as parsing the whole file does.
_SEARCHES_BEFORE_PARSING = 10_000


class SortedDictionary(Mapping[str, Sequence[Entry]]):
    """CMU text in lower case without comments, its lines in the byte order of their words."""

    def __init__(self, text: bytes) -> None:
        self._text = text
        self._searches = 0

    def __getitem__(self, word: str) -> Sequence[Entry]:
        self._searches += 1
        if self._searches > _SEARCHES_BEFORE_PARSING:
            return self._parsed[word]
        key = word.encode(errors="replace")
        text = self._text
        start = bisect_left(range(len(text)), key, key=self._word_at)
        entries = []
        while start < len(text) and self._word_at(start) == key:
            line = text[start : text.find(b"\n", start) + 1 or None]
            entries.append(Entry(line.partition(b" ")[2].decode()))
            start += len(line)
        if not entries:
            raise KeyError(word)
        return entries

    def __iter__(self) -> Iterator[str]:
        return iter(self._parsed)

    def __len__(self) -> int:
        return len(self._parsed)

    def _word_at(self, offset: int) -> bytes:
        text = self._text
        start = text.rfind(b"\n", 0, offset) + 1
        return text[start : text.find(b" ", start)].partition(b"(")[0]

    @cached_property
    def _parsed(self) -> dict[str, list[Entry]]:
        return parse(self._text.decode())
