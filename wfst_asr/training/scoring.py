"""Word and sentence error rates, with alignments and a confidence interval."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from wfst_asr.errors import UsageError
from wfst_asr.training.corpus import Recording, transcript_words

Transcript = str | Sequence[str] | Recording
Transcripts = Mapping[str, Transcript] | Iterable[Transcript]
Kind = Literal["correct", "substitution", "deletion", "insertion"]

_RESAMPLINGS = 10_000
_KINDS: dict[str, Kind] = {
    "equal": "correct",
    "substitute": "substitution",
    "delete": "deletion",
    "insert": "insertion",
}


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
    """Rates are fractions. `missing` has the ids without a hypothesis, scored as empty."""

    utterances: tuple[UtteranceScore, ...]
    words: int
    substitutions: int
    deletions: int
    insertions: int
    missing: tuple[str, ...]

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
    references: Transcripts, hypotheses: Transcripts, *, same: Iterable[Iterable[str]] = ()
) -> Score:
    """Compare transcripts, by id if the hypotheses are a mapping, and otherwise in order.

    A transcript is text, a list of words or a `Recording`, so the references may be a `Corpus`.
    Each group in `same` counts as one word: `same=[("o", "oh")]`.
    """
    import jiwer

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
    if not any(truth.values()):
        raise UsageError("the references have no words, so there is no error rate")

    canonical = _representatives(same)
    sides = list(truth.values()), [heard.get(key, ()) for key in truth]
    texts = [[" ".join(canonical.get(w, w) for w in words) for words in side] for side in sides]
    utterances = []
    for key, said, got, chunks in zip(
        truth, *sides, jiwer.process_words(texts[0], texts[1]).alignments, strict=True
    ):
        pairs: list[Pair] = []
        for chunk in chunks:
            left = said[chunk.ref_start_idx : chunk.ref_end_idx]
            right = got[chunk.hyp_start_idx : chunk.hyp_end_idx]
            columns = zip(left or [""] * len(right), right or [""] * len(left), strict=True)
            pairs += (Pair(_KINDS[chunk.type], *column) for column in columns)
        utterances.append(UtteranceScore(key, tuple(pairs)))
    counts = Counter(pair.kind for utterance in utterances for pair in utterance.alignment)
    return Score(
        tuple(utterances),
        sum(map(len, truth.values())),
        counts["substitution"],
        counts["deletion"],
        counts["insertion"],
        tuple(key for key in truth if key not in heard),
    )


def _by_id(transcripts: Transcripts) -> dict[str, tuple[str, ...]]:
    if isinstance(transcripts, str):
        transcripts = [transcripts]
    if isinstance(transcripts, Mapping):
        return {str(key): _words(value) for key, value in transcripts.items()}
    keyed = [(t.id if isinstance(t, Recording) else str(i), t) for i, t in enumerate(transcripts)]
    if len(dict(keyed)) < len(keyed):
        raise UsageError("two of the recordings have the same id")
    return {key: _words(transcript) for key, transcript in keyed}


def _words(transcript: Transcript) -> tuple[str, ...]:
    if isinstance(transcript, Recording):
        return transcript.words
    return transcript_words(transcript if isinstance(transcript, str) else " ".join(transcript))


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
