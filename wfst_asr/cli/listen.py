"""`wfst-asr listen`: recognize a microphone or a pipe as it speaks."""

import io
import os
import queue
import shutil
import stat
import sys
from collections.abc import Generator
from contextlib import closing, suppress
from typing import Annotated, cast

import typer

from wfst_asr.cli import grammar_options, options
from wfst_asr.cli.interrupts import uninterrupted
from wfst_asr.cli.output import format_result
from wfst_asr.errors import AudioError, MissingDependencyError

_CLEAR_LINE = "\r\x1b[K"


def listen(
    source: Annotated[
        str | None, typer.Argument(help="- to read standard input, as is done for any pipe.")
    ] = None,
    grammar: options.GrammarName = None,
    lm: options.LmName = None,
    graph: options.SavedPath = None,
    as_json: options.Json = False,
    rate: Annotated[
        int | None,
        typer.Option("--rate", "--sample-rate", help="Of a pipe, 16000; of a microphone, its own."),
    ] = None,
    device: Annotated[str | None, typer.Option(help="The microphone's name or number.")] = None,
    end_silence: options.EndSilence = None,
    rule: grammar_options.Rules = None,
    lists: grammar_options.Lists = None,
    folder: grammar_options.Folders = None,
    symbols: grammar_options.Symbols = None,
    model: options.ModelFolder = None,
    lexicon: options.LexiconPath = None,
    strict: options.Strict = False,
    lm_weight: options.LmWeight = None,
    on_the_fly: options.OnTheFly = None,
    rescore: options.Rescore = None,
    min_confidence: options.MinConfidence = None,
    alternatives: options.Alternatives = None,
    beam: options.Beam = None,
    max_active: options.MaxActive = None,
) -> None:
    """Recognize a microphone, or 16-bit mono PCM from a pipe. Ctrl-C ends it."""
    if source not in (None, "-"):
        raise typer.BadParameter("for a file, use: wfst-asr recognize --split")
    recognizer = options.make_recognizer(locals())
    if source == "-" or (device is None and _is_piped()):
        chunks, rate = _pipe(), 16000 if rate is None else rate
    else:
        chunks, rate = _microphone(int(device) if device and device.isdecimal() else device, rate)
    stream = recognizer.stream(rate, end_silence=end_silence)
    shown = ""
    with suppress(KeyboardInterrupt), closing(chunks):
        for chunk in chunks:
            with uninterrupted():
                for result in stream.feed(chunk):
                    shown = _show_partial("", shown)
                    print(format_result(result, as_json, None, False, times=True), flush=True)
                shown = _show_partial(stream.partial, shown)
    _show_partial("", shown)
    for result in stream.finish():
        print(format_result(result, as_json, None, False, times=True), flush=True)


def _show_partial(text: str, shown: str) -> str:
    if text != shown and sys.stderr.isatty():
        width = shutil.get_terminal_size().columns - 1
        print(_CLEAR_LINE + text[-width:], end="", file=sys.stderr, flush=True)
    elif text != shown and text:
        print(f"... {text}", file=sys.stderr, flush=True)
    return text


def _is_piped() -> bool:
    """A terminal is no source of audio, and nor is the /dev/null that a service is given."""
    return not stat.S_ISCHR(os.fstat(sys.stdin.fileno()).st_mode)


def _pipe() -> Generator[bytes]:
    read = cast(io.BufferedReader, sys.stdin.buffer).read1
    chunk = read(1 << 16)
    if chunk.startswith((b"RIFF", b"fLaC", b"OggS")):
        raise AudioError(
            "listen reads headerless PCM, and this is an audio file; record with arecord -t raw "
            "-f S16_LE -r 16000, or use: wfst-asr recognize --split -"
        )
    while chunk:
        yield chunk
        chunk = read(1 << 16)


def _microphone(device: int | str | None, rate: int | None) -> tuple[Generator[bytes], int]:
    try:
        import sounddevice
    except (ImportError, OSError) as error:
        raise MissingDependencyError(
            f"a microphone needs sounddevice and PortAudio ({error}); install them with "
            "pip install sounddevice and, on Debian, apt install libportaudio2"
        ) from error
    # Recording goes on in its own thread, so that nothing is lost while an utterance is decoded.
    recorded: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    try:
        microphone = sounddevice.RawInputStream(
            samplerate=rate,
            device=device,
            channels=1,
            dtype="int16",
            callback=lambda data, *_: recorded.put(bytes(data)),
        )
    except (sounddevice.PortAudioError, ValueError) as error:
        raise _unusable(error) from error

    def chunks() -> Generator[bytes]:
        try:
            with microphone:
                print("listening; Ctrl-C ends", file=sys.stderr)
                while microphone.active or not recorded.empty():
                    with suppress(queue.Empty):
                        yield recorded.get(timeout=0.5)
        except sounddevice.PortAudioError as error:
            raise _unusable(error) from error

    return chunks(), int(microphone.samplerate)


def _unusable(error: Exception) -> AudioError:
    return AudioError(
        f"cannot use the microphone: {error}; list devices with python -m sounddevice"
    )
