"""Where a command's audio comes from: a file, a pipe or a microphone."""

import io
import os
import select
import stat
import sys
from collections.abc import Generator, Mapping
from contextlib import suppress
from typing import Any, cast

from wfst_asr.cli.microphone import Recorded, record
from wfst_asr.errors import AudioError, UsageError

_SIGNATURE = 12  # Bytes.


def check_named(
    names: tuple[str, ...], rate: int | None, layout: Mapping[str, Any], remedy: str
) -> None:
    """Whether `open_named` can take all these arguments. The `remedy` is for a microphone."""
    if names and rate is None and (layout["encoding"] != "pcm16" or layout["channels"] > 1):
        raise UsageError("--encoding and --channels are for headerless audio, which needs --rate")
    if names.count("-") > 1 or ("-" in names and sys.stdin.isatty()):
        raise UsageError(f"- stands for one recording on a pipe; for a microphone, {remedy}")


def open_named(name: str, rate: int | None) -> Any:
    """An argument as a source of audio: - is standard input, and a rate means no header."""
    from wfst_asr.frontend.layout import Headerless

    source = sys.stdin.buffer if name == "-" else name
    return source if rate is None else Headerless(source)


def open_source(
    source: str | None, device: str | None, rate: int | None, layout: Mapping[str, Any]
) -> tuple[Generator[Recorded], int]:
    """The chunks and their rate. `source` is "-" or None, and `layout` is `options.layout`."""
    is_pcm = layout["encoding"] == "pcm16"
    if source == "-" or (device is None and _is_piped()):
        return _pipe(is_pcm), (16000 if is_pcm else 8000) if rate is None else rate
    if not is_pcm:
        raise UsageError("--encoding is for a pipe, not for a microphone")
    return record(device, rate, layout["channels"])


def _is_piped() -> bool:
    """A terminal is no source of audio, and nor is the /dev/null that a service is given."""
    return not stat.S_ISCHR(os.fstat(sys.stdin.fileno()).st_mode)


def _pipe(is_pcm: bool) -> Generator[Recorded]:
    def read() -> bytes:
        # A Ctrl-C that came just before a blocking read would wait for the next audio.
        with suppress(OSError):  # Windows cannot wait on a pipe.
            while not select.select([sys.stdin], [], [], 0.5)[0]:
                pass
        return cast(io.BufferedReader, sys.stdin.buffer).read1(1 << 16)

    from wfst_asr.frontend.signatures import HEAD_BYTES, is_audio_file

    chunk = read()
    while 0 < len(chunk) < _SIGNATURE and (more := read()):
        chunk += more
    if is_audio_file(chunk[:HEAD_BYTES], is_pcm):
        raise AudioError(
            "live audio is headerless PCM, and this is an audio file; record with arecord -t raw "
            "-f S16_LE -r 16000, or give it as - to spot or to: wfst-asr recognize --split -"
        )
    while chunk:
        yield Recorded(chunk)
        chunk = read()
