"""Trials for confidence: made-up grammars under real speech that they fit, or nearly fit."""

from collections import defaultdict
from itertools import groupby

import numpy as np
from jiwer import wer

from wfst_asr import Grammar
from wfst_asr.training.network import sounds
from wfst_asr.training.network.augmentation import Augmentation
from wfst_asr.training.network.pieces import Pieces, cut, joined
from wfst_asr.training.network.speech import RATE

SHORT_WORDS = [[], ["oh"], ["oh", "eight", "two"], ["up", "no"], ["it", "you", "oh"]]
LONGEST = 10  # Words of a recording that is used whole.
OVER_TALK = 0.1  # The share with a quieter talker who begins before and ends after.
DISTORTED = 0.55  # The share of takes with a room, noise or another voice.


class Studio:
    """A trial is a grammar with its takes, each of them samples and the words really spoken.

    A `clean` share of the takes stays as it was recorded, and each trial has `unrelated` sentences.
    """

    def __init__(self, readings, lexicon, noises, rooms, seed, clean=0.0, unrelated=0):
        self.clean, self.unrelated = clean, unrelated
        self.random, self.lexicon = np.random.default_rng(seed), lexicon
        readings = [r for r in readings if all(word in lexicon for word in r.text.split())]
        self.short = [r for r in readings if len(r.text.split()) <= LONGEST]
        self.pieces = Pieces(readings)
        self.augmentation = Augmentation(self.pieces, noises, rooms)
        self.clear_words = defaultdict(list)  # Said slowly, or beside a pause, as commands are.
        for reading in readings:
            phones = [list(own) for _, own in groupby(reading.phones.tolist(), lambda p: p[1])]
            edges = [-RATE, *(time for own in phones for time in (own[0][2], own[-1][3])), np.inf]
            for i, own in enumerate(phones):
                before, length, after = np.diff(edges[2 * i : 2 * i + 4]) / RATE
                if length > (0.5, 0.33, 0.2)[int(before > 0) + int(after > 0)] and len(own) < 7:
                    self.clear_words[reading.speaker].append((reading, i, i + 1))
        self.all_clear = [span for spans in self.clear_words.values() for span in spans]
        self.voices = [spans for spans in self.clear_words.values() if len(spans) >= 15]
        self.by_length = defaultdict(list)
        for word in sorted({word for reading in readings for word in reading.text.split()}):
            self.by_length[len(self.phones(word))].append(word)
        self.vocabulary = [word for words in self.by_length.values() for word in words]

    def trial(self, words=None):
        """With `words`, the grammar has only those."""
        kinds = [self.single_words, self.word_string, self.forms, self.sentences, self.sentences]
        rules, takes = self.few_words(words) if words else self.pick(kinds)()
        takes += [[self.phrase(self.pick([2, 2, 3, 5, 8]))] for _ in range(self.unrelated)]
        choices = (" ".join(f"({' | '.join(slot)})" for slot in rule) for rule in rules)
        grammar = Grammar.from_jsgf(f"#JSGF V1.0; grammar g; public <a> = {' | '.join(choices)};")
        return grammar, [*map(self.speak, takes), self.no_speech()]

    def dictation(self):
        return self.speak([self.phrase(self.pick([3, 6, 12, 20]))])

    def single_words(self):
        """A menu of words, some words that are not on it, and near misses of those."""
        spans = [self.pick(self.all_clear) for _ in range(16)]
        menu = [word for span in spans[:10] for word in said([span])]
        menu += [self.near(said([span])[0]) for span in spans[13:]]
        menu += [self.pick(self.vocabulary) for _ in range(self.pick([0, 0, 0, 10, 60]))]
        return [[self.distinct(menu + self.pick(SHORT_WORDS))]], [[span] for span in spans]

    def word_string(self):
        """So many words from a small set, like a PIN; or one too many, too few, or a stranger."""
        voice, length, takes = self.pick(self.voices), self.random.integers(2, 8), []
        known = [self.pick(voice) for _ in range(11)]
        for change in (0, 0, 0, 0, 0, 0, 1, 1, -1, None):
            takes.append([self.pick(known) for _ in range(length + (change or 0))])
            if change is None:
                takes[-1][self.random.integers(length)] = self.pick(voice)
        return [[self.distinct(said(known) + self.pick(SHORT_WORDS))] * length], takes

    def few_words(self, words):
        """One, a fixed number or any number of these words, as they were said; and others."""
        known = [r for r in self.short if set(r.text.split()) <= set(words)]
        length, is_loop = len(self.pick(known).text.split()), self.random.random() < 0.6
        fitting = [r for r in known if is_loop or len(r.text.split()) == length]
        readings = [self.pick(fitting) for _ in range(8)] + [
            self.pick(self.short) for _ in range(6)
        ]
        takes = [[(reading, 0, len(reading.text.split()))] for reading in readings]
        takes += [[self.pick(self.all_clear) for _ in range(n)] for n in (1, 2)]
        return [[words] * n for n in (range(1, LONGEST + 1) if is_loop else [length])], takes

    def forms(self):
        """A few places with many words in each, like a date, in which much else can be heard."""
        length = self.pick([2, 2, 3])
        spans = [span for _ in range(45) if len(said([span := self.phrase(length)])) == length]
        spans = spans or [self.pick(self.all_clear)]
        places = zip(*(said([span]) for span in spans), strict=True)
        others = [self.phrase(self.pick([1, 2, 2, 3])) for _ in range(5)]
        return [list(map(self.distinct, places))], [[span] for span in spans[:9] + others]

    def sentences(self):
        """Fluent phrases with choices here and there. In some, one word of the rule is changed."""
        spans = [self.phrase(self.pick([2, 3, 4, 5, 7, 10, 13])) for _ in range(14)]
        rules = []
        for number, span in enumerate(spans[:13]):
            words = said([span])
            rule = [[word, *self.others(self.pick([0, 0, 0, 2, 8]))] for word in words]
            # Nobody misses a swallowed "the", but a short word like "off" decides everything.
            reading, first, end = span
            times = np.bincount(
                reading.phones["word"], reading.phones["end"] - reading.phones["start"]
            )
            weights = (times[first:end] > 0.14 * RATE) + 0.01
            place = self.random.choice(len(words), p=weights / weights.sum())
            if number in (8, 9, 10):
                rule[place][0] = self.near(words[place])
            elif number == 11 and len(words) > 1:
                del rule[place]
            elif number == 12:
                rule.insert(place, [self.near(words[place])])
            rules.append(list(map(self.distinct, rule)))
        return rules, [[span] for span in spans]

    def near(self, word):
        """The most alike of a few words, or of many, of about its length."""
        own = " ".join(self.phones(word))
        lengths = len(self.phones(word)) + self.random.integers(-1, 2, self.pick([2, 20, 200]))
        others = [self.pick(self.by_length.get(n) or self.vocabulary) for n in lengths]
        return min(others, key=lambda other: wer(own, " ".join(self.phones(other))) or np.inf)

    def others(self, count):
        return [self.pick(self.vocabulary) for _ in range(count)]

    def distinct(self, words):
        return list({self.phones(word): word for word in reversed(words)}.values())

    def phones(self, word):
        return self.lexicon[word][0].phones

    def phrase(self, length):
        reading = max(
            (self.pieces.reading(self.random) for _ in range(2)), key=lambda r: len(r.text)
        )
        count = len(reading.text.split())
        first = self.random.integers(max(count - length, 0) + 1)
        return reading, first, min(first + length, count)

    def pick(self, items):
        return items[self.random.integers(len(items))]

    def speak(self, spans):
        piece = joined([cut(*span, self.random) for span in spans])
        if self.clean and self.random.random() < self.clean:
            return piece.samples / 32768, said(spans)
        if self.random.random() < OVER_TALK:
            samples = np.pad(piece.samples, self.random.integers(0, 3 * RATE, 2))
            piece = piece._replace(samples=self.augmentation.over_talk(samples, self.random))
        elif self.random.random() < DISTORTED:
            piece = self.augmentation.distorted(piece, self.random)
        return self.augmentation.recorded(piece.samples, self.random) / 32768, said(spans)

    def no_speech(self):
        """What a stream takes for an utterance when nobody speaks."""
        random = self.random
        samples = self.augmentation.noise_alone(random.integers(RATE, 3 * RATE), random).samples
        if random.random() < 0.4:
            beep = sounds.beep(random)[: len(samples) - RATE // 4]
            samples[RATE // 4 :][: len(beep)] += beep * samples.std() * random.uniform(3, 300)
        return self.augmentation.recorded(samples, random), []


def said(spans):
    return [word for reading, first, end in spans for word in reading.text.split()[first:end]]
