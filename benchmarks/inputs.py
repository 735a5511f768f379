"""Seeded names and synthetic text, and speech from any English corpus."""

import random
from functools import cache
from pathlib import Path

import numpy as np
from corpora import DATA, RATE

from wfst_asr import Lexicon
from wfst_asr.storage import english_data

SEED = 9


@cache
def dictionary_words():
    """Those that PocketSphinx has too."""
    words = Lexicon.load(english_data() / "cmudict-en-us.dict")
    return [word for word in words if word.isalpha() and len(word) > 3]


def people(count):
    """Pairs of dictionary words, among which first names repeat more than last ones."""
    pick, words = random.Random(SEED), dictionary_words()
    first, last = pick.sample(words, 3000), pick.sample(words, 40_000)
    return [f"{pick.choice(first)} {pick.choice(last)}" for _ in range(count)]


def invented_names(count):
    """The start of one word joined to the end of another."""
    pick, words, names = random.Random(SEED), dictionary_words(), {}
    while len(names) < count:
        name = pick.choice(words)[:4] + pick.choice(words)[-4:]
        if name not in Lexicon.english():
            names[name] = None
    return list(names)


def home(devices):
    """Lists for Home Assistant's sentences, in which each device has a name of its own."""
    from templates import THINGS, home

    pick = random.Random(SEED)
    things = [(thing, domain) for domain, things in THINGS.items() for thing in things]
    owned = ((owner, *pick.choice(things)) for owner in pick.sample(dictionary_words(), devices))
    names = [(f"{owner} {thing}",) * 2 + ({"domain": domain},) for owner, thing, domain in owned]
    return home(0) | {"name": names}


def sentences(num_words):
    """Words by Zipf's law, half of which depend on the word before, in lines of 4 to 20."""
    pick = np.random.default_rng(SEED)
    words = pick.permutation(dictionary_words())[:20_000]
    weights = np.arange(1, len(words) + 1) ** -1.2
    ranks = pick.choice(len(words), num_words, p=weights / weights.sum())
    ranks[1::2] = (ranks[1::2] + 7 * ranks[:-1:2]) % len(words)
    ends = np.cumsum(pick.integers(4, 21, num_words // 4))
    return [" ".join(line) for line in np.split(words[ranks], ends[ends < num_words])]


def write_grammar(path, phrases, frame="<phrase>"):
    rules = f"public <main> = {frame};\n<phrase> = {' | '.join(dict.fromkeys(phrases))};\n"
    Path(path).write_text(f"#JSGF V1.0;\ngrammar made;\n{rules}")


@cache
def readings(corpus=DATA / "librispeech"):
    """The recordings whose words are all in the dictionary, as PocketSphinx needs, shuffled."""
    from wfst_asr.training import Corpus

    english = Lexicon.english()
    found = [each for each in Corpus.load(corpus) if all(word in english for word in each.words)]
    return random.Random(SEED).sample(found, len(found))


def shortest(recordings, count):
    """Those nearest to commands in length, in the order given."""
    chosen = set(sorted(recordings, key=lambda each: each.seconds)[:count])
    return [each for each in recordings if each in chosen]


def lasting(recordings, seconds):
    """So much speech, from the start again if there is too little."""
    chosen = []
    while seconds > 0:
        chosen.append(recordings[len(chosen) % len(recordings)])
        seconds -= chosen[-1].seconds
    return chosen


def samples_of(recording):
    audio = recording.audio()
    if audio.sample_rate != RATE:
        raise SystemExit(f"{recording.path} is not at {RATE} Hz")
    return audio.samples.astype(np.int16)
