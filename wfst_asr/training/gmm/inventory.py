"""Choosing a model's units, and writing the corpus's words in them."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise, takewhile

from wfst_asr.acoustic.topology import Shape, Topology
from wfst_asr.errors import LexiconError, UnknownWordsError, UsageError
from wfst_asr.language_tags import primary
from wfst_asr.lexicon import Lexicon, Pronunciation, Readings, pronounce
from wfst_asr.lexicon.entries import Variants
from wfst_asr.lexicon.expressions import S_ENDING
from wfst_asr.lexicon.phones import ENGLISH_PHONES, PhoneSet
from wfst_asr.lexicon.units import HALF, JOINT, Units, demisyllables, is_vowel, letters
from wfst_asr.lexicon.vocabulary import spell
from wfst_asr.numerals import language_of
from wfst_asr.training.transcript_graph import Pronunciations

Piece = tuple[str, int]  # A phone, and one of its states.

SILENCE = "SIL"
MAX_UNITS = 2000
_ENGLISH_SHARE = 0.85  # Of the running words. CMU's names include half of a German text's.


@dataclass(frozen=True, eq=False)
class Inventory:
    """`pieces` says which phone's state each state of a unit starts from."""

    names: tuple[str, ...]
    fillers: tuple[str, ...]
    shapes: tuple[Shape, ...]
    pieces: tuple[tuple[Piece, ...], ...]
    pronunciations: Pronunciations
    units: Units
    lexicon: Lexicon  # The user's and the corpus's words, unless the units need no phones.
    guessed: dict[str, tuple[str, ...]]


def choose_inventory(
    counts: Mapping[str, int], lexicon: Lexicon, kind: str, topology: Topology, least: int
) -> Inventory:
    """For words said so many times. A unit of several phones needs `least` examples."""
    fillers, words = (SILENCE,), sorted(counts)
    if not words:
        raise UsageError("the transcripts have no words to train on")
    alphabet = tuple(
        sorted({p for variants in lexicon.values() for v in variants for p in v.phones})
    )
    language, needs_phones = _language(counts, lexicon), kind not in ("words", "graphemes")
    known = lexicon
    # A few English words laid over the default dictionary do not limit its phones.
    if (primary(language) == "en" or (language is None and needs_phones)) and all(
        map(PhoneSet([*ENGLISH_PHONES, SILENCE]).__getitem__, alphabet)
    ):
        alphabet, known = (*ENGLISH_PHONES, SILENCE), Lexicon.english().overlay(lexicon)
    said, guessed = _pronounce(words, known.in_language(language), alphabet, kind)
    entries, usual = _entries(said), {word: next(iter(said[word])).phones for word in words}
    if kind in ("auto", "demisyllables") and any(
        HALF in phone or JOINT in phone for phones in usual.values() for phone in phones
    ):
        raise LexiconError(f"{kind} units need phones without {JOINT} or {HALF} in their names")
    phones = tuple(
        sorted({p for v in entries.values() for way in v for p in way.phones} - {*fillers})
    )
    examples: Counter[tuple[str, ...]] = Counter()
    for word in words:
        examples[usual[word]] += counts[word]

    onsets: tuple[str, ...] = ()
    parts: dict[str, tuple[str, ...]] = {phone: (phone,) for phone in phones}
    if kind == "words":
        parts = usual
    elif kind == "auto":
        parts |= {JOINT.join(unit): unit for unit in _merge_frequent(examples, least)}
    elif kind == "demisyllables":
        heads = (tuple(takewhile(lambda p: not is_vowel(p), example)) for example in examples)
        onsets = tuple(sorted({JOINT.join(head) for head in heads if head}))
        parts = {JOINT.join(unit): unit for unit in _frequent_halves(examples, onsets, least)}
        singles = [s for p in phones for s in ((p + HALF, HALF + p) if is_vowel(p) else (p,))]
        parts |= {single: (single,) for single in singles}
    if len(parts) > MAX_UNITS:
        raise UsageError(
            f"that makes {len(parts)} units, and a model has at most {MAX_UNITS}; "
            "choose auto units, or ask for more examples of each"
        )
    names = (*fillers, *sorted(parts))
    if unknown := sorted(set(topology.units).difference(names)):
        raise UsageError(f"the topology names {unknown}, but the units are: {' '.join(names)}")

    saved = (lexicon.overlay(entries) if needs_phones else Lexicon()).in_language(language)
    units = Units(kind, names, alphabet, onsets)
    said = units.pronounce(words, saved).pronunciations
    shapes, pieces = zip(*(_states(n, parts.get(n), topology) for n in names), strict=True)
    return Inventory(names, fillers, shapes, pieces, said, units, saved, guessed)


