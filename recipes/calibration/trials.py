"""Trials for confidence, cut from read speech: grammars, and audio that is or is not in them."""

from collections import defaultdict

import numpy as np
from channel import RATE, Channel

from wfst_asr import Grammar

SHORT_WORDS = [[], ["oh"], ["oh", "eight", "two"], ["up", "no"], ["it", "you", "oh"]]


def _any_of(words, length):
    choice = "(" + " | ".join(words) + ")"
    return Grammar.from_jsgf(f"#JSGF V1.0; grammar g; public <a> = {choice * length};")


class Studio:
    """Makes trials. Each is a grammar with a list of (samples, the words really spoken)."""

    def __init__(self, readings, seed):
        self.random = np.random.default_rng(seed)
        self.channel = Channel(self.random, [reading.samples for reading in readings])
        self.room_tone = defaultdict(list)
        self.clear_words = defaultdict(list)  # Said slowly, or beside a pause, as commands are.
        for reading in readings:
            for i, (start, end) in enumerate(reading.spans):
                pause = reading.pause_after(i)
                if i + 1 < len(reading.words) and pause > 0.4 * RATE:
                    tone = reading.samples[end + 1600 : end + pause - 1600]
                    self.room_tone[reading.speaker].append(tone.astype(np.float32))
                apart = (pause > 0) + (reading.pause_after(i - 1) > 0)
                if end - start > (0.45, 0.3, 0.2)[apart] * RATE and len(reading.words[i]) < 8:
                    self.clear_words[reading.speaker].append((reading, i))
        self.speakers = sorted(set(self.room_tone) & set(self.clear_words))
        self.readings = [r for r in readings if len(r.words) > 15 and r.speaker in self.room_tone]
        self.vocabulary = sorted({word for reading in readings for word in reading.words})

    def trial(self):
        kinds = [self.single_words, self.word_string, self.fluent_string, self.sentences]
        grammar, takes = self.pick(kinds)()
        return grammar, [*takes, self.noise_alone(), self.noise_alone()]

    def noise_alone(self):
        """What a stream takes for an utterance when nobody speaks."""
        samples = 10 * self.channel.coloured_noise(int(self.random.uniform(0.8, 3) * RATE))
        for _ in range(self.random.integers(1, 7)):
            knock = self.channel.knock(self.random.uniform(300, 3000))
            start = self.random.integers(len(samples) - len(knock))
            samples[start : start + len(knock)] += knock
        return (self.channel.apply(samples, 1000) / 32768).astype(np.float32), []

    def pick(self, items):
        return items[self.random.integers(len(items))]

    def single_words(self):
        """A menu of words, and as many again that are not on it."""
        tokens = [self.pick(self.clear_words[self.pick(self.speakers)]) for _ in range(24)]
        menu = [reading.words[i] for reading, i in tokens[:12]]
        menu += [self.pick(self.vocabulary) for _ in range(self.pick([0, 0, 0, 10, 60]))]
        menu += self.pick(SHORT_WORDS)
        return Grammar.from_phrases(menu), [self.speak([(r, i, i + 1)]) for r, i in tokens]

    def word_string(self):
        """So many words from a small set, like a PIN; or one too many, too few, or a stranger."""
        tokens = self.clear_words[self.pick(self.speakers)]
        known = [self.pick(tokens) for _ in range(12)]
        length = self.random.integers(2, 8)
        # Very short words, like "oh" among the digits, are found in breaths and in other words.
        words = [reading.words[i] for reading, i in known] + self.pick(SHORT_WORDS)
        takes = []
        for change in (0, 0, 0, 0, 0, 0, 0, 0, 1, 1, -1, None):
            said = [self.pick(known) for _ in range(length + (change or 0))]
            if change is None:
                said[self.random.integers(length)] = self.pick(tokens)
            takes.append(self.speak([(reading, i, i + 1) for reading, i in said]))
        return _any_of(words, length), takes

    def fluent_string(self):
        """The same with words that run together, where a short one is easily lost or invented."""
        length = self.pick([2, 3, 3, 4])
        spans = [self.phrase(length + change) for change in (0, 0, 0, 0, 0, 1, 1, -1)]
        words = sorted({word for reading, first, end in spans for word in reading.words[first:end]})
        return _any_of(words[:31], length), [self.speak([span]) for span in spans]

    def sentences(self):
        """Phrases with a choice of words here and there; other phrases; and overlong ones."""
        spans = [self.phrase(self.pick([2, 3, 4, 6, 9, 14])) for _ in range(12)]
        rules = []
        for reading, first, end in spans[:7]:
            slots = [
                [word, *(self.pick(self.vocabulary) for _ in range(self.pick([0, 0, 2, 8])))]
                for word in reading.words[first:end]
            ]
            rules.append(" ".join("(" + " | ".join(slot) + ")" for slot in slots))
        reading, first, end = spans[0]
        spans.append((reading, max(first - self.pick([0, 2]), 0), min(end + 3, len(reading.words))))
        text = f"#JSGF V1.0; grammar g; public <a> = {' | '.join(rules)};"
        return Grammar.from_jsgf(text), [self.speak([span]) for span in spans]

    def phrase(self, length):
        reading = self.pick(self.readings)
        starts = [i for i in range(len(reading.words) - length) if reading.pause_after(i - 1) > 0]
        first = self.pick(starts)
        return reading, first, first + length

    def speak(self, spans):
        """The spans with pauses between them, in the speaker's room, through some channel."""
        random = self.random
        pieces = [np.zeros(int(random.uniform(0.02, 0.6) * RATE), np.float32)]
        longest_pause = self.pick([0.03, 0.2, 0.5])
        for reading, first, end in spans:
            pieces += [
                reading.cut(first, end),
                np.zeros(int(random.random() * longest_pause * RATE)),
            ]
        pieces.append(np.zeros(int(random.uniform(0.02, 0.6) * RATE)))
        level = np.abs(pieces[1]).max()
        if random.random() < 0.15:
            pieces.insert(self.pick([0, len(pieces)]), self.channel.knock(level))
        samples = np.concatenate(pieces)
        tones = self.room_tone[spans[0][0].speaker]
        tone = np.concatenate([self.pick(tones) for _ in range(len(samples) // 3000 + 1)])
        samples = samples + tone[: len(samples)]
        samples = self.channel.apply(samples, level)
        words = [word for reading, first, end in spans for word in reading.words[first:end]]
        return (samples / 32768).astype(np.float32), words
