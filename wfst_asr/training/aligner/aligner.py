"""Aligning a file, or a corpus on many workers."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from wfst_asr.errors import Error, UnknownWordsError, UsageError
from wfst_asr.frontend import Audio, AudioSource, read_audio
from wfst_asr.grammar.text import capitalized_words, without_punctuation
from wfst_asr.lexicon import Lexicon, Vocabulary
from wfst_asr.recognition import Model
from wfst_asr.recognition.model import SHIPPED, ModelSource
from wfst_asr.storage import StrPath
from wfst_asr.training.aligner.alignment import Alignment
from wfst_asr.training.aligner.search import AlignmentError, AlignmentSearch
from wfst_asr.training.aligner.text import Text
from wfst_asr.training.corpus import Recording
from wfst_asr.training.workers import Workers

Batch = list[tuple[Recording, Text]]

_BATCH_SECONDS = 300


class Aligner:
    """Speech that a transcript lacks becomes a gap, and words that nobody says are marked so.

    Words that no dictionary has are guessed. A recording fails if its `mismatch` is above
    `max_mismatch`; infinity accepts any transcript.
    """

    def __init__(
        self,
        model: ModelSource = None,
        *,
        lexicon: Mapping[str, Any] | StrPath | None = None,
        max_mismatch: float = 3.5,
    ) -> None:
        if not max_mismatch >= 0:
            raise UsageError(f"the mismatch allowed must be 0 or more, not {max_mismatch}")
        self.model, self._max_mismatch = Model.load(model), max_mismatch
        self._lexicon = self.model.lexicon.overlay(lexicon)
        self._known = self._lexicon.own()  # Capitals hide no English spelling.
        # A worker reads a model that is on disk itself, once.
        self._source: ModelSource = None
        if isinstance(model, (str, os.PathLike)):
            is_name = model in SHIPPED or not Path(model).exists()
            self._source = model if is_name else Path(model).absolute()
        elif model is not None:
            self._source = replace(self.model, words=Lexicon())  # Batches bring their own.
        self._search = AlignmentSearch(self.model, max_mismatch)

    def align(
        self,
        audio: AudioSource | Audio,
        transcript: str | Sequence[str],
        sample_rate: float | None = None,
    ) -> Alignment:
        """Raises `AlignmentError` if the words do not fit the audio."""
        written = transcript if isinstance(transcript, str) else " ".join(transcript)
        text = Text.of(written, self._known)
        path = Path(audio) if isinstance(audio, (str, os.PathLike)) else None
        if not text.words:
            raise AlignmentError("the transcript has no words", path)
        vocabulary = self._vocabulary([text])
        samples = audio if isinstance(audio, Audio) else read_audio(audio, sample_rate)
        try:
            alignment = self._search(samples, text, vocabulary)
        except AlignmentError as error:
            raise AlignmentError(error.message, path) from None
        name, file = (path.stem, str(path)) if path else ("audio", None)
        return replace(alignment, id=name, file=file)

    def align_corpus(
        self, corpus: Sequence[Recording], *, jobs: int | None = None, scheduler: str | None = None
    ) -> Iterator[tuple[Recording, Alignment | Error]]:
        """Each recording in order, with its alignment or the reason that it has none."""
        texts = [Text.of(recording.transcript, self._known) for recording in corpus]
        vocabulary = self._vocabulary(texts)
        pairs = zip(corpus, texts, strict=True)
        batches = ((batch, _part_of(vocabulary, batch)) for batch in _batches(pairs))
        with Workers(jobs, scheduler) as workers:
            results = workers.map(_align_batch, batches, self._source, self._max_mismatch)
            yield from zip(corpus, (each for result in results for each in result), strict=True)

    def _vocabulary(self, texts: Sequence[Text]) -> Vocabulary:
        """Without the words that cannot be guessed."""
        words = {word for text in texts for word in text.words}
        # Capitals show what "Henry V" and "US" may be, unless a text has nothing else.
        cased = [text.written for text in texts if not text.written.isupper()]
        pronounce = partial(
            self.model.pronounce,
            lexicon=self._lexicon,
            abbreviations=capitalized_words(map(without_punctuation, cased)),
            phrases=[
                *(" ".join(text.words) for text in texts),
                *(t for t in cased if not t.islower()),
            ],
        )
        try:
            return pronounce(sorted(words))
        except UnknownWordsError as error:
            return pronounce(sorted(words.difference(error.words)))


def _batches(corpus: Iterable[tuple[Recording, Text]]) -> Iterator[Batch]:
    batch, seconds = [], 0.0
    for recording, text in corpus:
        batch.append((recording, text))
        if (seconds := seconds + max(recording.seconds, 1)) >= _BATCH_SECONDS:
            yield batch
            batch, seconds = [], 0.0
    if batch:
        yield batch


def _part_of(vocabulary: Vocabulary, batch: Batch) -> Vocabulary:
    words = {word for _, text in batch for word in text.words}
    return Vocabulary(
        {
            word: vocabulary.pronunciations[word]
            for word in words & vocabulary.pronunciations.keys()
        },
        {word: vocabulary.guessed[word] for word in words & vocabulary.guessed.keys()},
    )


@lru_cache(maxsize=1)
def _keep(model: Model) -> Model:
    """`Model.load` shares a model only while something holds it."""
    return model


def _align_batch(
    batch: tuple[Batch, Vocabulary],
    model: ModelSource,
    max_mismatch: float,
) -> list[Alignment | Error]:
    recordings, vocabulary = batch
    search = AlignmentSearch(_keep(Model.load(model)), max_mismatch)
    outcomes: list[Alignment | Error] = []
    for recording, text in recordings:
        try:
            found = search(recording.audio(), text, vocabulary)
        except Error as error:
            outcomes.append(error.with_traceback(None))
        else:
            file, offset = str(recording.path), recording.start
            outcomes.append(replace(found, id=recording.id, file=file, offset=offset))
    return outcomes
