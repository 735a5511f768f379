"""Recognizing many recordings on workers."""

from collections.abc import Sequence
from itertools import groupby

from wfst_asr.recognition import Recognizer, Result
from wfst_asr.training.corpus import Recording
from wfst_asr.training.shards import divide
from wfst_asr.training.workers import Workers


def transcribe(
    recognizer: Recognizer,
    corpus: Sequence[Recording],
    *,
    adapt: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> dict[str, Result]:
    """Each recording's result, by id. With `adapt`, the model is first fitted to each speaker."""
    results: dict[str, Result] = {}
    with Workers(jobs, scheduler) as workers:
        for part in workers.map(_transcribe, divide(corpus), recognizer, adapt):
            results |= part
    return {recording.id: results[recording.id] for recording in corpus}


def _transcribe(shard: list[Recording], recognizer: Recognizer, adapt: bool) -> dict[str, Result]:
    results: dict[str, Result] = {}
    for _, recordings in groupby(shard, lambda recording: recording.speaker):
        audio = {recording.id: recording.audio() for recording in recordings}
        fitted = recognizer.adapted(audio.values()) if adapt else recognizer
        results |= {name: fitted.recognize(samples) for name, samples in audio.items()}
    return results
