"""Training from start to finish."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from math import inf
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from wfst_asr.backends.gmm.backend import GmmModel
from wfst_asr.backends.gmm.gmm_hmm import GmmHmm
from wfst_asr.errors import Error, UsageError
from wfst_asr.frontend.conditioning import condition
from wfst_asr.graph import GraphCosts
from wfst_asr.lexicon import Lexicon
from wfst_asr.recognition.model import Model, ModelSource
from wfst_asr.search import Pruning
from wfst_asr.storage import StrPath
from wfst_asr.training.corpus import Corpus, Recording
from wfst_asr.training.gmm import shards, state_tying
from wfst_asr.training.gmm.checkpoint import Iteration, State
from wfst_asr.training.gmm.inventory import Inventory, choose_inventory
from wfst_asr.training.gmm.options import MapOptions, TrainingOptions, default_features
from wfst_asr.training.gmm.run_folder import STAGES, RunFolder, fingerprint
from wfst_asr.training.gmm.schedule import Step, map_steps, training_steps
from wfst_asr.training.gmm.steps import MapSteps, Steps, TrainingSteps
from wfst_asr.training.transcript_graph import Pronunciations
from wfst_asr.training.workers import Workers

CorpusSource = Corpus | Iterable[Recording] | StrPath
LexiconSource = Lexicon | Mapping[str, Any] | StrPath | None
Progress = Callable[[Iteration, float], None]  # Also given the share of the work that is done.

_COSTS = GraphCosts(grammar_weight=13.0, word=0.0, hesitation=inf)
_PRUNING = Pruning(beam=160.0)
_SECONDS_TO_ADAPT = 5.0  # That a typical speaker must have, over several recordings.


@dataclass(frozen=True, eq=False)
class Training:
    """`left_out` gives the reason for each recording that the last iteration did not use."""

    model: Model
    history: tuple[Any, ...]  # A GMM's iterations, or a network's rounds.
    left_out: dict[str, str]
    guessed: dict[str, tuple[str, ...]]  # Pronunciations that no dictionary had.


def train(
    corpus: CorpusSource,
    out: StrPath,
    options: TrainingOptions | None = None,
    *,
    lexicon: LexiconSource = None,
    language: str | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
    keep_stages: bool = False,
    overwrite: bool = False,
) -> Training:
    """Train a model from nothing into the folder `out`. The same call again resumes it.

    `lexicon` defaults to the corpus's own dictionary, and then to the English one.
    `language`, such as "de", defaults to what the lexicon or the transcripts show.
    With `keep_stages`, each stage's model is also saved, under `out/stages`.
    """
    corpus, options = as_corpus(corpus), options or TrainingOptions()
    words = as_lexicon(corpus.dictionary if lexicon is None else lexicon)
    if language is not None:
        words = words.in_language(language)
    corpus = corpus.spelled_as(words)
    workers = Workers(jobs, scheduler)
    counts = Counter(word for recording in corpus for word in recording.words)
    inventory = choose_inventory(
        counts, words, options.units, options.topology, options.min_examples
    )
    if options.in_context and len(inventory.names) > state_tying.MAX_UNITS_IN_CONTEXT:
        raise UsageError(
            f"there are {len(inventory.names)} {options.units}, and at most "
            f"{state_tying.MAX_UNITS_IN_CONTEXT} can be modelled in context; "
            "give a lexicon with fewer"
        )
    plan = training_steps(options, options.speaker_adaptive and _has_speakers(corpus), len(counts))
    run = fingerprint(corpus, options, words.digest(), keep_stages)
    with workers, RunFolder(out, run, overwrite) as folder:
        if folder.report:
            return _finished(folder, folder.report)
        state = folder.resume()
        if state is None:
            features = options.features or default_features(_lowest_common_rate(corpus))
            if features.prior_mean is None:
                features = replace(features, prior_mean=shards.typical_mean(corpus, features))
            flat = state_tying.flat_model(inventory, features)
            state = _prepare(corpus, inventory.pronunciations, flat, folder, workers)

        def keep(stage: str) -> None:
            if keep_stages:
                _model(state, inventory).save(folder.path / STAGES / stage)

        steps = TrainingSteps(state, folder.work, workers, inventory, options)
        _follow(plan, steps, folder, progress, keep)
        return _finish(_model(state, inventory), state, folder, inventory.guessed)


def adapt(
    corpus: CorpusSource,
    out: StrPath,
    options: MapOptions | None = None,
    *,
    model: ModelSource = None,
    lexicon: LexiconSource = None,
    language: str | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
    overwrite: bool = False,
) -> Training:
    """Move a GMM, the English one unless given, toward a corpus by MAP, into the folder `out`.

    Its features and tied states stay. The same call again resumes.
    """
    corpus, options = as_corpus(corpus), options or MapOptions()
    start = Model.load("en-us-gmm" if model in (None, "en-us") else model, language=language)
    if not isinstance(start.acoustic, GmmModel):
        raise UsageError("MAP adapts a GMM; to fine-tune a network, add --network")
    gmm = replace(start.acoustic, canonical=None)
    if isinstance(model, (str, PathLike)) and Path(model).resolve() == Path(out).resolve():
        raise UsageError("adapt into a new folder: resuming needs the model as it was")
    given = as_lexicon(lexicon)
    start = replace(start, words=start.words.overlay(given.own()), acoustic=gmm)
    workers = Workers(jobs, scheduler)
    corpus = corpus.spelled_as(start.lexicon)
    vocabulary = start.pronounce(corpus.vocabulary)
    run = fingerprint(corpus, options, start.digest())
    with workers, RunFolder(out, run, overwrite) as folder:
        if folder.report:
            return _finished(folder, folder.report)
        said = vocabulary.pronunciations
        acoustic = _suited(gmm, corpus)
        state = folder.resume() or _prepare(corpus, said, acoustic, folder, workers)
        steps = MapSteps(state, folder.work, workers, acoustic, options)
        _follow(map_steps(options), steps, folder, progress)
        adapted = replace(start, acoustic=gmm.replacing(acoustic, state.model))
        return _finish(adapted, state, folder, vocabulary.guessed)


def _suited(model: GmmModel, corpus: Corpus) -> GmmHmm:
    """The part of the model that most of a sample of the recordings would be scored with."""
    votes: Counter[GmmHmm] = Counter()
    for recording in corpus[:: len(corpus) // 20 + 1]:
        with suppress(Error):  # Preparing the corpus reports it.
            samples = condition(recording.audio(), model.sample_rate).samples
            power = model.front_end.spectrogram(samples).power
            votes[model.suited_to(power)] += 1
    return max(votes, key=votes.__getitem__, default=model.wide)


def as_corpus(source: CorpusSource) -> Corpus:
    if not isinstance(source, Corpus):
        is_list = isinstance(source, Iterable) and not isinstance(source, str)
        source = Corpus(source) if is_list else Corpus.load(source)  # type: ignore[arg-type]
    if not source:
        raise UsageError("the corpus has no recordings")
    return source


def as_lexicon(source: LexiconSource) -> Lexicon:
    if isinstance(source, Lexicon):
        return source.own()
    return Lexicon(source) if isinstance(source, Mapping | None) else Lexicon.load(source)


def _lowest_common_rate(corpus: Corpus) -> float:
    """A stray telephone recording does not narrow the band of the whole model."""
    return float(np.quantile([recording.sample_rate for recording in corpus], 0.1))


def _has_speakers(corpus: Corpus) -> bool:
    count = len(corpus.speakers)
    return 2 <= count <= min(len(corpus) / 2, corpus.seconds / _SECONDS_TO_ADAPT)


def _prepare(
    corpus: Corpus, said: Pronunciations, model: GmmHmm, folder: RunFolder, workers: Workers
) -> State:
    """Write the shards."""
    jobs = (
        (folder.work / f"shard-{n}", part, {word: said[word] for r in part for word in r.words})
        for n, part in enumerate(shards.divide(corpus))
    )
    state = State(model)
    surveys = workers.map(shards.prepare, jobs, model.features, model.phones, model.fillers)
    for n, survey in enumerate(surveys):
        state.unusable |= survey.left_out
        if survey.frames:
            state.shards.append(f"shard-{n}")
            state.frames += survey.frames
    if not state.frames:
        name, reason = next(iter(state.unusable.items()))
        raise UsageError(f"none of the recordings can be used; for one, {name}: {reason}")
    return state


def _follow(
    plan: list[Step],
    steps: Steps,
    folder: RunFolder,
    progress: Progress | None,
    keep: Callable[[str], None] | None = None,
) -> None:
    state = steps.state
    for step in plan[state.step :]:
        reported = len(state.history)
        if step.action != "keep":
            steps.run(step)
        elif keep:
            keep(step.stage)
        state.step += 1
        folder.commit(state)
        if progress:
            for iteration in state.history[reported:]:
                progress(iteration, state.step / len(plan))


def _model(state: State, inventory: Inventory) -> Model:
    acoustic = state_tying.with_independent_states(state.model, state.state_frames)
    canonical = state.canonical
    if canonical is not None:
        adapted = replace(state.model, mixtures=canonical)
        canonical = state_tying.with_independent_states(adapted, state.state_frames).mixtures
    gmm = GmmModel(acoustic, canonical=canonical)
    words = inventory.lexicon
    own = {"costs": _COSTS, "grammar_costs": None, "pruning": _PRUNING}
    return Model.of_gmm(gmm, words=words, units=inventory.units, language=words.language, **own)


def _finish(model: Model, state: State, folder: RunFolder, guessed: Mapping[str, Any]) -> Training:
    unaligned = dict.fromkeys(state.unaligned, "it does not align with its transcript")
    report = {
        "left_out": state.unusable | unaligned,
        "guessed": guessed,
        "history": [iteration._asdict() for iteration in state.history],
    }
    folder.finish(model, report)
    return _finished(folder, report)


def _finished(folder: RunFolder, report: Mapping[str, Any]) -> Training:
    return Training(
        Model.load(folder.path),
        tuple(Iteration(**row) for row in report["history"]),
        report["left_out"],
        {word: tuple(variants) for word, variants in report["guessed"].items()},
    )
