"""Home Assistant's sentences: the time to compile and to change them, and how they are understood.

python benchmarks/intents.py compile typed speech [--tests CLONE_OF_OHF-Voice_intents]
"""

import argparse
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import home_assistant_intents
import soundfile
import yaml
from corpora import DATA
from hassil import Intents, TextSlotList, recognize_best
from templates import FREE_WORDS, hears, home, sample_sentences

from wfst_asr import Grammar, Recognizer

DEVICES, ROOM = 200, {"area": "Here"}


def timed(work):
    began = time.process_time()
    return work(), time.process_time() - began


def ours(language, lists, **options):
    return Grammar.from_intents(f"home-assistant:{language}", lists=lists, **options)


def theirs(language, lists):
    intents = Intents.from_dict(home_assistant_intents.get_intents(language))
    return intents, {name: TextSlotList.from_tuples(each, False) for name, each in lists.items()}


def their_slots(text, intents, lists, context=None):
    result = recognize_best(text, intents, lists, intent_context=context)
    return result and {"intent": result.intent.name} | {
        name: entity.value for name, entity in result.entities.items()
    }


def compile_(_):
    Recognizer("yesno")
    first, whole = timed(lambda: Recognizer(ours("en", home(DEVICES))))
    print(f"English, {DEVICES} devices: {whole:.2f} s to {first}")
    lists = home(DEVICES)
    added = [*lists["name"], ("Reading Lamp", "Reading Lamp", {"domain": "light"})]
    for change, name, entries in (
        ("one more device", "name", added),
        ("one more area", "area", [*lists["area"], "Cellar"]),
        ("all devices drawn anew", "name", home(DEVICES, seed=1)["name"]),
    ):
        _, seconds = timed(lambda n=name, e=entries: Recognizer(first.language.fill({n: e})))
        print(f"{change}: {seconds:.3f} s, {seconds / whole:.2f} of that")
    with tempfile.TemporaryDirectory() as folder:
        first.save(path := Path(folder) / "home.wfst")
        seconds = timed(lambda: Recognizer.load(path))[1]
        print(f"saved in {path.stat().st_size / 1e6:.0f} MB, and loaded in {seconds:.2f} s")
    for language in "de", "fr", "es":
        g, seconds = timed(lambda language=language: ours(language, lists).acceptor())
        print(f"{language}: G has {g.fst.num_arcs:,} arcs after {seconds:.2f} s")


def typed(options):
    for language in options.languages:
        lists = home(DEVICES)
        grammar, peer = ours(language, lists), theirs(language, lists)
        sampled = [(text, grammar, peer) for text in sample_sentences(*peer, options.sentences, 0)]
        compare(f"{language}, sampled", sampled)
        if options.tests:
            compare(f"{language}, tests", [*test_sentences(options.tests, language)])


def compare(title, cases):
    same = matched = heard = 0
    for text, grammar, peer in cases:
        match, expected = grammar.parse(text), their_slots(text, *peer)
        same += (match and match.slots) == expected
        matched += bool(expected)
        if "sampled" in title:
            heard += hears(grammar, text)
    print(f"{title}: {same} of {len(cases)} as hassil, which matches {matched}", end="")
    print(f"; G has {heard}" if heard else "")


def test_sentences(clone, language):
    base, intents = ours(language, {}, context=ROOM), theirs(language, {})[0]
    for path in sorted((clone / "tests" / language).glob("*/*.yaml")):
        file = yaml.safe_load(path.read_text())
        lists = {k: [(e["name"],) * 2 for e in file.get(f"{k}s", ())] for k in ("area", "floor")}
        lists["name"] = [
            (e["name"], e["name"], {"domain": e["domain"]}) for e in file.get("entities", ())
        ]
        peer = (
            intents,
            {n: TextSlotList.from_tuples(each, False) for n, each in lists.items()},
            ROOM,
        )
        grammar = base.fill(lists)
        yield from ((text, grammar, peer) for test in file["tests"] for text in test["sentences"])


def speech(options):
    """Synthetic commands, and real speech that holds none."""
    sys.path.append(str(Path(__file__).parents[1] / "recipes" / "translation"))
    from speech import recordings

    lists = home(DEVICES)
    recognizer, peer = Recognizer(ours("en", lists)), theirs("en", lists)
    texts = sample_sentences(*peer, options.spoken, seed=1)
    counts, seconds, spent = {}, 0.0, 0.0
    for text, path in zip(texts, recordings(texts, options.audio), strict=True):
        result, cost = timed(lambda path=path: recognizer.recognize(path))
        seconds, spent = seconds + soundfile.info(path).duration, spent + cost
        # What counts is what Home Assistant would do with the transcript.
        written = recognizer.language.as_written(result.text)
        is_right = their_slots(written, *peer, ROOM) == their_slots(text, *peer, ROOM)
        outcome = ("right" if is_right else "wrong") if result.accepted else "rejected"
        kind = "with free words" if any(w in text for w in FREE_WORDS) else "without free words"
        counts.setdefault(kind, Counter())[outcome] += 1
        if options.verbose and outcome != "right":
            best = result.alternatives[0].text if result.alternatives else result.status
            print(f"{outcome} {result.confidence:.2f}: {text} -> {best}")
    for kind, count in counts.items():
        print(f"synthetic commands {kind}: {dict(count)}")
    print(f"{seconds / spent:.0f} times real time")
    others = sorted((DATA / "coffee" / "audio").iterdir())[:40]
    others += sorted((DATA / "librispeech").rglob("*.flac"))[::4]
    accepted = sum(recognizer.recognize(path).accepted for path in others)
    print(f"coffee orders and read speech: {accepted} of {len(others)} accepted")


def main():
    parts = {"compile": compile_, "typed": typed, "speech": speech}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--languages", nargs="+", default=["en"])
    parser.add_argument("--sentences", type=int, default=3000)
    parser.add_argument("--tests", type=Path)
    parser.add_argument("--spoken", type=int, default=150)
    parser.add_argument("--audio", type=Path, default=Path(tempfile.gettempdir()) / "intents-audio")
    parser.add_argument("--verbose", action="store_true")
    options = parser.parse_args()
    for part in options.parts:
        parts[part](options)


if __name__ == "__main__":
    main()
