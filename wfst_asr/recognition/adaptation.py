"""Fitting a model to one speaker by fMLLR, with its own best guesses as the transcripts."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from wfst_asr.acoustic import AcousticModel, transforms
from wfst_asr.acoustic.posteriors import Occupancy
from wfst_asr.acoustic.transforms import TransformStatistics
from wfst_asr.frontend import Audio, Utterance
from wfst_asr.recognition.language import Language
from wfst_asr.recognition.models import Model
from wfst_asr.search import Decoder, Pruning

_SEARCHES = 2
_ESTIMATES = 2  # For each search: the Gaussians' shares change with the transform.
_ENOUGH_FRAMES = 60_000  # More changes nothing.


def adapt_to_speaker(
    model: Model, language: Language, pruning: Pruning, recordings: Iterable[Audio]
) -> Model:
    """The model as it is, if the recordings have nothing that it recognizes."""
    heard: dict[AcousticModel, list[Utterance]] = {}
    total = 0
    for audio in recordings:
        spectrogram = model.acoustic.front_end.spectrogram(audio)
        acoustic = model.suited_to(spectrogram.power)
        utterance = acoustic.front_end.utterance(spectrogram)
        if len(utterance.frames):
            heard.setdefault(acoustic, []).append(utterance)
            total += len(utterance.frames)
        if total >= _ENOUGH_FRAMES:
            break
    for acoustic, utterances in heard.items():
        canonical = replace(acoustic, mixtures=model.canonical or acoustic.mixtures)
        if adapted := _adapt(acoustic, canonical, language, pruning, utterances):
            model = replace(model.replacing(acoustic, adapted), canonical=None)
    return model


def _adapt(
    current: AcousticModel,
    canonical: AcousticModel,
    language: Language,
    pruning: Pruning,
    utterances: list[Utterance],
) -> AcousticModel | None:
    features = np.concatenate([current.front_end.features(utterance) for utterance in utterances])
    is_speech = ~np.isin(current.phones, current.fillers)
    decoder = Decoder(language.searchable, replace(pruning, lattice_beam=0.0))
    transform = transforms.identity(features.shape[1])
    prior = transforms.speaker_prior(canonical.mixtures)
    for _ in range(_SEARCHES):
        states = np.full(len(features), -1)
        scorer, first = current.scorer(features[:0]), 0
        for utterance in utterances:
            scorer.load(current.front_end.features(utterance))
            decoder.reset()
            decoder.advance(scorer)
            if path := decoder.best_path():
                visits = language.graph.hmm_states[path.labels]
                spoken = np.where(is_speech[visits["phone"]], visits["state"], -1)
                states[first : first + scorer.num_frames] = spoken.repeat(np.diff(path.boundaries))
            first += scorer.num_frames
        frames = np.flatnonzero(states >= 0)
        if not len(frames):
            return None
        speech = Occupancy.of_path(states[frames])
        for _ in range(_ESTIMATES):
            adapted = transforms.apply(transform, features[frames])
            found = TransformStatistics.gather(canonical.gaussians, adapted, speech)
            transform = transforms.estimate_fmllr(found.before(transform) + prior)
        current = transforms.with_transform(canonical, transform)
    return current
