"""`wfst-asr decode-kaldi`: decoding with Kaldi's own files."""

import json
import sys
from collections import deque
from collections.abc import Iterator
from typing import Annotated, Any

import typer

from wfst_asr.errors import Error, FileError, UsageError


def decode_kaldi(
    features: Annotated[
        str, typer.Argument(help="An archive or scp list; - is standard input.", metavar="FEATURES")
    ],
    model: Annotated[str, typer.Option(help="A GMM model: final.mdl.")],
    graph: Annotated[str, typer.Option(help="HCLG.fst.")],
    words: Annotated[
        str | None, typer.Option(help="words.txt, if it is not beside the graph.")
    ] = None,
    phones: Annotated[
        str | None, typer.Option(help="phones.txt, for word times, if it is not beside the graph.")
    ] = None,
    acoustic_scale: Annotated[float, typer.Option(help="As in Kaldi.")] = 0.1,
    beam: Annotated[float, typer.Option(help="As in Kaldi: in scaled costs.")] = 16.0,
    max_active: Annotated[int | None, typer.Option(help="The most tokens in a frame.")] = None,
    frame_shift: Annotated[float, typer.Option(help="Seconds from frame to frame.")] = 0.01,
    likelihoods: Annotated[
        bool, typer.Option("--likelihoods", help="FEATURES holds each pdf's log likelihoods.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Add word times and costs.")] = False,
    jobs: Annotated[int | None, typer.Option(help="Threads. The default is one a core.")] = None,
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
    raise typer.Exit(0 if all(completed) else 1)
