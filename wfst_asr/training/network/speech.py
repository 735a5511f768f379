"""Aligned speech on disk: what a network is trained on."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import soxr
from numpy.typing import NDArray

from wfst_asr.acoustic import HmmTopology
from wfst_asr.errors import Error
from wfst_asr.frontend import Audio
from wfst_asr.storage import atomic_write, make_folder, open_archive, save_archive
from wfst_asr.training.aligner import AlignedWord, Aligner, Alignment
from wfst_asr.training.corpus import Recording

RATE = 16000
SILENCE = 0  # Its number among the phones.

# Times are in samples. `word` counts from 0 within the recording.
PHONE = np.dtype([("phone", "<i2"), ("word", "<i2"), ("start", "<i4"), ("end", "<i4")])

_KIND, _VERSION = "shard of aligned speech", 1
_SHARD_SECONDS = 1800


class Reading(NamedTuple):
    """One recording with the phones of its words. What lies between them is silence."""

    id: str
    speaker: str
    text: str
    samples: NDArray[np.int16]
    phones: NDArray[Any]


def speech_phones(topology: HmmTopology) -> tuple[str, ...]:
    """Silence, which stands for every filler, and then the phones of words."""
    return topology.fillers[0], *(p for p in topology.phones if p not in topology.fillers)


def align_speech(
    corpora: Sequence[Sequence[Recording]],
    aligner: Aligner,
    phones: Sequence[str],
    folder: Path,
    jobs: int | None,
    scheduler: str | None,
    report: Callable[[float], None],
) -> list[Reading]:
    """The recordings that can be aligned, mapped from shards that a later call finds again."""
    make_folder(folder)
    shards = [shard for corpus in corpora for shard in _shards(corpus)]
    readings: list[Reading] = []
    for done, shard in enumerate(shards):
        report(done / len(shards))
        named = [(str(r.path), r.start, r.end, r.channel, r.words, r.seconds) for r in shard]
        path = folder / hashlib.sha256(repr((named, tuple(phones))).encode()).hexdigest()[:16]
        if not path.exists():
            aligned = aligner.align_corpus(shard, jobs=jobs, scheduler=scheduler)
            _write(path, shard, [alignment for _, alignment in aligned], phones)
        readings += _read(path, shard)
    return readings


def at_training_rate(audio: Audio) -> NDArray[np.float32]:
    same = audio.sample_rate == RATE
    return audio.samples if same else soxr.resample(audio.samples, audio.sample_rate, RATE)


def _shards(corpus: Sequence[Recording]) -> Iterator[list[Recording]]:
    numbers = np.cumsum([recording.seconds for recording in corpus]) // _SHARD_SECONDS
    for _, shard in groupby(zip(numbers, corpus, strict=True), key=lambda pair: pair[0]):
        yield [recording for _, recording in shard]


def _write(
    path: Path, shard: list[Recording], found: list[Alignment | Error], names: Sequence[str]
) -> None:
    numbers = {name: number for number, name in enumerate(names)}
    sounds, phones = [], []
    for recording, alignment in zip(shard, found, strict=True):
        rows = [
            (numbers.get(p.phone, SILENCE), place, round(p.start * RATE), round(p.end * RATE))
            for place, word in enumerate(_trusted_words(alignment))
            for p in word.phones
        ]
        samples = at_training_rate(recording.audio()) if rows else np.zeros(0, np.float32)
        samples = samples * (30000 / np.abs(samples).max(initial=1e-9))
        sounds.append(samples.round().astype(np.int16))
        phones.append(np.array(rows, PHONE))
    with atomic_write(path.with_suffix(".npy")) as file:
        np.save(file, np.concatenate(sounds))
    sizes = np.array([(len(s), len(p)) for s, p in zip(sounds, phones, strict=True)])
    save_archive(path, _KIND, _VERSION, {}, {"sizes": sizes, "phones": np.concatenate(phones)})


def _trusted_words(alignment: Alignment | Error) -> Sequence[AlignedWord]:
    """None if the text is not all that was said: the rest would be taught as silence."""
    if isinstance(alignment, Error) or alignment.gaps:
        return ()
    return alignment.words if all(word.phones for word in alignment.words) else ()


def _read(path: Path, shard: list[Recording]) -> list[Reading]:
    samples = np.asarray(np.load(path.with_suffix(".npy"), mmap_mode="r"))
    with open_archive(path, _KIND, _VERSION) as (_, arrays):
        ends = arrays["sizes"].cumsum(axis=0)[:-1]
        parts = np.split(samples, ends[:, 0]), np.split(arrays["phones"], ends[:, 1])
    return [
        Reading(recording.id, recording.speaker, recording.text, sound, phones)
        for recording, sound, phones in zip(shard, *parts, strict=True)
        if len(phones)
    ]
