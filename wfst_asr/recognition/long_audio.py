"""Recordings that are too long to search as one utterance."""

from collections.abc import Iterable, Iterator
from itertools import chain

from wfst_asr.errors import GrammarError, TooLongError
from wfst_asr.frontend.audio import FULL_SCALE, Samples
from wfst_asr.recognition.result import Alternative, Result
from wfst_asr.recognition.stream import Stream

LONGEST_UTTERANCE = 600.0  # Seconds. Under a grammar, a longer recording is refused.
LONGEST_UNDIVIDED = 300.0  # Seconds of dictation.


def too_long(error: TooLongError) -> TooLongError:
    return TooLongError(
        f"the recording lasts more than {LONGEST_UTTERANCE / 60:g} minutes, the most for one "
        "utterance; divide it at its pauses with --split (in Python, `utterances`)",
        error.path,
    )


def read_ahead(blocks: Iterator[Samples], count: float) -> tuple[list[Samples], bool]:
    """The first blocks, and whether they hold more than `count` samples. If not, they are all."""
    first = []
    for samples in blocks:
        first.append(samples)
        if (count := count - len(samples)) < 0:
            return first, True
    return first, False


def divided(stream: Stream, blocks: Iterable[Samples], rate: float) -> Iterator[Result]:
    step = int(rate)
    try:
        for samples in blocks:
            for at in range(0, len(samples), step):  # An array comes as one block.
                yield from stream.feed(samples[at : at + step] / FULL_SCALE)
        yield from stream.finish()
    except GrammarError:
        yield from stream.take_results()
        raise


def as_one(results: list[Result]) -> Result:
    """The accepted parts of a dictation, with the mean confidence of their words."""
    parts = [result for result in results if result.accepted and result.words]
    if len(results) == 1 or not parts:
        return results[0] if results else Result("no_speech")
    text = " ".join(part.text for part in parts)
    words = tuple(chain.from_iterable(part.words for part in parts))
    slots = {name: value for part in parts for name, value in part.slots.items()}
    return Result(
        "accepted",
        text,
        slots,
        tuple(chain.from_iterable(part.tags for part in parts)),
        value=text,
        confidence=sum(word.confidence for word in words) / len(words),
        words=words,
        alternatives=(Alternative(text, slots, text, 1.0),),
        start=parts[0].start,
        end=parts[-1].end,
    )
