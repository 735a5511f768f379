"""Training a network from start to finish."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from typing import Any

from wfst_asr.backends.network.backend import NetworkModel
from wfst_asr.errors import MissingDependencyError, UsageError
from wfst_asr.recognition.model import Model, ModelSource
from wfst_asr.storage import StrPath
from wfst_asr.training.aligner import Aligner
from wfst_asr.training.corpus import Corpus
from wfst_asr.training.gmm.options import TrainingOptions
from wfst_asr.training.gmm.run_folder import CHECKPOINT, GMM, RunFolder, fingerprint
from wfst_asr.training.gmm.trainer import (
    CorpusSource,
    LexiconSource,
    Training,
    as_corpus,
    as_lexicon,
    train,
)
from wfst_asr.training.network.options import NetworkOptions, Round
from wfst_asr.training.network.speech import align_speech, speech_phones
from wfst_asr.training.network.surroundings import audio_files, read_surroundings
from wfst_asr.training.network.weights import Weights

MAX_PHONES = 128  # The denominator's work grows with their cube.


def train_network(
    corpus: CorpusSource | Sequence[Corpus],
    out: StrPath,
    options: NetworkOptions | None = None,
    *,
    model: ModelSource | TrainingOptions = None,
    noises: Iterable[StrPath] = (),
    rooms: Iterable[StrPath] = (),
    lexicon: LexiconSource = None,
    language: str | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[Any, float], None] | None = None,
    overwrite: bool = False,
) -> Training:
    """Train a network on one corpus or several, into the folder `out`. The same call resumes.

    If `model` is a network, it is fine-tuned. Any other model aligns the speech and gives its
    phones and lexicon to a new network. By default, or given `TrainingOptions`, a GMM is first
    trained for that, into `out/gmm`. `noises` and `rooms` are folders of audio files.
    """
    if not (find_spec("torch") and find_spec("scipy")):
        raise MissingDependencyError(
            "training a network needs PyTorch; install it with: pip install 'wfst-asr[network]'"
        )
    from wfst_asr.training.network.fitting import fit

    several = isinstance(corpus, list | tuple) and corpus and isinstance(corpus[0], Corpus)
    corpora = list(map(as_corpus, corpus if several else [corpus]))  # type: ignore[arg-type]
    recordings = [recording for each in corpora for recording in each]
    options, report = options or NetworkOptions(), progress or (lambda *_: None)
    if isinstance(model, str | PathLike) and Path(model).resolve() == Path(out).resolve():
        raise UsageError("train into a new folder: resuming needs the model as it was")
    given = model or TrainingOptions()
    words = as_lexicon(lexicon).in_language(language)
    if not isinstance(given, TrainingOptions):
        given = Model.load(given, language=language)
        given = replace(given, words=given.words.overlay(words.own()))
    sounds = audio_files(noises), audio_files(rooms)
    source = given.digest() if isinstance(given, Model) else (given, words.digest())
    with RunFolder(out, fingerprint(recordings, options, source, sounds), overwrite) as folder:
        if folder.report:
            return _finished(folder, folder.report)
        if isinstance(given, TrainingOptions):
            whole = corpora[0] if len(corpora) == 1 else recordings
            where: dict[str, Any] = {"jobs": jobs, "scheduler": scheduler, "progress": report}
            given = train(
                whole, folder.path / GMM, given, lexicon=lexicon, language=language, **where
            ).model
        phones, start = speech_phones(given.topology), None
        if len(phones) > MAX_PHONES:
            raise UsageError(
                f"a network has at most {MAX_PHONES} units, and this model has {len(phones)}; "
                "train on triphones or graphemes"
            )
        if isinstance(given.acoustic, NetworkModel):
            start, (depth, _, width) = Weights.of(given.acoustic), given.acoustic.mix.shape
            options = replace(options, width=width, depth=depth)

        report("aligning", 0)
        aligner = Aligner(given)
        readings = align_speech(
            corpora, aligner, phones, folder.work, jobs, scheduler, lambda done: report(None, done)
        )
        if not readings:
            raise UsageError("none of the recordings aligns with its transcript")
        surroundings = read_surroundings(*sounds)
        report("training the network", 0)
        checkpoint = folder.work / CHECKPOINT
        weights, rounds = fit(
            readings, len(phones), surroundings, options, checkpoint, report, start
        )

        network = weights.to_model(phones)
        new = replace(
            Model.of_network(network), words=given.words, units=given.units, language=given.language
        )
        left_out = {r.id for r in recordings}.difference(reading.id for reading in readings)
        summary = {
            "left_out": dict.fromkeys(sorted(left_out), "it does not align with its transcript"),
            "history": [row._asdict() for row in rounds],
        }
        folder.finish(replace(given, acoustic=network) if start else new, summary)
        return _finished(folder, summary)


def _finished(folder: RunFolder, summary: Mapping[str, Any]) -> Training:
    rounds = tuple(Round(**row) for row in summary["history"])
    return Training(Model.load(folder.path), rounds, summary["left_out"], {})
