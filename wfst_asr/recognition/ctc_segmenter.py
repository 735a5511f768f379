"""Dividing a recording where a CTC model hears blanks.

A stream would run the network several times over, for partial results that nobody reads.
"""

from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from wfst_asr.acoustic import AcousticModel
from wfst_asr.acoustic.ctc import PAUSE_COLUMN
from wfst_asr.frontend import Audio
from wfst_asr.frontend.audio import Samples
from wfst_asr.frontend.conditioning import condition
from wfst_asr.recognition.scores import ScoredAudio, checked

# Seconds: of a window; of its end, which the next hears better; and around a part's words.
_WINDOW, _CONTEXT, _MARGIN = 24.0, 1.5, 0.3


def scored_parts(
    model: AcousticModel, blocks: Iterable[Samples], rate: float, end_silence: float
) -> Iterator[ScoredAudio]:
    """The speech between pauses. Each window begins in a gap of the one before."""
    shift, size, source = model.frame_shift, round(_WINDOW * rate), iter(blocks)
    hop, pause, margin = shift * model.sample_rate, end_silence / shift, round(_MARGIN / shift)
    rest, start, is_last = np.empty(0, np.float32), 0, False
    while not is_last:
        pieces, count = [rest], len(rest)
        while count <= size and (block := next(source, None)) is not None:
            pieces.append(block)
            count += len(block)
        rest, is_last = np.concatenate(pieces) if len(pieces) > 1 else rest, count <= size
        samples = _conditioned(Audio(rest[:size], rate), model.sample_rate)
        costs = checked(model.scores(samples, "dictation"), model)  # type: ignore[arg-type]
        spoken = np.flatnonzero(costs[:, PAUSE_COLUMN] > 0)
        end = len(costs) if is_last else _cut(spoken, round((_WINDOW - _CONTEXT) / shift), pause)
        spoken = spoken[spoken < end]
        firsts = np.flatnonzero(np.diff(spoken, prepend=-np.inf) > pause).tolist()
        reach = min(margin, int(pause / 2))
        for i, j in pairwise([*firsts, len(spoken)]):
            low, high = max(spoken.item(i) - reach, 0), min(spoken.item(j - 1) + 1 + reach, end)
            own = samples[round(low * hop) : round(high * hop)]
            yield ScoredAudio(model, own, costs[low:high], start / rate + low * shift)
        step = round(end * shift * rate)
        rest, start = rest[step:], start + step


def _conditioned(audio: Audio, sample_rate: int) -> Samples:
    """With its padding kept as silence, so that frames keep their times."""
    samples, skipped = condition(audio, sample_rate)
    before = round(skipped * sample_rate)
    after = round(len(audio.samples) / audio.sample_rate * sample_rate) - before - len(samples)
    return np.pad(samples, (before, max(after, 0)))


def _cut(spoken: NDArray[np.int64], end: int, pause: float) -> int:
    """The middle of the last pause in the second half of the frames, or else of its longest gap."""
    edges = np.concatenate([[end // 2], spoken[(end // 2 < spoken) & (spoken < end)], [end]])
    gap = np.flatnonzero((lengths := np.diff(edges).clip(max=pause)) == lengths.max())[-1]
    return max(int(edges[gap] + edges[gap + 1] + 1) // 2, int(edges[gap + 1] - pause))
