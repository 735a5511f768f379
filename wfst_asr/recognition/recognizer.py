"""The recognizer."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import asdict, replace
from datetime import date
from functools import partial
from io import IOBase
from itertools import chain
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from wfst_asr.acoustic import AcousticModel
from wfst_asr.acoustic.protocol import Adaptable, Floats, States
from wfst_asr.errors import Error, TooLongError, UsageError
from wfst_asr.frontend import Audio, AudioSource, open_audio, read_audio
from wfst_asr.frontend.audio import FULL_SCALE, Samples, checked_rate, joined
from wfst_asr.frontend.conditioning import condition
from wfst_asr.frontend.layout import PLAIN, Encoding, Layout
from wfst_asr.frontend.live import Blocks
from wfst_asr.grammar import Grammar
from wfst_asr.graph import GraphCosts, Stage
from wfst_asr.lexicon import Lexicon
from wfst_asr.recognition import long_audio
from wfst_asr.recognition.compiling import (
    compile_grammar,
    compile_language_model,
)
from wfst_asr.recognition.ctc_segmenter import scored_parts
from wfst_asr.recognition.decoding.endpoint import MAX_UTTERANCE, Endpointer
from wfst_asr.recognition.decoding.free_words import conclude
from wfst_asr.recognition.decoding.offline import Decoded, OfflineDecoder, spoken_states
from wfst_asr.recognition.decoding.online import OnlineDecoder
from wfst_asr.recognition.decoding.verdict import Hearing, hear
from wfst_asr.recognition.free_words import with_free_words
from wfst_asr.recognition.keypad import KEY_TIMEOUT
from wfst_asr.recognition.language import Language
from wfst_asr.recognition.lattice import Lattice
from wfst_asr.recognition.model import Model, ModelSource
from wfst_asr.recognition.open_vocabulary import no_words, suited
from wfst_asr.recognition.result import Result
from wfst_asr.recognition.scores import ScoredAudio, as_scorer
from wfst_asr.recognition.settings import Settings
from wfst_asr.recognition.spotting.spotter import Spotter
from wfst_asr.recognition.stream import Stream
from wfst_asr.recognition.wake import WAKE_TIMEOUT
from wfst_asr.search import Decoder, Scorer
from wfst_asr.storage import StrPath
from wfst_asr.words import DICTATION

if TYPE_CHECKING:
    from wfst_asr.lm import LanguageModel


class Recognizer:
    """Turns speech into the words and slots of one grammar or language model.

    It is immutable: one recognizer serves any number of threads and streams.

    Args:
        language: A built-in name such as "pin:4", a grammar's path, a `Grammar` or a
            `LanguageModel`. With a CTC model, None takes any words.
        model: "en-us" or "en-us-gmm", a model folder, a CTC model's name on the hub or its
            ONNX file, a `Model`, or an `AcousticModel` of your own.
        lexicon: A file, or a mapping such as {"latte": "L AA T EY"}, laid over the model's.
        strict: Refuse a grammar's unknown words instead of guessing how they sound.
        min_confidence: Reject what is less sure than this; 0 rejects nothing.
        alternatives: How many of the best sentences a result lists.
        beam, max_active: How much of the search survives each frame.
        lm_weight: How much the costs of the grammar or language model count.
        costs: All the costs that the graph adds, in place of the model's.
        on_the_fly: Whether a language model is composed during the search, or beforehand. By
            default its size decides.
        rescore: A larger language model, which chooses among the sentences of the lattice.
        dictation: The language model of a grammar's `<DICTATION>`, in place of the general one.
        reference_date: The day from which a grammar counts "tomorrow", as a date or YYYY-MM-DD.
            By default it is the local date of each recognition. It is never saved.
        keep_stages: Keep G, L, C, H and their compositions in `stages`.
    """

    def __init__(
        self,
        language: Grammar | LanguageModel | StrPath | None,
        *,
        model: ModelSource = None,
        lexicon: Lexicon | Mapping[str, Any] | StrPath | None = None,
        strict: bool = False,
        min_confidence: float | None = None,
        alternatives: int | None = None,
        beam: float | None = None,
        max_active: int | None = None,
        lm_weight: float | None = None,
        costs: GraphCosts | None = None,
        on_the_fly: bool | None = None,
        rescore: LanguageModel | None = None,
        dictation: LanguageModel | None = None,
        reference_date: date | str | None = None,
        keep_stages: bool = False,
    ) -> None:
        source = _resolve(language)
        _expect("lexicon", lexicon, (Mapping, str, PathLike), "a file or a mapping")
        _expect("costs", costs, (GraphCosts,), "a GraphCosts")
        if rescore is not None or dictation is not None:
            from wfst_asr.lm import LanguageModel

            _expect("rescore", rescore, (LanguageModel,), "a LanguageModel")
            _expect("dictation", dictation, (LanguageModel,), "a LanguageModel")
        model = Model.load(model)
        if model.spells_any_word and not isinstance(source, Grammar):
            costs = costs or suited(model.costs, source)
        elif language is None:
            raise UsageError("only a CTC model does without a grammar or a language model")
        settings = Settings.default(model, isinstance(source, Grammar)).changed(
            min_confidence=min_confidence,
            alternatives=alternatives,
            beam=beam,
            max_active=max_active,
        )
        words = model.lexicon.overlay(lexicon)
        model = model.speaking(words)
        costs = costs or (isinstance(source, Grammar) and model.grammar_costs) or model.costs
        if lm_weight is not None:
            costs = replace(costs, grammar_weight=lm_weight)
        stages: list[Stage] | None = [] if keep_stages else None
        if isinstance(source, Grammar):
            compiled = compile_grammar(source, model, words, costs, strict, stages)
            if max_active is None and DICTATION not in compiled.graph.words:
                loop = compiled.word_loop
                settings = settings.for_grammar(len(loop.words if loop else compiled.graph.words))
        else:
            compiled = compile_language_model(source, model, words, costs, on_the_fly, stages)
        compiled = with_free_words(compiled, model, words, costs, dictation)
        if isinstance(lexicon, (str, PathLike)):  # Its path is far smaller to send to a worker.
            compiled = replace(compiled, lexicon=Path(lexicon).absolute())
        elif lexicon is not None:
            compiled = replace(compiled, lexicon=Lexicon().overlay(lexicon))
        if rescore is not None:
            compiled = replace(compiled, rescorer=rescore)
        self._assemble(model, compiled.on(reference_date), settings, stages or ())

    def _assemble(
        self, model: Model, language: Language, settings: Settings, stages: Iterable[Stage] = ()
    ) -> Self:
        self.model, self.settings, self._language = model, settings, language
        self.stages = {stage.name: stage for stage in stages}
        self._idle: list[OfflineDecoder] = []
        return self

    @classmethod
    def load(cls, path: StrPath, *, model: AcousticModel | None = None, **settings: Any) -> Self:
        """Open what `save` wrote, with any changes that `with_settings` takes.

        An acoustic model of your own is not in the file, and is given again as `model`.
        """
        from wfst_asr.recognition.saving import load

        loaded, language, saved = load(path, model)
        return cls.__new__(cls)._assemble(loaded, language, saved).with_settings(**settings)

    def save(self, path: StrPath) -> None:
        """Write one file with the graph, the acoustic model, the grammar and the settings."""
        from wfst_asr.recognition.saving import save

        save(path, self.model, self._language, self.settings)

    def with_settings(self, *, reference_date: date | str | None = None, **settings: Any) -> Self:
        """The same graph with another `min_confidence`, `alternatives`, `beam`, `max_active` or
        `reference_date`."""
        language, changed = self._language.on(reference_date), self.settings.changed(**settings)
        return type(self).__new__(type(self))._assemble(self.model, language, changed)

    def adapted(
        self, recordings: Iterable[AudioSource | Audio], sample_rate: float | None = None
    ) -> Self:
        """The same graph, with the model fitted to the one speaker of these recordings."""
        acoustic, language = self.model.acoustic, self._language
        if not isinstance(acoustic, Adaptable):
            raise UsageError("this acoustic model has no method `adapted`")
        decoder = Decoder(language.searchable, replace(self.settings.pruning, lattice_beam=0.0))

        def search(costs: Floats | Scorer) -> States:
            decoder.reset()
            decoder.advance(as_scorer(costs))
            if path := decoder.best_path():
                return spoken_states(path, language.graph, acoustic.topology)
            return np.full(decoder.num_frames, -1)

        audio = (read_audio(*_unpacked(each, sample_rate)) for each in _several(recordings))
        samples = (condition(each, acoustic.sample_rate).samples for each in audio)
        model = replace(self.model, acoustic=acoustic.adapted(samples, search))
        return type(self).__new__(type(self))._assemble(model, self._language, self.settings)

    @property
    def language(self) -> Grammar | LanguageModel:
        return self._language.source

    @property
    def guessed(self) -> dict[str, tuple[str, ...]]:
        """The grammar's words whose pronunciations were guessed, with the guesses."""
        return dict(self._language.guessed)

    @property
    def left_out(self) -> tuple[str, ...]:
        """The language model's words that have no pronunciation, and so are never recognized."""
        return self._language.left_out

    def recognize(
        self,
        audio: AudioSource | Audio,
        sample_rate: float | None = None,
        *,
        phones: bool = False,
        encoding: Encoding = "pcm16",
        channel: int | None = None,
        channels: int = 1,
    ) -> Result:
        """One utterance: a path, a binary file, or with `sample_rate` an array or bytes.

        With `phones`, each word also lists its phones and their times. Headerless bytes have an
        `encoding` ("pcm16", "ulaw" or "alaw") and interleaved `channels`. `channel` takes one
        channel of any audio, counted from 0, in place of their mix.

        A grammar refuses more than ten minutes. Past five, a dictation is divided as by
        `utterances`, and its parts are joined; that gives no phones.
        """
        layout = Layout(encoding, channel, channels)
        return long_audio.as_one(list(self._whole_or_divided(audio, sample_rate, layout, phones)))

    def _whole_or_divided(
        self, audio: AudioSource | Audio, sample_rate: float | None, layout: Layout, phones: bool
    ) -> Iterator[Result]:
        if isinstance(self.language, Grammar):
            whole = _read(audio, sample_rate, layout)
        else:
            with open_audio(*_unpacked(audio, sample_rate), **asdict(layout)) as (blocks, rate):
                first, is_long = long_audio.read_ahead(blocks, long_audio.LONGEST_UNDIVIDED * rate)
                if is_long:
                    yield from self._divided(chain(first, blocks), rate, None)
                    return
                whole = Audio(joined(first), rate)
        yield conclude(self._decode(whole), self.model, self._language, self.settings, phones)

    def recognize_many(
        self,
        recordings: Iterable[AudioSource | Audio],
        sample_rate: float | None = None,
        *,
        threads: int | None = None,
        encoding: Encoding = "pcm16",
        channel: int | None = None,
        channels: int = 1,
    ) -> Iterator[Result | Error]:
        """Results in order, computed on all cores. A bad recording gives its error instead."""
        from wfst_asr.recognition.batch import in_threads

        layout = asdict(Layout(encoding, channel, channels))
        recognize = partial(self.recognize, sample_rate=sample_rate, **layout)
        return in_threads(recognize, _several(recordings), threads)

    def utterances(
        self,
        audio: AudioSource,
        sample_rate: float | None = None,
        *,
        end_silence: float | None = None,
        only_if_long: bool = False,
        encoding: Encoding = "pcm16",
        channel: int | None = None,
        channels: int = 1,
    ) -> Iterator[Result]:
        """Divide a recording of any length at its pauses, and recognize each part.

        With `only_if_long`, this gives the result of `recognize`, or the parts that it would join.
        """
        layout = Layout(encoding, channel, channels)
        if only_if_long:
            yield from self._whole_or_divided(audio, sample_rate, layout, phones=False)
        else:
            with open_audio(audio, sample_rate, **asdict(layout)) as (blocks, rate):
                yield from self._divided(blocks, rate, end_silence)

    def _divided(
        self, blocks: Iterable[Samples], rate: float, end_silence: float | None
    ) -> Iterator[Result]:
        model, language, settings = self.model, self._language, self.settings
        if language.task == "grammar" or not model.topology.blanks:
            return long_audio.divided(self.stream(rate, end_silence=end_silence), blocks, rate)
        (limits := Endpointer()).limit(end_silence, MAX_UTTERANCE)
        parts = scored_parts(model.acoustic, blocks, rate, limits.end_silence)
        decoded = map(OfflineDecoder(model, language, settings), parts)
        results = (conclude(each, model, language, settings, False) for each in decoded)
        return (result for result in results if result.status != "no_speech")

    def stream(
        self,
        sample_rate: float = 16000,
        *,
        end_silence: float | None = None,
        max_utterance: float = MAX_UTTERANCE,
        no_input: float | None = None,
        dtmf: bool | Grammar = False,
        key_timeout: float = KEY_TIMEOUT,
        wake: str | Iterable[str] | Spotter | None = None,
        wake_timeout: float = WAKE_TIMEOUT,
        encoding: Encoding = "pcm16",
        channel: int | None = None,
        channels: int = 1,
    ) -> Stream:
        """Start on one source of live audio.

        A pause of `end_silence` seconds ends a whole sentence. In the middle of one, the pause
        must be two and a half times as long. By default a sentence that cannot go on ends sooner.
        Under a grammar, speech that outlasts `max_utterance` seconds is "too_long". With
        `no_input`, a result with that status comes if nobody speaks within so many seconds.
        With `dtmf`, keys are heard too, until `#` or a pause of `key_timeout` seconds. With
        `wake`, only a command that begins within `wake_timeout` seconds of that phrase is heard.
        `encoding`, `channel` and `channels` are as in `recognize`.
        """
        layout = Layout(encoding, channel, channels)
        source = Blocks(checked_rate(sample_rate), self.model.acoustic.sample_rate, layout)
        return Stream(
            source,
            self.online(),
            end_silence=end_silence,
            max_utterance=max_utterance,
            no_input=no_input,
            dtmf=dtmf,
            key_timeout=key_timeout,
            wake=wake,
            wake_timeout=wake_timeout,
        )

    def online(self) -> OnlineDecoder:
        """A decoder for audio in pieces, without a stream's endpointing or resampling."""
        return OnlineDecoder(self.model, self._language, self.settings)

    def lattice(self, audio: AudioSource, sample_rate: float | None = None) -> Lattice | None:
        """The sentences that come close to the best one, or None if there is none."""
        found = self._decode(_read(audio, sample_rate)).found
        return Lattice.over(found.lattice, self._language.graph.words) if found else None

    def examine(self, audio: AudioSource, sample_rate: float | None = None) -> Hearing | None:
        """The evidence behind a result's confidence, for fitting a calibration of one's own."""
        decoded = self._decode(_read(audio, sample_rate))
        return hear(decoded, self.model, self._language)

    def _decode(self, audio: Audio) -> Decoded:
        return self._search(ScoredAudio.of(self.model.acoustic, audio, self._language.task))

    def _search(self, scored: ScoredAudio) -> Decoded:
        try:
            search = self._idle.pop()
        except IndexError:
            search = OfflineDecoder(self.model, self._language, self.settings)
        decoded = search(scored)
        self._idle.append(search)
        return decoded

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_idle": []}

    def __repr__(self) -> str:
        return f"<Recognizer of {self.language!r}: {self._language.graph.nodes.num_nodes} nodes>"


