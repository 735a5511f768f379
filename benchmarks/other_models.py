"""Rejection with default settings, under models that confidence was not fitted on.

python benchmarks/other_models.py [--tidigits DIR] [--spanish DIR] [--trained DIR...] [--every N]

--tidigits is test/data/tidigits of PocketSphinx's source, --spanish is Rhasspy's
es_pocketsphinx-cmu with its dictionary unpacked, and --trained is a model that was trained on AN4.
"""

import argparse
from dataclasses import replace
from functools import cache
from pathlib import Path

import corpora
from corpora import DATA, DIGITS

from wfst_asr import Grammar, Lexicon, Recognizer
from wfst_asr.storage import english_data
from wfst_asr.training import Corpus

SHORT_SECONDS = 3


def any_number_of(words):
    return f"({' | '.join(words)})+"


def under(rule, clips):
    return [replace(clip, grammar=rule) for clip in clips]


def unrelated(rule, clips):
    return [replace(clip, grammar=rule, words=()) for clip in clips]


def beginning(clip):
    return replace(clip, samples=clip.samples[: SHORT_SECONDS * clip.rate])


@cache
def english_sets(knows_an4):
    """A clip without words is outside its grammar."""
    # Confidence was fitted with every other training speaker of AN4.
    corpus = Corpus.load(DATA / "an4")
    seen = corpus.speakers[:: 1 if knows_an4 else 2]
    strings = [clip for clip in corpora.an4_digits() if clip.name.partition("/")[0] not in seen]
    an4 = [
        corpora.read_clip(recording.path, "", None)
        for recording in corpus.test
        if len(recording.words) > 1 and not {*recording.words} & {*DIGITS, "o"}
    ]
    read, phrases = list(map(beginning, corpora.librispeech(""))), corpora.wake_words()[::2]
    sentences, loop = read[::2] + an4 + corpora.coffee()[::5], any_number_of(DIGITS)
    return {
        "AN4 digit strings, their length known": strings,
        "AN4 digit strings, any length": under(loop, strings),
        "Speech Commands digits": [clip for clip in corpora.speech_commands() if clip.slots],
        "FSDD digits": corpora.fsdd()[::4],
        "sentences under any digits": unrelated(loop, sentences),
        "sentences under `pin:4`": unrelated("pin:4", sentences),
        "sentences under `pin:1`": unrelated("pin:1", sentences),
        "wake words under any digits": unrelated(loop, phrases),
    }


def spanish_sets(folder):
    def clips(name):
        paths = sorted((folder / "test" / name).glob("*.wav"))
        texts = (path.with_suffix(".txt").read_text("utf-8").lower().split() for path in paths)
        return [corpora.read_clip(p, "", None, t) for p, t in zip(paths, texts, strict=True)]

    def one_of(clips):
        return " | ".join(" ".join(clip.words) for clip in clips)

    commands, sentences = clips("wavenet"), clips("voxforge")
    short = list(map(beginning, sentences)) + commands
    digits = ["cero", "uno", "dos", "tres", "cuatro", "cinco", "seis", "siete", "ocho", "nueve"]
    alone = [replace(clip, grammar=one_of([clip])) for clip in commands]
    return {
        "synthetic commands, as a list and each alone": under(one_of(commands), commands) + alone,
        "read sentences": under(one_of(sentences), sentences),
        "other sentences under commands, digits and sí or no": [
            *unrelated(one_of(commands), sentences + short[: len(sentences)]),
            *unrelated(any_number_of(digits), short),
            *unrelated("sí | no", short),
        ],
    }


def report(name, model, lexicon, sets, every):
    lexicon = lexicon and Lexicon.load(lexicon)

    @cache
    def recognizer(rule):
        text = f"#JSGF V1.0; grammar g; public <a> = {rule};"
        grammar = rule if rule.startswith("pin:") else Grammar.from_jsgf(text)
        return Recognizer(grammar, model=model, lexicon=lexicon)

    def spelled(words):
        return [DIGITS.get(word, word) for word in words]

    for title, clips in sets.items():
        right = kept = accepted = 0
        for clip in (clips := clips[::every]):
            result = recognizer(clip.grammar).recognize(clip.samples, clip.rate)
            best = result.alternatives[0].text.split() if result.alternatives else []
            is_right = bool(clip.words) and spelled(best) == spelled(clip.words)
            right, kept = right + is_right, kept + (is_right and result.accepted)
            accepted += result.accepted and not is_right
        cells = [len(clips), *([right, f"{kept / right:.1%}"] if right else ["", ""])]
        print("|", " | ".join(map(str, [name, title, *cells, f"{accepted / len(clips):.1%}"])), "|")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--tidigits", type=Path)
    parser.add_argument("--spanish", type=Path)
    parser.add_argument("--trained", type=Path, action="extend", nargs="+", default=[])
    parser.add_argument("--every", type=int, default=1, help="take every N-th English clip")
    options = parser.parse_args()

    models = {
        "en-us folder": (english_data() / "en-us", None),
        "sphinx-an4": (DATA / "sphinx-an4", DATA / "an4" / "etc" / "an4.dic"),
    }
    if folder := options.tidigits:
        models["tidigits"] = folder / "hmm", folder / "lm" / "tidigits.dic"
    models |= {folder.name: (folder, None) for folder in options.trained}
    print(
        "| model | set | clips | right | of those, kept | accepted and wrong |\n" + "|---" * 6 + "|"
    )
    for name, (model, lexicon) in models.items():
        sets = english_sets(knows_an4=name not in ("en-us folder", "tidigits"))
        report(name, model, lexicon, sets, options.every)
    if folder := options.spanish:
        parts = folder / "acoustic_model", folder / "base_dictionary.txt"
        report("Spanish", *parts, spanish_sets(folder), 1)


if __name__ == "__main__":
    main()
