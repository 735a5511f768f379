"""`<DICTATION>` on real phrases, and what its presence does to a grammar's other sentences.

python benchmarks/free_words.py [--model NAME] [--tuning]

The phrases are the stretches of 5 to 11 words between pauses in the LibriSpeech sample. Each gets a
grammar of its own, with its first one to three words and its last none to three fixed. Half of the
speakers served for tuning; `--tuning` takes those in place of the others.
"""

import argparse
import re
from itertools import pairwise
from pathlib import Path
from random import Random

import corpora
import jiwer
from peers import in_turns

from wfst_asr import Grammar, LanguageModel, Recognizer
from wfst_asr.training.aligner import Aligner

PAUSE, MARGIN = 0.12, 0.1
COMMANDS = """public <more> = add <DICTATION> {item} to [my | the] [shopping] list
    | play <DICTATION> {song} | remind me to <DICTATION> {task} | search for <DICTATION> {query}
    | call <DICTATION> {name} | <DICTATION> {action} in (five | ten) {minutes} minutes;"""


def phrases(tuning):
    """The samples, and the words before, inside and after the open place."""
    aligner, clips = Aligner(), corpora.librispeech("")
    speaker = [clip.name.split("/")[1].split("-")[0] for clip in clips]
    chosen = sorted(set(speaker))[tuning::2]
    for clip in (clip for clip, own in zip(clips, speaker, strict=True) if own in chosen):
        words = aligner.align(clip.samples, " ".join(clip.words), clip.rate).words
        pauses = [i for i in range(1, len(words)) if words[i].start - words[i - 1].end >= PAUSE]
        for first, end in pairwise([0, *pauses, len(words)]):
            if 5 <= end - first <= 11:
                start = max(0, int((words[first].start - MARGIN) * clip.rate))
                samples = clip.samples[start : int((words[end - 1].end + MARGIN) * clip.rate)]
                said, draw = clip.words[first:end], Random(f"{clip.name}{first}")
                for _ in range(3):
                    head = draw.randint(1, 3)
                    tail = len(said) - min(draw.randint(0, 3), len(said) - head - 1)
                    yield samples, said[:head], said[head:tail], said[tail:]


def jsgf(text):
    return Grammar.from_text(f"#JSGF V1.0;\ngrammar free;\n{text}")


def slot(result, name):
    return next((each.slots.get(name, "") for each in result.alternatives), "")


def read_speech(cases, model):
    plain = Recognizer(LanguageModel.load("en-us"), model=model)
    results, strangers = [], []
    for index, (samples, before, _, after) in enumerate(cases):
        rule = f"public <s> = {' '.join(before)} <DICTATION> {{free}} {' '.join(after)};"
        recognizer = Recognizer(jsgf(rule), model=model)
        results.append(recognizer.recognize(samples, corpora.RATE))
        other, *parts = cases[index - len(cases) // 2]
        if parts[0][0] != before[0]:
            strangers.append(recognizer.recognize(other, corpora.RATE).accepted)
    said = [" ".join(inside) for _, _, inside, _ in cases]
    whole = jiwer.wer(
        [" ".join(sum(parts, ())) for _, *parts in cases[::3]],
        [plain.recognize(samples, corpora.RATE).text for samples, *_ in cases[::3]],
    )
    print(
        f"{len(cases) // 3} phrases, three draws each: "
        f"{share(result.accepted for result in results)} accepted, "
        f"{jiwer.wer(said, [slot(result, 'free') for result in results]):.1%} word errors in the "
        f"slot (plain dictation: {whole:.1%}); another phrase accepted: {share(strangers)}",
        flush=True,
    )


def orders(unrelated, model):
    clips, text = corpora.coffee(), corpora.COFFEE_GRAMMAR.read_text()
    both = [Recognizer(Grammar.from_text(text + more), model=model) for more in ("", COMMANDS)]
    programs = [lambda clip, own=own: own.recognize(clip.samples, clip.rate) for own in both]
    in_turns(clips[:1], *programs)
    for name, heard in (("clean", clips), ("9 dB", corpora.noisy(clips, 9))):
        results, (plain, opened) = in_turns(heard, *programs)
        right = (
            share(r.slots == c.slots for r, c in zip(own, heard, strict=True)) for own in results
        )
        print(
            f"orders, {name}: {' and '.join(right)} accepted and right, without and with open "
            f"commands, which take {opened / plain:.2f} times as long",
            flush=True,
        )

    off, accepted = corpora.off_the_menu(clips), []
    for more in ("", COMMANDS):
        texts = {clip.grammar: Path(clip.grammar).read_text() + more for clip in off}
        made = {key: Recognizer(Grammar.from_text(own), model=model) for key, own in texts.items()}
        accepted.append(share(made[c.grammar].recognize(c.samples, c.rate).accepted for c in off))
    print(f"off the menu: {' and '.join(accepted)} accepted")
    others = (share(own.recognize(s, corpora.RATE).accepted for s in unrelated) for own in both)
    print(f"unrelated phrases: {' and '.join(others)} accepted", flush=True)

    drinks = re.sub(r"<drink> = .*", "<drink> = <DICTATION> {coffeeDrink};", text)
    menu = LanguageModel.train(sentences=sorted({clip.slots["coffeeDrink"] for clip in clips}))
    for name, lm in (("the general model", None), ("a model of the menu", menu)):
        recognizer = Recognizer(Grammar.from_text(drinks), model=model, dictation=lm)
        results, (spent,) = in_turns(
            clips, lambda c, own=recognizer: own.recognize(c.samples, c.rate)
        )
        right = share(r.slots == c.slots for r, c in zip(results[0], clips, strict=True))
        print(
            f"the drink dictated, under {name}: {right} of orders accepted and right, "
            f"{1000 * spent / len(clips):.0f} ms each",
            flush=True,
        )


def share(outcomes):
    outcomes = list(outcomes)
    return f"{sum(outcomes) / len(outcomes):.1%}"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", default="en-us")
    parser.add_argument("--tuning", action="store_true")
    arguments = parser.parse_args()
    cases = list(phrases(arguments.tuning))
    read_speech(cases, arguments.model)
    orders([samples for samples, *_ in cases[::3]], arguments.model)


if __name__ == "__main__":
    main()