def recognize_with_each(recognizers: Sequence[Recognizer], audio: Audio) -> list[Result]:
    """For recognizers that differ only in costs and settings: the model scores the audio once."""
    first = recognizers[0]
    scored = ScoredAudio.of(first.model.acoustic, _read(audio, None), first._language.task)
    return [
        conclude(each._search(copy(scored)), each.model, each._language, each.settings)
        for each in recognizers
    ]


def _expect(name: str, value: Any, kinds: tuple[type, ...], description: str) -> None:
    if value is not None and not isinstance(value, kinds):
        raise UsageError(f"{name} is {description}, not {type(value).__name__}")


def _read(audio: AudioSource | Audio, sample_rate: float | None, layout: Layout = PLAIN) -> Audio:
    """As one utterance."""
    limit = long_audio.LONGEST_UTTERANCE
    try:
        return read_audio(*_unpacked(audio, sample_rate), max_seconds=limit, **asdict(layout))
    except TooLongError as error:
        raise long_audio.too_long(error) from None


def _unpacked(audio: AudioSource | Audio, rate: float | None) -> tuple[AudioSource, float | None]:
    if isinstance(audio, Audio):  # Anyone can make one, so it is checked like any array.
        return np.divide(audio.samples, FULL_SCALE), audio.sample_rate
    return audio, rate


def _several(recordings: Iterable[AudioSource | Audio]) -> Iterable[AudioSource | Audio]:
    """One recording would be taken apart into letters, samples or lines."""
    if (
        isinstance(recordings, (str, bytes, bytearray, memoryview, Audio, IOBase))
        or (
            isinstance(recordings, np.ndarray)
            and recordings.size
            and isinstance(recordings[0], Real)
        )
        or not isinstance(recordings, Iterable)
    ):
        raise UsageError("pass a list of recordings, even if it has only one")
    return recordings


def _resolve(language: Any) -> Grammar | LanguageModel:
    if language is None:
        return no_words()
    if isinstance(language, Grammar):
        return language
    if isinstance(language, str) or hasattr(language, "__fspath__"):
        return Grammar.load(language)
    from wfst_asr.lm import LanguageModel

    if not isinstance(language, LanguageModel):
        raise UsageError(
            "a recognizer takes a built-in name, a grammar's path, a Grammar or a LanguageModel, "
            f"not {type(language).__name__}; for a list, use Grammar.from_phrases"
        )
    return language
