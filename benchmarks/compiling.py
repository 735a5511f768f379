"""CPU time to compile lists of names, beside PocketSphinx, and to change one list of several.

python benchmarks/compiling.py
"""

import tempfile
import time
from pathlib import Path

import inputs
from workloads import their_decoder

from wfst_asr import Grammar, Recognizer

FRAME = "[please] (call | write to) <phrase> {who} [at (home | work)]"
TWO_LISTS = """#JSGF V1.0; grammar phone;
public <command> = [please] (call <contacts> {who} [at (home | work)] | play <songs> {song});"""
TURNS = 7


def least(*jobs):
    """Milliseconds for each job, taken in turns. A job is given the number of its turn."""
    times = [[] for _ in jobs]
    for turn in range(TURNS):
        for job, own in zip(jobs, times, strict=True):
            began = time.process_time()
            job(turn)
            own.append(1000 * (time.process_time() - began))
    return map(min, times)


def names(path, count):
    decoder = their_decoder()
    inputs.write_grammar(path, inputs.people(count), FRAME)

    def theirs(turn):
        decoder.add_jsgf_file(f"names{turn}", str(path))
        decoder.activate_search(f"names{turn}")

    ours, peer = least(lambda _: Recognizer(path), theirs)
    print(f"{count:,} names: {ours:.1f} ms, {ours / peer:.1f} times PocketSphinx's {peer:.1f} ms")


def change(contacts, songs):
    people = inputs.people(contacts + songs + TURNS)
    lists = {"contacts": people[:contacts], "songs": people[contacts : contacts + songs]}
    first = Recognizer(Grammar.from_text(TWO_LISTS, lists=lists))

    def with_one_more(name):
        return lambda turn: Recognizer(first.language.fill({name: [*lists[name], people[~turn]]}))

    whole, *changes = least(
        lambda _: Recognizer(Grammar.from_text(TWO_LISTS, lists=lists)), *map(with_one_more, lists)
    )
    print(f"{contacts:,} contacts and {songs:,} songs: {whole:.0f} ms")
    for name, ms in zip(lists, changes, strict=True):
        print(f"  one more of the {name}: {ms:.0f} ms, {ms / whole:.2f} of that")


def main():
    Recognizer("yesno")
    with tempfile.TemporaryDirectory() as folder:
        for count in 100, 1000:
            names(Path(folder) / "names.gram", count)
    change(10_000, 100)


if __name__ == "__main__":
    main()
