"""Recognizing many recordings on workers."""

import logging
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

from wfst_asr.errors import AudioError, Error
from wfst_asr.recognition import Recognizer, Result
from wfst_asr.storage import StrPath
from wfst_asr.training.corpus import Recording
from wfst_asr.training.gmm.shards import divide
from wfst_asr.training.workers import Workers

log = logging.getLogger(__name__)

_FILES_PER_TASK = 16


def transcribe(
    recognizer: Recognizer,
    corpus: Sequence[Recording],
    *,
    adapt: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> dict[str, Result]:
    """Each recording's result, by id. With `adapt`, the model is first fitted to each speaker.

    A recording whose audio is damaged is logged and has no result, so its words score as deleted.
    """
    results: dict[str, Result | Error] = {}
    with Workers(jobs, scheduler) as workers:
        for part in workers.map(_transcribe, divide(corpus), recognizer, adapt):
            results |= part
    for name, error in results.items():
        if isinstance(error, Error):
            log.warning("%s has no result: %s", name, error)
    return {r.id: result for r in corpus if isinstance(result := results[r.id], Result)}


def recognize_files(
    recognizer: Recognizer, paths: Sequence[StrPath], scheduler: str
) -> Iterator[Result | Error]:
    """`Recognizer.recognize_many` on a Dask cluster."""
    files = [Path(path).absolute() for path in paths]
    batches = (files[i : i + _FILES_PER_TASK] for i in range(0, len(files), _FILES_PER_TASK))
    with Workers(scheduler=scheduler) as workers:
        for outcomes in workers.map(_recognize, batches, recognizer):
            yield from outcomes


def _recognize(paths: list[Path], recognizer: Recognizer) -> list[Result | Error]:
    return list(recognizer.recognize_many(paths, threads=1))


def _transcribe(
    shard: list[Recording], recognizer: Recognizer, adapt: bool
) -> dict[str, Result | Error]:
    results: dict[str, Result | Error] = {}
    for _, recordings in groupby(shard, lambda recording: recording.speaker):
        audio = {}
        for recording in recordings:
            try:
                audio[recording.id] = recording.audio()
            except AudioError as error:
                results[recording.id] = error
        fitted = recognizer.adapted(audio.values()) if adapt and audio else recognizer
        results |= {name: fitted.recognize(samples) for name, samples in audio.items()}
    return results
