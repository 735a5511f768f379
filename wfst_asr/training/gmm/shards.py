"""The corpus on disk, in pieces of a few minutes, so that memory holds one piece at a time.

Beside a shard's cepstra and phone network lie its alignment and its speakers' transforms. Those are
named by the step that wrote them and never changed, so a step can always be run again.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, pairwise
from math import ceil
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wfst_asr.errors import AudioError
from wfst_asr.frontend import FeatureConfig, FrontEnd, Utterance
from wfst_asr.frontend.mfcc import Dynamics, normalize
from wfst_asr.storage import open_archive, save_archive
from wfst_asr.training.corpus import Recording
from wfst_asr.training.transcript_graph import PhoneNetwork, Pronunciations

Arrays = dict[str, NDArray[Any]]

SHARD_SECONDS = 300.0
FEWEST_SPLICED, MOST_SPLICED = 7, 11  # Frames, for LDA.
_MEAN_RECORDINGS = 100
_KIND, _VERSION = "training shard", 1


def divide(recordings: Sequence[Recording]) -> Iterator[list[Recording]]:
    """Whole speakers together. One with more speech than fits is cut into equal parts."""
    shard: list[Recording] = []
    seconds = 0.0
    for _, group in groupby(
        sorted(recordings, key=lambda r: (r.speaker, r.id)), lambda r: r.speaker
    ):
        own = list(group)
        count = min(ceil(sum(r.seconds for r in own) / SHARD_SECONDS) or 1, len(own))
        for part in (own[i::count] for i in range(count)):
            length = sum(r.seconds for r in part)
            if shard and seconds + length > SHARD_SECONDS:
                yield shard
                shard, seconds = [], 0.0
            shard += part
            seconds += length
    yield shard


def typical_mean(
    recordings: Sequence[Recording], config: FeatureConfig
) -> tuple[float, ...] | None:
    """The mean cepstrum of speech, from recordings all through the corpus."""
    front_end, means = FrontEnd(config), []
    ordered = sorted(recordings, key=lambda r: (r.speaker, r.id))
    for recording in ordered[:: ceil(len(ordered) / _MEAN_RECORDINGS)]:
        with suppress(AudioError):  # It is reported when its shard is written.
            utterance = front_end.analyze(recording.audio())
            if utterance.speech.any():
                means.append(utterance.cepstra[utterance.speech].mean(axis=0, dtype=np.float64))
    return tuple(np.mean(means, axis=0).tolist()) if means else None


class Survey(NamedTuple):
    frames: int
    left_out: dict[str, str]  # Why, by id.


def prepare(
    job: tuple[Path, list[Recording], Pronunciations],
    features: FeatureConfig,
    phones: tuple[str, ...],
    fillers: tuple[str, ...],
) -> Survey:
    """Read the audio, which is not needed again, and write the shard."""
    path, recordings, pronunciations = job
    if path.exists():
        with open_archive(path, _KIND, _VERSION) as (fields, _):
            if FeatureConfig.from_json(fields.pop("features", {})) == features:
                return Survey(**fields)
    front_end, left_out = FrontEnd(features), {}
    kept: list[Recording] = []
    utterances: list[Utterance] = []
    for recording in recordings:
        try:
            utterance = front_end.analyze(recording.audio())
        except AudioError as error:
            left_out[recording.id] = str(error)
            continue
        if utterance.speech.any():
            kept.append(recording)
            utterances.append(utterance)
        else:
            left_out[recording.id] = "it has no speech"
    if not kept:
        return Survey(0, left_out)
    network = PhoneNetwork.build([r.words for r in kept], pronunciations, phones, fillers)
    # With their edges repeated, the utterances can be filtered in time all at once.
    margin = max(features.context, MOST_SPLICED // 2)
    padded = [
        normalize(u.cepstra, u.cepstra[u.speech], features).take(
            np.arange(-margin, len(u.cepstra) + margin), axis=0, mode="clip"
        )
        for u in utterances
    ]
    starts = margin + np.cumsum([0, *map(len, padded)])
    frames = np.concatenate(
        [u.frames + start for u, start in zip(utterances, starts, strict=False)]
    )
    arrays = {
        "cepstra": np.concatenate(padded),
        "frames": frames.astype(np.int32),
        "loud": np.concatenate([u.speech[u.frames] for u in utterances]),
        "frame_offsets": np.cumsum([0, *(len(u.frames) for u in utterances)]),
        "ids": np.array([r.id for r in kept]),
        "speakers": np.array([r.speaker for r in kept]),
        **vars(network),
    }
    survey = Survey(len(frames), left_out)
    save_archive(path, _KIND, _VERSION, survey._asdict() | {"features": features.to_json()}, arrays)
    return survey


def side_file(path: Path, name: str, step: int) -> Path:
    return path.with_name(f"{path.name}.{name}.{step}")


@dataclass(eq=False)
class Shard:
    path: Path

    def __post_init__(self) -> None:
        self._arrays = arrays = _load(self.path)
        self.ids: list[str] = arrays["ids"].tolist()
        self.offsets: list[int] = arrays["frame_offsets"].tolist()  # Utterances' rows of features.
        self.network = PhoneNetwork(arrays["phones"], arrays["offsets"], arrays["links"])
        self.loud: NDArray[np.bool_] = arrays["loud"]

    @cached_property
    def speakers(self) -> list[slice]:
        """Each speaker's utterances."""
        names = self._arrays["speakers"]
        bounds = [0, *(np.flatnonzero(names[1:] != names[:-1]) + 1).tolist(), len(names)]
        return [slice(a, b) for a, b in pairwise(bounds)]

    def rows(self, utterances: slice) -> slice:
        return slice(self.offsets[utterances.start], self.offsets[utterances.stop])

    def features(self, config: FeatureConfig) -> NDArray[np.float32]:
        return Dynamics(config)(self._arrays["cepstra"], self._arrays["frames"].astype(np.int64))

    def read(self, name: str, step: int) -> Arrays:
        return _load(side_file(self.path, name, step))

    def write(self, name: str, step: int, arrays: Arrays) -> None:
        save_archive(side_file(self.path, name, step), _KIND, _VERSION, {}, arrays)


def _load(path: Path) -> Arrays:
    with open_archive(path, _KIND, _VERSION) as (_, arrays):
        return arrays
