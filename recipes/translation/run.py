"""Translate English text and speech into German, by composing transducers.

    python recipes/translation/run.py --corpus tatoeba-deu-eng.tsv.gz --out DIR

writes DIR/results.json, DIR/scores.png and DIR/translations.tsv, and keeps its synthetic speech in
DIR/audio. `score` is BLEU on held-out typed text, and `baseline` that of a dictionary.
"""

import argparse
import json
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import speech
from clock import Clock
from measures import Judge, plot
from pairs import Parts, Sentence, Words, read_parts, words_of
from transducer import Translator, Weights, best_words

from wfst_asr import Error, LanguageModel, Recognizer
from wfst_asr.fst.tidying import determinized
from wfst_asr.recognition.lattice import Lattice
from wfst_asr.storage import atomic_write, make_folder

# The choices that each run makes on the development part.
GERMAN_WEIGHTS = (0.0, 0.3, 0.6, 0.9)
WORD_BONUSES = (0.0, 0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 3.5)
LATTICE_SCALES = (1, 1 / 2, 1 / 4, 1 / 8, 1 / 16)

EXAMPLE_TIMES = ("half past six", "quarter to one", "twenty five past eleven", "one o'clock")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--corpus", type=Path, required=True, help="lines of English, tab, German")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--spoken", type=int, default=200, help="held-out sentences to speak")
    options = parser.parse_args()
    if options.spoken < 0:
        parser.error("--spoken is a number from 0")

    parts = read_parts(options.corpus)
    make_folder(options.out)
    report(f"learning from {len(parts.training):,} English sentences")
    translator = Translator(parts.training)
    weights = choose_weights(translator, parts.development)
    columns = {
        "dictionary": [translator.word_for_word(s.english) for s in parts.held_out],
        "transducer": [translator.translate(s.english, weights) for s in parts.held_out],
    }
    judge = Judge(parts.held_out)
    typed = {name: judge(german) for name, german in columns.items()}
    results = {
        "score": typed["transducer"]["bleu"],
        "baseline": typed["dictionary"]["bleu"],
        "training": {"sentences": len(parts.training), "units": len(translator.units) - 1},
        "weights": weights._asdict(),
        "typed": {"sentences": len(parts.held_out), "systems": typed},
        "spoken": None,
        "times": compare_on_times(translator, weights, parts.held_out),
    }
    try:
        if not options.spoken:
            raise speech.NoVoiceError("--spoken is 0")
        listener = Listener(translator, weights, parts, options.out / "audio")
        results["spoken"], more = listener.evaluate(options.spoken, columns["transducer"])
        columns |= more
    except speech.NoVoiceError as error:
        results["left_out"] = f"speech, so the best hypothesis and the lattice: {error}"
        report(f"left out {results['left_out']}")

    summary = json.dumps(results, indent=2, ensure_ascii=False)
    write(options.out / "results.json", summary)
    write(options.out / "translations.tsv", table(parts.held_out, columns))
    plot(results, options.out / "scores.png")
    print(summary)


def choose_weights(translator: Translator, sentences: Sequence[Sentence]) -> Weights:
    judge = Judge(sentences)
    composed = [translator.compose(translator.typed(s.english)) for s in sentences]
    scores = {}
    for weight in GERMAN_WEIGHTS:
        rescored = [translator.rescored(translations, weight) for translations in composed]
        for bonus in WORD_BONUSES:
            pairs = zip(rescored, sentences, strict=True)
            german = [translator.spell(best_words(fst, bonus), s.english) for fst, s in pairs]
            scores[Weights(weight, bonus)] = judge.bleu(german)
    return max(scores, key=scores.get)


@dataclass
class Listener:
    """Speech through a recognizer that knows only the training part's English."""

    translator: Translator
    weights: Weights
    parts: Parts
    folder: Path

    def evaluate(self, count: int, typed: list[Words]) -> tuple[dict, dict[str, list[Words]]]:
        held_out, development = (
            self.parts.held_out[:count],
            self.parts.development[: count // 2 + 1],
        )
        lattices = self.hear([*held_out, *development])
        lattices, tuning = lattices[: len(held_out)], lattices[len(held_out) :]
        judge = Judge(development)
        scale = max(LATTICE_SCALES, key=lambda s: judge.bleu(self.from_lattices(tuning, s)[1]))

        heard = [tuple(lattice.best(1)[0][0].split()) if lattice else () for lattice in lattices]
        from_best = [self.translator.translate(words, self.weights) for words in heard]
        chosen, from_lattice = self.from_lattices(lattices, scale)
        judge = Judge(held_out)
        systems = {
            "typed": judge(typed[:count]),
            "best_hypothesis": judge(from_best, heard),
            "whole_lattice": judge(from_lattice, chosen),
        }
        return (
            {
                "sentences": len(held_out),
                "lattice_scale": scale,
                "systems": systems,
                "lattice_gain_p_value": judge.p_value(from_best, from_lattice),
            },
            {"heard": heard, "best_hypothesis": from_best, "whole_lattice": from_lattice},
        )

    def hear(self, sentences: Sequence[Sentence]) -> list[Lattice | None]:
        report(f"speaking and recognizing {len(sentences)} sentences")
        paths = speech.recordings([sentence.written for sentence in sentences], self.folder)
        english = [" ".join(sentence.english) for sentence in self.parts.training]
        lm = LanguageModel.train(sentences=english, normalize=False)
        recognizer = Recognizer(lm, alternatives=10)  # More alternatives widen the lattice.
        return [
            lattice and Lattice(determinized(lattice.fst), lattice.words)
            for lattice in map(recognizer.lattice, paths)
        ]

    def from_lattices(
        self, lattices: Sequence[Lattice | None], scale: float
    ) -> tuple[list[Words], list[Words]]:
        """The English and the German of each lattice's best path through the translator."""
        translator, english, german = self.translator, [], []
        for lattice in lattices:
            heard = translator.heard(lattice, scale) if lattice else translator.typed(())
            translations = translator.compose(heard)
            labels = translator.choose(translations, self.weights)
            english.append(translator.source_of(translations, labels))
            german.append(translator.spell(labels, ()))
        return english, german


def compare_on_times(translator: Translator, weights: Weights, others: Sequence[Sentence]) -> dict:
    """The rules against the learned transducer, on the rules' ground and on its own."""
    clock = Clock()
    ruled = dict(clock.pairs())
    learned = {time: " ".join(translator.translate(words_of(time), weights)) for time in ruled}
    return {
        "phrases": len(ruled),
        "learned_agrees": sum(learned[time] == ruled[time] for time in ruled),
        "held_out_covered_by_rules": sum(
            bool(clock.translate(" ".join(s.english))) for s in others
        ),
        "examples": {
            time: {"rules": ruled[time], "learned": learned[time]} for time in EXAMPLE_TIMES
        },
    }


def table(sentences: Sequence[Sentence], columns: dict[str, list[Words]]) -> str:
    lines = ["\t".join(["english", "reference", *columns])]
    for row, sentence in enumerate(sentences):
        cells = [column[row] if row < len(column) else () for column in columns.values()]
        lines.append("\t".join(map(" ".join, [sentence.english, sentence.german[0], *cells])))
    return "\n".join(lines)


def write(path: Path, text: str) -> None:
    with atomic_write(path) as file:
        file.write(f"{text}\n".encode())


def report(message: str) -> None:
    print(message, file=sys.stderr)


if __name__ == "__main__":
    try:
        main()
    except Error as error:
        report(f"error: {error}")
        sys.exit(2)
