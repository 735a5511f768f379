"""`wfst-asr decode-kaldi`: decoding with Kaldi's own files."""

import json
import sys
from collections import deque
from collections.abc import Iterator
from typing import Any

import click

from wfst_asr.errors import Error, FileError, UsageError


@click.command()
@click.argument("features", help="An archive or scp list; - is standard input.")
@click.option("--model", required=True, help="A GMM model: final.mdl.")
@click.option("--graph", required=True, help="HCLG.fst.")
@click.option("--words", help="words.txt, if it is not beside the graph.")
@click.option("--phones", help="phones.txt, for word times, if it is not beside the graph.")
@click.option("--acoustic-scale", default=0.1, help="As in Kaldi.")
@click.option("--beam", default=16.0, help="As in Kaldi: in scaled costs.")
@click.option("--max-active", type=int, help="The most tokens in a frame.")
@click.option("--frame-shift", default=0.01, help="Seconds from frame to frame.")
@click.option("--likelihoods", is_flag=True, help="FEATURES holds each pdf's log likelihoods.")
@click.option("--json", "as_json", is_flag=True, help="Add word times and costs.")
@click.option("--jobs", type=int, help="Threads. The default is one a core.")
def decode_kaldi(
    features: str,
    model: str,
    graph: str,
    words: str | None,
    phones: str | None,
    acoustic_scale: float,
    beam: float,
    max_active: int | None,
    frame_shift: float,
    likelihoods: bool,
    as_json: bool,
    jobs: int | None,
) -> None:
    """Decode Kaldi features with a Kaldi model and graph. Exit with 1 if any finds no path."""
    from wfst_asr.recognition.batch import in_threads
    from wfst_asr.recognition.kaldi import KaldiDecoder, read_matrices

    decoder = KaldiDecoder(
        model,
        graph,
        words,
        phones=phones,
        acoustic_scale=acoustic_scale,
        beam=beam,
        max_active=max_active,
        frame_shift=frame_shift,
    )
    decode = decoder.decode_likelihoods if likelihoods else decoder.decode
    keys: deque[str] = deque()

    def matrices() -> Iterator[Any]:
        for key, matrix in read_matrices(features):
            keys.append(key)
            yield matrix

    completed = []
    for result in in_threads(decode, matrices(), jobs):
        key = keys.popleft()
        if isinstance(result, Error):
            raise UsageError(f"{key}: {result}", features)
        if not result.complete:
            print(f"{key}: no path reaches the graph's end; try a wider --beam", file=sys.stderr)
        print(json.dumps({"id": key, **result.to_json()}) if as_json else f"{key} {result.text}")
        completed.append(result.complete)
    if not completed:
        raise FileError("there are no features in this file", features)
    sys.exit(0 if all(completed) else 1)
