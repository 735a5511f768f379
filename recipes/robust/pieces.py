"""Read speech cut to the lengths of commands, and distorted."""

from typing import NamedTuple

import numpy as np
from channel import RATE, Channel, stretch
from readings import SHIFT

LENGTHS = [1, 1, 1, 2, 3, 5, 8, 12, 16, 20]  # In words.
PAUSES = [0, 0, 0, 5, 20, 40, 40, 80, 250]  # In frames.
MIDDLE = 1.28  # Of a window, in frames.


class Piece(NamedTuple):
    power: np.ndarray  # In each mel filter.
    states: np.ndarray


def cut_pieces(readings, model, seed):
    random = np.random.default_rng(seed)
    channel = Channel(random, [reading.samples for reading in readings])
    spectrum = model.front_end.spectrum
    silence = model.hmms.states[model.context.independent[model.phones.index(model.fillers[0])]]
    for reading in readings:
        tone, first = room_tone(reading), 0
        while first < len(reading.words):
            end = min(first + random.choice(LENGTHS), len(reading.words))
            samples, states = with_pauses(reading, first, end, tone, silence, random)
            first = end
            if len(states) < 30:
                continue
            slowness = channel.slowness()
            samples = stretch(samples, slowness)
            power = spectrum(channel.distort(samples, np.abs(samples).max()))
            if random.random() < 0.5:
                power *= colouring(power.shape[1], random)
            frames = ((np.arange(len(power)) + MIDDLE) / slowness - MIDDLE).round().astype(int)
            yield Piece(power, states[frames.clip(0, len(states) - 1)])


def colouring(filters, random):
    """The gain of each filter under a poor microphone, which more often booms than hisses."""
    shapes = np.cos(np.pi / filters * np.outer([1, 2, 3], np.arange(filters) + 0.5))
    return np.exp(random.normal([0.3, 0, 0], [1.2, 0.6, 0.4]) @ shapes).astype(np.float32)


def room_tone(reading):
    """The middle of the longest pause."""
    edges = np.array([0, *np.ravel(reading.spans), len(reading.samples)]).reshape(-1, 2)
    start, end = edges[np.diff(edges).argmax()]
    quarter = (end - start) // 4
    return reading.samples[start + quarter : max(end - quarter, start + SHIFT)]


def with_pauses(reading, first, end, tone, silence, random):
    """The words with some of their own pauses, and then with room tone."""
    own = [min(reading.pause_after(i), RATE // 4) for i in (first - 1, end - 1)]
    start = max(reading.spans[first][0] - own[0], 0) // SHIFT
    stop = min((reading.spans[end - 1][1] + own[1]) // SHIFT, len(reading.states))
    before, after = random.choice(PAUSES, 2)
    tone = np.pad(tone, (0, (max(PAUSES) + 2) * SHIFT), "reflect")
    samples = [
        tone[: before * SHIFT],
        reading.samples[start * SHIFT : (stop + 1) * SHIFT],
        tone[: (after + 1) * SHIFT],
    ]
    quiet = [silence[np.arange(count) * len(silence) // max(count, 1)] for count in (before, after)]
    states = np.concatenate([quiet[0], reading.states[start:stop], quiet[1]])
    return np.concatenate(samples).astype(np.float32), states
