"""Word and sentence error rates, with alignments and a confidence interval."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Literal, NamedTuple

import numpy as np

from wfst_asr.errors import UsageError
from wfst_asr.training.corpus import Recording, transcript_words
from wfst_asr.training.word_networks import MAX_CELLS, Arc, WordNetwork, align_networks

Transcript = str | Sequence[str] | Recording
Transcripts = Mapping[str, Transcript] | Iterable[Transcript]
Kind = Literal["correct", "substitution", "deletion", "insertion"]

_RESAMPLINGS = 10_000
_SCLITE_COSTS = 4, 3  # Of a substitution, and of an insertion or a deletion.


class Pair(NamedTuple):
    """One column of an alignment. The side that has no word is ""."""

    kind: Kind
    reference: str
    hypothesis: str


@dataclass(frozen=True)
class UtteranceScore:
    id: str
    alignment: tuple[Pair, ...]

    @property
    def words(self) -> int:
        return sum(pair.kind != "insertion" for pair in self.alignment)

    @property
    def errors(self) -> int:
        return sum(pair.kind != "correct" for pair in self.alignment)

    def __str__(self) -> str:
        """The two sentences in columns, above S, D or I for each error."""
        columns = [("ref", "hyp", "")] + [
            (said or "*", heard or "*", "" if kind == "correct" else kind[0].upper())
            for kind, said, heard in self.alignment
        ]
        rows = (" ".join(c[row].ljust(max(map(len, c))) for c in columns) for row in range(3))
        return "\n".join([self.id, *(f"  {row}".rstrip() for row in rows)])


@dataclass(frozen=True)
class Score:
    """Rates are fractions. `missing` has the ids without a hypothesis, scored as empty.

    `notes` tell how files were read, where there was another way.
    """

    utterances: tuple[UtteranceScore, ...]
    words: int
    substitutions: int
    deletions: int
    insertions: int
    missing: tuple[str, ...]
    notes: tuple[str, ...] = ()

    @property
    def errors(self) -> int:
        return self.substitutions + self.deletions + self.insertions

    @property
    def word_error_rate(self) -> float:
        return self.errors / self.words

    @property
    def wrong_sentences(self) -> int:
        return sum(utterance.errors > 0 for utterance in self.utterances)

    @property
    def sentence_error_rate(self) -> float:
        return self.wrong_sentences / len(self.utterances)

    def interval(self, confidence: float = 0.95) -> tuple[float, float]:
        """Of the word error rate, by a bootstrap over utterances (Bisani and Ney, 2004)."""
        if not 0 < confidence < 1:
            raise UsageError("confidence lies between 0 and 1")
        # Drawing how often each (errors, words) pair occurs costs the same for any corpus size.
        kinds, counts = np.unique(
            [(u.errors, u.words) for u in self.utterances], axis=0, return_counts=True
        )
        random = np.random.default_rng(0)
        draws = random.multinomial(counts.sum(), counts / counts.sum(), _RESAMPLINGS)
        errors, words = (draws @ kinds).T
        tail = (1 - confidence) / 2
        low, high = np.quantile(errors / np.maximum(words, 1), [tail, 1 - tail])
        return float(low), float(high)

    def summary(self) -> dict[str, float | list[float]]:
        """The figures, ready for JSON."""
        return {
            "word_error_rate": self.word_error_rate,
            "interval": list(self.interval()),
            "sentence_error_rate": self.sentence_error_rate,
            "words": self.words,
            "errors": self.errors,
            "substitutions": self.substitutions,
            "deletions": self.deletions,
            "insertions": self.insertions,
            "sentences": len(self.utterances),
            "wrong_sentences": self.wrong_sentences,
        }

    def __str__(self) -> str:
        low, high = self.interval()
        return (
            f"word errors      {self.word_error_rate:.2%} ({self.errors} of {self.words}: "
            f"{self.substitutions} substituted, {self.deletions} deleted, "
            f"{self.insertions} inserted)\n"
            f"95% interval     {low:.2%} to {high:.2%}\n"
            f"sentence errors  {self.sentence_error_rate:.2%} "
            f"({self.wrong_sentences} of {len(self.utterances)})"
        )


def score(
    references: Transcripts,
    hypotheses: Transcripts,
    *,
    same: Iterable[Iterable[str]] = (),
    sclite: bool = False,
    optional: bool = False,
) -> Score:
    """Compare transcripts, by id if the hypotheses are a mapping, and otherwise in order.

    A transcript is text, a list of words or a `Recording`, so the references may be a `Corpus`.
    Each group in `same` counts as one word: `same=[("o", "oh")]`. Text may have alternatives, as in
    "{ a / the / @ }", where @ is no word. With `optional`, a word such as "(uh)" may be left out.
    Errors are the fewest possible, or with `sclite` those that it finds with its unequal costs.
    """
    truth = _by_id(references)
    if isinstance(hypotheses, Mapping):
        heard = _by_id(hypotheses)
    elif len(in_order := list(_by_id(hypotheses).values())) == len(truth):
        heard = dict(zip(truth, in_order, strict=True))
    else:
        raise UsageError(f"there are {len(truth)} references but {len(in_order)} hypotheses")
    if unknown := [key for key in heard if key not in truth]:
        shown = ", ".join(map(repr, unknown[:10]))
        raise UsageError(f"{len(unknown)} of the hypotheses have no reference: {shown}")

    canonical, numbers = _representatives(same), dict[str, int]()

    def number(word: str) -> int:
        return numbers.setdefault(canonical.get(word, word), len(numbers))

    utterances = []
    for key, text in truth.items():
        try:
            columns = _align(*_networks(text, heard.get(key, ""), optional), number, sclite)
        except UsageError as error:
            raise UsageError(f"{key}: {error.message}") from None
        utterances.append(UtteranceScore(key, tuple(_pair(*each, number) for each in columns)))
    if not (words := sum(utterance.words for utterance in utterances)):
        raise UsageError("the references have no words, so there is no error rate")
    counts = Counter(pair.kind for utterance in utterances for pair in utterance.alignment)
    return Score(
        tuple(utterances),
        words,
        counts["substitution"],
        counts["deletion"],
        counts["insertion"],
        tuple(key for key in truth if key not in heard),
    )


def _networks(said: str, heard: str, optional: bool) -> tuple[WordNetwork, WordNetwork]:
    """Capitals hide spellings, as STRASSE does, so each side is read in those of the other."""
    reference = WordNetwork.parse(said, (), optional)
    if said.isascii() and heard.isascii():
        return reference, WordNetwork.parse(heard, (), optional)
    hypothesis = WordNetwork.parse(heard, set(reference.words), optional)
    return WordNetwork.parse(said, set(hypothesis.words), optional), hypothesis


def _align(
    said: WordNetwork, heard: WordNetwork, number: Callable[[str], int], sclite: bool
) -> Iterable[tuple[Arc | None, Arc | None]]:
    is_small = len(said.arcs) * len(heard.arcs) <= MAX_CELLS
    if (sclite and is_small) or not (said.is_plain and heard.is_plain):
        return align_networks(said, heard, number, *(_SCLITE_COSTS if sclite else (1, 1)))
    from rapidfuzz.distance import Levenshtein

    left, right = ([arc for arc in side.arcs if arc.word] for side in (said, heard))
    chunks = Levenshtein.opcodes(*([number(arc.word) for arc in side] for side in (left, right)))
    sides = ((left[c.src_start : c.src_end], right[c.dest_start : c.dest_end]) for c in chunks)
    return (pair for words in sides for pair in zip_longest(*words))


def _pair(said: Arc | None, heard: Arc | None, number: Callable[[str], int]) -> Pair:
    """As in sclite, an optional word without a partner counts as a word that is correct."""
    words = said.word if said else "", heard.word if heard else ""
    if said and heard:
        return Pair(
            "correct" if number(said.word) == number(heard.word) else "substitution", *words
        )
    if any(arc and arc.is_optional for arc in (said, heard)):
        return Pair("correct", *words)
    return Pair("deletion" if said else "insertion", *words)


def _by_id(transcripts: Transcripts) -> dict[str, str]:
    if isinstance(transcripts, str):
        transcripts = [transcripts]
    if isinstance(transcripts, Mapping):
        return {str(key): _text(value) for key, value in transcripts.items()}
    keyed = [(t.id if isinstance(t, Recording) else str(i), t) for i, t in enumerate(transcripts)]
    if len(dict(keyed)) < len(keyed):
        raise UsageError("two of the recordings have the same id")
    return {key: _text(transcript) for key, transcript in keyed}


def _text(transcript: Transcript) -> str:
    if isinstance(transcript, Recording):
        return transcript.transcript
    return transcript if isinstance(transcript, str) else " ".join(transcript)


def _representatives(groups: Iterable[Iterable[str]]) -> dict[str, str]:
    """Groups that share a word are one group."""
    classes: dict[str, set[str]] = {}
    for group in groups:
        words = [] if isinstance(group, str) else [transcript_words(word) for word in group]
        if len(words) < 2 or any(len(word) != 1 for word in words):
            raise UsageError(f"{group!r} is not a group of two or more words, such as o and oh")
        merged = set().union(*(classes.get(word, {word}) for (word,) in words))
        classes.update(dict.fromkeys(merged, merged))
    return {word: min(group) for word, group in classes.items()}
