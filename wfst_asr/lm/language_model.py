"""The `LanguageModel` that users hold."""

from __future__ import annotations

import hashlib
import json
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from os import PathLike
from types import MappingProxyType
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from wfst_asr.errors import LanguageModelError, UsageError
from wfst_asr.fst import EPSILON_SYMBOL, BackoffAutomaton, WordAcceptor
from wfst_asr.lm.classes import categories
from wfst_asr.lm.classes.categories import Category, Members, token
from wfst_asr.lm.classes.expansion import expand
from wfst_asr.lm.classes.segmenting import Reading, Spotter, read_sentence
from wfst_asr.lm.estimation import training
from wfst_asr.lm.estimation.interpolation import interpolate
from wfst_asr.lm.estimation.pruning import prune_by_entropy
from wfst_asr.lm.formats import files
from wfst_asr.lm.model import COST_PER_LOG10, NGramModel
from wfst_asr.lm.perplexity import Perplexity, word_costs
from wfst_asr.lm.text.corpus import Paths, read_text
from wfst_asr.lm.text.tokenization import sentence_words
from wfst_asr.lm.trie import BOUNDARY
from wfst_asr.lm.words import END, START, UNKNOWN, folded_set
from wfst_asr.storage import StrPath, english_data, open_archive, save_archive
from wfst_asr.words import fold, known_spelling

ENGLISH = "en-us"

_KIND, _VERSION = "language model", 1


