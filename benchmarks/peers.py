"""PocketSphinx as the benchmarks run it, and timing two programs in turns on one core."""

import tempfile
import time
from functools import cache
from pathlib import Path

import pocketsphinx
from corpora import DIGITS, wideband
from threadpoolctl import threadpool_limits

from wfst_asr import Grammar, Recognizer

threadpool_limits(1)

_FOLDER = tempfile.TemporaryDirectory()


@cache
def our_recognizer(grammar, **options):
    return Recognizer(grammar, **options)


@cache
def their_decoder(grammar):
    """For `pin:N`, PocketSphinx gets exactly N digits, without our "double" and "triple"."""
    if grammar.startswith("pin:"):
        rule = f"({' | '.join(DIGITS)}) " * int(grammar[4:])
        path = Path(_FOLDER.name) / f"pin{grammar[4:]}.gram"
        path.write_text(f"#JSGF V1.0;\ngrammar pin;\npublic <pin> = {rule};\n")
        grammar = str(path)
    return pocketsphinx.Decoder(jsgf=grammar, bestpath=False, loglevel="FATAL")


def their_text(decoder, clip, chunk=None):
    """The whole utterance at once, or else in chunks of so many samples with partial results."""
    pcm = (clip if clip.rate == 16000 else wideband(clip)).samples.tobytes()
    decoder.start_utt()
    if chunk is None:
        decoder.process_raw(pcm, full_utt=True)
    else:
        for at in range(0, len(pcm), 2 * chunk):
            decoder.process_raw(pcm[at : at + 2 * chunk])
    decoder.end_utt()
    return decoder.hyp().hypstr if decoder.hyp() else ""


_grammar = cache(Grammar.load)


def their_slots(clip, chunk=None):
    match = _grammar(clip.grammar).parse(their_text(their_decoder(clip.grammar), clip, chunk))
    return match.slots if match else {}


def in_turns(items, *programs):
    """Each program's outputs and CPU seconds. Taking turns shares out the machine's moods."""
    outputs, seconds = [[] for _ in programs], [0.0] * len(programs)
    for first in range(0, len(items), 10):
        for index, program in enumerate(programs):
            started = time.process_time()
            outputs[index] += map(program, items[first : first + 10])
            seconds[index] += time.process_time() - started
    return outputs, seconds


def share(flags):
    flags = list(flags)
    return f"{100 * sum(flags) / len(flags):.1f}%"
