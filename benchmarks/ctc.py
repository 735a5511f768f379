"""A CTC model beside the Transformers pipeline, pyctcdecode and flashlight-text, on one core.

    python -m venv peers && peers/bin/pip install pyctcdecode kenlm flashlight-text
    OMP_NUM_THREADS=1 python benchmarks/ctc.py --peers peers/bin/python [search audio grammars]

The decoder's weights were tuned on every second speaker of LibriSpeech's dev-clean, and the
others are measured here. The threshold of confidence was chosen on the sets of `grammars`.
"""

import argparse
import json
import subprocess
import tempfile
import time
from dataclasses import replace
from functools import cache
from itertools import groupby
from pathlib import Path

import corpora
import jiwer
import numpy as np
from peers import in_turns, share

from wfst_asr import CtcDecoder, Grammar, LanguageModel, Model, Recognizer
from wfst_asr.frontend import read_audio
from wfst_asr.frontend.conditioning import condition

PEERS = ("pyctcdecode", "flashlight", "flashlight-narrow")
ROUNDS = 3


def held_out_sentences():
    clips = corpora.librispeech("")
    speaker = {clip.name: int(Path(clip.name).name.split("-")[0]) for clip in clips}
    kept = sorted(set(speaker.values()))[1::2]
    return [clip for clip in clips if speaker[clip.name] in kept]


def logits_of(model, clip):
    samples = condition(read_audio(clip.samples, clip.rate), model.sample_rate).samples
    return model.network(samples)


def greedy(tokens, logits):
    letters = "".join(tokens[column] for column, _ in groupby(logits.argmax(axis=1)))
    return " ".join(letters.replace("|", " ").split())


def errors(clips, texts):
    said = [" ".join(clip.words) for clip in clips]
    rate, count = jiwer.wer(said, texts), sum(len(clip.words) for clip in clips)
    return f"{rate:.2%} word errors ({round(rate * count)} of {count})"


def search(model, arpa, options):
    clips = held_out_sentences()
    tokens = [token.lower() for token in model.tokens.listed]
    matrices = [logits_of(model, clip) for clip in clips]
    matrices = [each - np.logaddexp.reduce(each, axis=1, keepdims=True) for each in matrices]
    plain = ["" if token.startswith("<") else token for token in tokens]
    print(f"greedy: {errors(clips, [greedy(plain, each) for each in matrices])}")
    np.savez(path := arpa.with_name("logits.npz"), *matrices)
    # pyctcdecode wants each token once.
    listed = json.dumps([f"<{n}>" if t == "<special>" else t for n, t in enumerate(tokens)])
    command = [options.peers, Path(__file__).with_name("ctc_peers.py"), path, arpa, listed]
    decoder = CtcDecoder(model.tokens.listed, arpa)
    ours = {"decode": decoder.decode, "recognize": lambda each: decoder.recognize(each).text}
    in_turns(matrices[:1], *ours.values())
    texts, seconds = {}, dict.fromkeys((*PEERS, *ours), 0.0)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, text=True, **pipes) as peers:
        for name in ROUNDS * list(seconds):
            if name in PEERS:
                print(name, 0, len(clips), file=peers.stdin, flush=True)
                texts[name], spent = json.loads(peers.stdout.readline())
            else:
                started = time.process_time()
                texts[name] = list(map(ours[name], matrices))
                spent = time.process_time() - started
            seconds[name] += spent
    for name, spent in seconds.items():
        print(
            f"{name}: {errors(clips, texts[name])}, {1e3 * spent / ROUNDS / len(clips):.3f} ms "
            f"an utterance, {spent / seconds['decode']:.1f} x the time of decode"
        )


def audio(model, arpa, options):
    from transformers import pipeline

    clips = held_out_sentences()[:: options.every]
    theirs = pipeline("automatic-speech-recognition", options.model)
    ours = Recognizer(LanguageModel.load(arpa), model=model)
    programs = {
        "Transformers": lambda clip: theirs((clip.samples / 32768).astype("f4"))["text"].lower(),
        "wfst-asr": lambda clip: ours.recognize(clip.samples, clip.rate).text,
    }
    in_turns(clips[:1], *programs.values())
    outputs, times = in_turns(clips, *programs.values())
    for name, texts, spent in zip(programs, outputs, times, strict=True):
        print(
            f"{name}: {errors(clips, texts)}, {sum(c.seconds for c in clips) / spent:.1f} x real "
            f"time, {times[0] / spent:.1f} x the pipeline"
        )


def grammars(model, arpa, options):
    logits = {}

    @cache
    def decoder(grammar):
        return CtcDecoder(model, Grammar.load(grammar))

    def result(clip):
        if clip.name not in logits:
            logits[clip.name] = logits_of(model, clip)
        return decoder(clip.grammar).recognize(logits[clip.name])

    orders, commands = corpora.coffee(), corpora.speech_commands()
    for name, clips in {
        "coffee orders": orders,
        "AN4 digit strings": corpora.an4_digits()[::2],
        "Speech Commands digits": [clip for clip in commands if clip.slots],
    }.items():
        results = list(map(result, clips))
        right = [
            bool(each.alternatives) and each.alternatives[0].slots == clip.slots
            for each, clip in zip(results, clips, strict=True)
        ]
        accepted = np.array([each.accepted for each in results])
        print(
            f"{name} ({len(clips)}): {share(accepted & right)} accepted and right, "
            f"{share(accepted & ~np.array(right))} accepted and wrong, "
            f"{share(accepted[right])} of the right ones kept"
        )
    sentences = sorted(held_out_sentences(), key=lambda clip: clip.seconds)[:40]
    unrelated = {
        f"{kind} under {Path(grammar).name}": [replace(clip, grammar=grammar) for clip in clips]
        for kind, clips in {"sentences": sentences, "orders": orders[:40]}.items()
        for grammar in (
            "time",
            "yesno",
            "pin:4",
            *[str(corpora.COFFEE_GRAMMAR)] * (kind != "orders"),
        )
    }
    unrelated["other words under pin:1"] = [clip for clip in commands if not clip.slots]
    unrelated["orders off the menu"] = corpora.off_the_menu(orders)
    for name, clips in unrelated.items():
        print(f"{name} ({len(clips)}): {share(result(clip).accepted for clip in clips)} accepted")


def main():
    parts = {"search": search, "audio": audio, "grammars": grammars}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", help=f"among {', '.join(parts)}; by default all")
    parser.add_argument("--model", default="facebook/wav2vec2-base-960h")
    parser.add_argument("--peers", default="python", help="a Python with the peers")
    parser.add_argument("--every", type=int, default=4, help="for audio, every N-th utterance")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        arpa = Path(scratch) / "novels.arpa"
        LanguageModel.train(corpora.DATA / "text" / "english-novels.tar.xz").save(arpa)
        for part in options.parts or parts:
            parts[part](Model.load(options.model), arpa, options)


if __name__ == "__main__":
    main()