@dataclass(frozen=True, eq=False, repr=False)
class LanguageModel:
    """A back-off n-gram model. Immutable, and safe among threads. Make one with `load` or `train`.

    `words` are in lower case, and word i has label i. Entry 0 stands for the sentence boundary and
    for epsilon. If the model has `<unk>`, that comes last. Each of `classes` is the word `<name>`.
    """

    words: tuple[str, ...]
    ngrams: NGramModel
    classes: Mapping[str, Category] = field(default_factory=dict)

    def __post_init__(self) -> None:
        words = self.words
        if not (
            len(words) == len(set(words)) == self.ngrams.trie.num_words
            and set(map(type, words)) == {str}
            and words[0] == EPSILON_SYMBOL
            and UNKNOWN not in words[:-1]
        ):
            raise LanguageModelError("the words do not fit the n-grams")
        for array in files.to_arrays(self.ngrams).values():
            array.flags.writeable = False
        object.__setattr__(self, "classes", MappingProxyType(dict(self.classes)))
        self._spotters  # noqa: B018  Building them checks the classes.

    @classmethod
    def load(cls, source: StrPath) -> Self:
        """Read "en-us", an ARPA file (plain or compressed), Sphinx's .lm.bin or DMP, or ours."""
        if not isinstance(source, str | PathLike):
            raise UsageError(f'expected a path or "{ENGLISH}", not {source!r:.60}')
        if isinstance(source, str) and source.lower() == ENGLISH:
            source = english_data() / "en-us.lm.bin"
        if named := files.read_ngrams(source):
            return cls(tuple(named[0]), named[1])
        with open_archive(source, _KIND, _VERSION) as (header, arrays):
            saved = cls.from_archive(header, arrays)
        # It may have been saved when words were folded otherwise.
        if (folded := [fold(word) or word for word in saved.words]) == list(saved.words):
            return saved
        words, ngrams = files.in_one_case(folded, saved.ngrams)
        return cls(tuple(words), ngrams, saved.classes)

    @classmethod
    def train(
        cls,
        paths: Paths | None = None,
        *,
        sentences: Iterable[str] | None = None,
        order: int = 3,
        smoothing: str = "kneser-ney",
        max_words: int | None = None,
        vocabulary: Iterable[str] | None = None,
        classes: Mapping[str, Members] | None = None,
        normalize: bool = True,
        wrapped: bool | None = None,
    ) -> Self:
        """Estimate from text files, folders and tar archives, or from strings.

        Words outside `vocabulary` or the `max_words` most frequent count as `<unk>`. Without
        `normalize`, each line is a sentence of words between blanks. `wrapped` says whether
        sentences run on across lines; by default each file's punctuation decides.
        """
        training.check_options(order, smoothing, max_words)
        allowed = None if vocabulary is None else folded_set(vocabulary)
        named = categories.as_categories(classes or {})
        tokens = set(map(token, named))
        known = tokens | (allowed or set()) - {START, END, EPSILON_SYMBOL}
        text = read_text(paths, sentences, normalize=normalize, wrapped=wrapped, known=known)
        text, named = categories.mark_members(text, named)
        words = training.choose_words(text, allowed, max_words, tokens)
        return cls(words, training.estimate(text, words, order, smoothing), named)

    def save(self, path: StrPath) -> None:
        """Write ARPA, compressed if the name ends in .gz, .bz2 or .xz.

        A name that ends in .ngram gets our own format, which loads faster and holds classes.
        """
        if files.is_archive_name(path, bool(self.classes)):
            save_archive(path, _KIND, _VERSION, *self.to_archive())
        else:
            files.save_arpa(path, self.words, self.ngrams)

    def to_archive(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        """Fields and arrays for `storage.save_archive`."""
        header = {"words": self.words, "classes": categories.to_json(self.classes)}
        return header, files.to_arrays(self.ngrams)

    @classmethod
    def from_archive(cls, header: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> Self:
        classes = categories.from_json(header["classes"])
        return cls(tuple(header["words"]), files.from_arrays(arrays), classes)

    @property
    def order(self) -> int:
        """The length of the longest n-grams."""
        return len(self.ngrams.trie.levels)

    @property
    def counts(self) -> tuple[int, ...]:
        """The number of n-grams of each order, as an ARPA file has them."""
        first, *others = (level.stop - level.start for level in self.ngrams.trie.levels)
        return first + 1, *others

    @cached_property
    def spoken_words(self) -> tuple[str, ...]:
        """The words that need a pronunciation: not `<unk>`, and for a class its own words."""
        silent = {EPSILON_SYMBOL, UNKNOWN, *map(token, self.classes)}
        inner = (word for _, s in self._spotters.values() for word in s.acceptor.words)
        return tuple(word for word in dict.fromkeys((*self.words, *inner)) if word not in silent)

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the whole content."""
        header, arrays = self.to_archive()
        digest = hashlib.sha256(json.dumps(header).encode())
        for array in arrays.values():
            digest.update(array.data)
        return digest.hexdigest()

    @cached_property
    def automaton(self) -> BackoffAutomaton:
        """The n-grams over the labels of `words`, with exact back-off. A class is one label."""
        return self.ngrams.automaton()

    def acceptor(self) -> WordAcceptor:
        """G over the spoken words. Its epsilon arcs back off, or enter or leave a class."""
        spoken = self.restricted(self.spoken_words)
        base = WordAcceptor(spoken.automaton.to_fst(), spoken.words)
        inner = {token(name): spotter.acceptor for name, (_, spotter) in self._spotters.items()}
        return expand(base, inner) if inner else base

    def restricted(self, words: Iterable[str]) -> Self:
        """The model without any other word. A sentence of these words keeps its probability.

        Classes stay whole.
        """
        wanted = {EPSILON_SYMBOL, *folded_set(words), *map(token, self.classes)}
        keep = np.array([fold(word) in wanted for word in self.words])
        if keep.all():
            return self
        kept = tuple(compress(self.words, keep))
        return replace(self, words=kept, ngrams=self.ngrams.over_words(keep))

    def pruned(self, threshold: float = 0.0, *, max_ngrams: int | None = None) -> Self:
        """Without the n-grams that each lower perplexity by less than the fraction `threshold`,
        such as 1e-7, and with at most `max_ngrams`. Unigrams always stay.
        """
        if not threshold >= 0 or (max_ngrams is not None and max_ngrams < 1):
            raise UsageError("the threshold and the number of n-grams must be positive")
        return replace(self, ngrams=prune_by_entropy(self.ngrams, threshold, max_ngrams))

    def mixed(self, other: LanguageModel, weight: float = 0.5) -> Self:
        """The interpolation of two models, over the words of both. `other` has the `weight`."""
        if not 0 < weight < 1:
            raise UsageError(f"the weight must be between 0 and 1, not {weight}")
        classes = categories.union(self.classes, other.classes)
        words = sorted(dict.fromkeys(self.words + other.words), key=UNKNOWN.__eq__)
        labels = {word: label for label, word in enumerate(words)}
        parts = [
            (model.ngrams, np.array([labels[word] for word in model.words], np.int32), share)
            for model, share in ((self, 1 - weight), (other, weight))
        ]
        return type(self)(tuple(words), interpolate(parts, len(words)), classes)

    def with_classes(self, classes: Mapping[str, Members]) -> Self:
        """The same n-grams, in which each word `<name>` stands for the given members."""
        return replace(self, classes={**self.classes, **categories.as_categories(classes)})

    def log10_prob(self, sentence: str | Iterable[str]) -> float:
        """The base-ten log probability of text or a list of words, with `<s>` and `</s>`.

        An unknown word counts as `<unk>`. In a model without that, the result is minus infinity.
        """
        words = self._words_of(sentence)
        if not self.classes:
            text = [self._labels.get(word, self._unknown_label) for word in words]
            costs = word_costs(self.automaton, np.array([*text, BOUNDARY], np.int32))
            return float(costs.sum() / COST_PER_LOG10)
        reading = self._read(words)
        if reading.unknown_words and UNKNOWN not in self._labels:
            return -math.inf
        return reading.total_cost / COST_PER_LOG10

    def perplexity(
        self,
        paths: Paths | None = None,
        *,
        sentences: Iterable[str] | None = None,
        normalize: bool = True,
        wrapped: bool | None = None,
    ) -> Perplexity:
        """On text that is read as `train` reads it."""
        text = read_text(paths, sentences, normalize=normalize, wrapped=wrapped, known=self._known)
        if self.classes:
            readings = list(map(self._read, text.sentences()))
            count = sum(reading.unknown_words for reading in readings)
            unknown_cost = sum(reading.unknown_cost for reading in readings)
            known_cost = sum(reading.total_cost for reading in readings) - unknown_cost
        else:
            labels = text.relabelled(self._labels, self._unknown_label)
            costs, unknown = word_costs(self.automaton, labels), labels == self._unknown_label
            count = int(np.count_nonzero(unknown))
            unknown_cost, known_cost = float(costs[unknown].sum()), float(costs[~unknown].sum())
        has_unknown = UNKNOWN in self._labels
        return Perplexity.of(text.labels, known_cost, count, unknown_cost if has_unknown else None)

    def slots(self, sentence: str | Iterable[str]) -> dict[str, Any]:
        """The value of each class in the sentence's likeliest reading, with a grammar's own slots.

        A slot that is filled several times holds a list.
        """
        if not self.classes:
            return {}
        words = self._words_of(sentence)
        spans = self._read(words).spans
        return categories.slots_of(
            (n, self.classes[n].parse_words(words[i:j])) for n, i, j in spans
        )

    def _read(self, words: list[str]) -> Reading:
        return read_sentence(words, self.automaton, self._labels, self._spotters)

    def _words_of(self, sentence: str | Iterable[str]) -> list[str]:
        if isinstance(sentence, str):
            return sentence_words(sentence, self._known)
        words = (known_spelling(word, self._known) for word in sentence)
        return [word for word in words if word not in (START, END)]

    @cached_property
    def _labels(self) -> dict[str, int]:
        """A saved recognizer has its words as its release folded them, so both spellings count."""
        labels = {word: label for label, word in enumerate(self.words) if label}
        return {fold(word): labels[word] for word in labels if not word.isascii()} | labels

    @property
    def _unknown_label(self) -> int:
        return self._labels.get(UNKNOWN, len(self.words))

    @cached_property
    def _known(self) -> frozenset[str]:
        return frozenset((*self._labels, *self.spoken_words))

    @cached_property
    def _spotters(self) -> dict[str, tuple[int, Spotter]]:
        spotters = {}
        for name, category in self.classes.items():
            if token(name) not in self._labels:
                raise LanguageModelError(f"the model has no word {token(name)} for that class")
            spotters[name] = self._labels[token(name)], Spotter(name, category.acceptor())
        return spotters

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.words, self.ngrams, dict(self.classes))

    def __repr__(self) -> str:
        size = f"{len(self.words) - 1} words, {sum(self.counts)} n-grams"
        return f"<LanguageModel: order {self.order}, {size}>"
