"""Ready-made grammars in another language, on synthetic speech from eSpeak NG.

    python benchmarks/languages.py es --model FOLDER --lexicon FILE
    python benchmarks/languages.py de

Without a model, one of letters is first trained on other numbers in other synthetic voices.
The texts come from num2words, so that they owe nothing to the grammars.
"""

import argparse
import random
import subprocess
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from num2words import num2words

from wfst_asr import Grammar, Model, Recognizer, training

ANSWERS = {
    "de": ("ja|ja bitte|genau|das stimmt", "nein|nein danke|falsch|auf keinen fall"),
    "es": ("sí|sí por favor|claro|de acuerdo", "no|no gracias|claro que no|incorrecto"),
    "fr": ("oui|oui merci|d'accord|tout à fait", "non|non merci|pas du tout|c'est faux"),
}
TEST_VOICES, TRAINING_VOICES = ("m3", "f2", "m7"), ("m1", "m2", "m4", "f1", "f3", "f4")


def speak(text: str, language: str, voice: str, folder: Path, rng: random.Random) -> Path:
    path = folder / f"{rng.getrandbits(64)}.wav"
    speed = str(rng.randint(130, 165))
    command = ["espeak-ng", "-v", f"{language}+{voice}", "-s", speed, "-w", str(path), text]
    subprocess.run(command, check=True)
    return path


def trials(language: str, count: int, rng: random.Random) -> dict[str, list[tuple[str, object]]]:
    def said(*numbers: int) -> str:
        return " ".join(num2words(number, lang=language) for number in numbers)

    pins = [f"{rng.randrange(10**4):04}" for _ in range(count)]
    pairs = [(rng.randint(10, 99), rng.randint(10, 99)) for _ in range(count)]
    numbers = [rng.randrange(10 ** rng.randint(1, 6)) for _ in range(count)]
    answers = [(t, not n) for n, texts in enumerate(ANSWERS[language]) for t in texts.split("|")]
    return {
        "pin:4": [(said(*map(int, pin)), pin) for pin in pins],
        "digits": [(said(a, b), f"{a}{b}") for a, b in pairs],
        "number:0-999999": [(said(number), number) for number in numbers],
        "yesno": [answers[n % len(answers)] for n in range(count)],
    }


def trained(language: str, folder: Path) -> Model:
    rng = random.Random(1)
    texts = [text for each in trials(language, 60, rng).values() for text, _ in each]
    recordings = [
        training.Recording(str(n), speak(text, language, voice, folder, rng), text, voice)
        for n, text in enumerate(texts)
        for voice in [rng.choice(TRAINING_VOICES)]
    ]
    options = training.TrainingOptions(
        units="graphemes", speaker_adaptive=False, mmi_iterations=0, iterations=6
    )
    return training.train(recordings, folder / "model", options, language=language, jobs=1).model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("language", choices=ANSWERS)
    parser.add_argument("--model")
    parser.add_argument("--lexicon")
    parser.add_argument("--count", type=int, default=48, help="Utterances for each grammar.")
    options = parser.parse_args()
    language, rng = options.language, random.Random(0)
    with TemporaryDirectory() as name:
        model = options.model or trained(language, Path(name))
        for grammar, cases in trials(language, options.count, rng).items():
            recognizer = Recognizer(Grammar.load(grammar), model=model, lexicon=options.lexicon)
            counts: Counter[str] = Counter()
            for n, (text, value) in enumerate(cases):
                path = speak(text, language, TEST_VOICES[n % len(TEST_VOICES)], Path(name), rng)
                result = recognizer.recognize(path)
                is_right = bool(result.alternatives) and result.alternatives[0].value == value
                counts["best guess right"] += is_right
                counts["accepted and right"] += is_right and result.status == "accepted"
                counts["accepted and wrong"] += not is_right and result.status == "accepted"
            print(grammar, f"of {len(cases)}:", ", ".join(f"{n} {k}" for k, n in counts.items()))


if __name__ == "__main__":
    main()