def _language(counts: Mapping[str, int], lexicon: Lexicon) -> str | None:
    """The lexicon's, or else what the transcripts show."""
    if lexicon.language:
        return lexicon.language
    english = sum(count for word, count in counts.items() if word in Lexicon.english())
    return "en" if english >= _ENGLISH_SHARE * sum(counts.values()) else language_of(counts)


def _pronounce(
    words: list[str], lexicon: Lexicon, phones: tuple[str, ...], kind: str
) -> tuple[Pronunciations, dict[str, tuple[str, ...]]]:
    """In phones, or in letters for graphemes and for whole words that have no pronunciation."""
    if kind == "graphemes":
        signs = spell([word for word in words if not letters(word)], _in_letters, lexicon.language)
        if unknown := [word for word, ways in signs.items() if not ways]:
            raise UnknownWordsError(f"these words have no letters: {' '.join(unknown)}", unknown)
        return {word: _in_letters(word) or signs[word] for word in words}, {}
    if kind == "words":
        spelled = {word: (Pronunciation(letters(word) or (word,)),) for word in words}
        return {word: lexicon.get(word, ())[:1] or spelled[word] for word in words}, {}
    try:
        found = pronounce(words, lexicon, phones=phones)
    except UnknownWordsError as error:
        message = f"{error.message}; or train on graphemes, which need no dictionary"
        raise UnknownWordsError(message, error.words) from None
    return found.pronunciations, found.guessed


def _in_letters(word: str) -> Variants:
    return (Pronunciation(found),) if (found := letters(word)) else ()


def _entries(said: Pronunciations) -> dict[str, Variants]:
    """For a lexicon. A token of several spoken words is spelled out again from those."""
    tokens = [ways for ways in said.values() if isinstance(ways, Readings)]
    parts = (word for ways in tokens for state in ways.states() for word, _, _ in state.arcs)
    spoken = {word.text: word.variants for word in parts if not word.text.endswith(S_ENDING)}
    return spoken | {word: ways for word, ways in said.items() if not isinstance(ways, Readings)}


def _merge_frequent(examples: Counter[tuple[str, ...]], least: int) -> set[tuple[str, ...]]:
    """Join the commonest pair of neighbours in words, again and again, while it has the data."""
    spellings: dict[tuple[str, ...], list[tuple[str, ...]]]
    spellings = {word: [(phone,) for phone in word] for word in examples}
    pairs: Counter[tuple[tuple[str, ...], tuple[str, ...]]] = Counter()
    homes = defaultdict(set)

    def count(word: tuple[str, ...], sign: int) -> None:
        for pair in pairwise(spellings[word]):
            pairs[pair] += sign * examples[word]
            homes[pair].add(word)

    for word in examples:
        count(word, 1)
    for _ in range(MAX_UNITS // 2):
        pair = max(pairs, key=lambda pair: (pairs[pair], pair), default=None)
        if pair is None or pairs[pair] < least:
            break
        for word in homes.pop(pair):
            count(word, -1)
            merged: list[tuple[str, ...]] = []
            for unit in spellings[word]:
                joins = merged and (merged[-1], unit) == pair
                merged.append(merged.pop() + unit if joins else unit)
            spellings[word] = merged
            count(word, 1)
    uses: Counter[tuple[str, ...]] = Counter()
    for word, units in spellings.items():
        for unit in units:
            uses[unit] += examples[word]
    return {unit for unit, total in uses.items() if total >= least}


def _frequent_halves(
    examples: Counter[tuple[str, ...]], onsets: tuple[str, ...], least: int
) -> list[tuple[str, ...]]:
    uses: Counter[tuple[str, ...]] = Counter()
    for word, total in examples.items():
        for half in demisyllables(word, onsets):
            uses[half] += total
    return [half for half, total in uses.items() if total >= least]


def _states(
    name: str, parts: tuple[str, ...] | None, topology: Topology
) -> tuple[Shape, tuple[Piece, ...]]:
    """A unit's shape, and the piece behind each state. A filler has no parts."""
    if parts is None:
        shape = topology.units.get(name, topology.silence)
        return shape, tuple((name, i) for i in range(shape.states))
    pieces = []
    for part in parts:
        phone = part.strip(HALF) or part
        count = topology.units.get(phone, topology.phone).states
        first = count // 2 if part == HALF + phone else 0
        end = max(count // 2, 1) if part == phone + HALF else count
        pieces += [(phone, i) for i in range(first, end)]
    shape = topology.shape(name, len(pieces))
    return shape, tuple(pieces[i * len(pieces) // shape.states] for i in range(shape.states))
