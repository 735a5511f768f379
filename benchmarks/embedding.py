"""Streams, threads and long lists.

python benchmarks/embedding.py [streaming] [threads] [endurance] [names]
"""

import multiprocessing
import resource
import sys
import time
from functools import partial
from pathlib import Path

import corpora
import numpy as np
from inputs import people
from peers import in_turns, our_recognizer, share, their_slots

from wfst_asr import Grammar, Recognizer

CHUNK = 320  # 20 ms


def resident_megabytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() / 1e6


def streaming():
    clips = corpora.coffee()
    recognizer = our_recognizer(clips[0].grammar)

    def streamed(clip):
        stream, pcm, results = recognizer.stream(), clip.samples.tobytes(), []
        for at in range(0, len(pcm), 2 * CHUNK):
            results += stream.feed(pcm[at : at + 2 * CHUNK])
        accepted = [result for result in results + stream.finish() if result.accepted]
        return accepted[0].slots if len(accepted) == 1 else {}

    streamed(clips[0])
    outputs, (ours, theirs, _) = in_turns(
        clips,
        streamed,
        lambda clip: their_slots(clip, CHUNK),
        lambda clip: recognizer.recognize(clip.samples, clip.rate).slots,
    )
    right = [share(s == c.slots for s, c in zip(o, clips, strict=True)) for o in outputs]
    print(f"streaming: {right[0]} right (files {right[2]}, PocketSphinx streaming {right[1]}),")
    print(f"  {sum(c.seconds for c in clips) / ours:.0f} x real time, {theirs / ours:.1f} x theirs")


def threads():
    clips = corpora.coffee()
    recognizer, recordings = our_recognizer(clips[0].grammar), [clip.samples for clip in clips]

    def in_threads(count, part=slice(None)):
        list(recognizer.recognize_many(recordings[part], 16000, threads=count))

    def in_processes():
        """With no interpreter lock between them: the most that this machine gives."""
        other = multiprocessing.get_context("fork").Process(
            target=in_threads, args=(1, slice(1, None, 2))
        )
        other.start()
        in_threads(1, slice(0, None, 2))
        other.join()

    ways, best = [partial(in_threads, 1), partial(in_threads, 2), in_processes], np.full(3, np.inf)
    for number, way in [*enumerate(ways)] * 5:
        started = time.perf_counter()
        way()
        best[number] = min(best[number], time.perf_counter() - started)
    print("two threads: {:.2f} times one; two processes: {:.2f}".format(*best[0] / best[1:]))


def endurance(hours=10):
    clips = corpora.coffee()
    mixed = [*clips, *corpora.noisy(clips[:20], 12), *corpora.librispeech("")[:20]]
    order = np.random.default_rng(0)
    stream, seconds, count = our_recognizer(clips[0].grammar).stream(), 0.0, 0
    for mark in (60, 600, 3600, 3600 * hours / 2, 3600 * hours):
        while seconds < mark:
            clip = mixed[order.integers(len(mixed))]
            count += len(stream.feed(clip.samples))
            seconds += clip.seconds
        print(f"after {mark / 60:.0f} min and {count} utterances: {resident_megabytes():.1f} MB")


def names(count):
    """Pairs of dictionary words; and one real phrase among them, to see that it is still found."""
    clips = [clip for clip in corpora.an4_digits() if len(clip.words) == 5][:40]
    phrases = people(count) + [" ".join(clip.words) for clip in clips]
    started = time.process_time()
    recognizer = Recognizer(Grammar.from_phrases(phrases))
    compiled, peak = (
        time.process_time() - started,
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss,
    )
    (results,), (seconds,) = in_turns(clips, lambda c: recognizer.recognize(c.samples, c.rate))
    right = share(r.text == " ".join(c.words) for r, c in zip(results, clips, strict=True))
    print(
        f"{count} names: compiled in {compiled:.1f} s and {peak / 1024:.0f} MB; "
        f"{sum(c.seconds for c in clips) / seconds:.0f} x real time, {right} right"
    )


def main():
    chosen = sys.argv[1:] or ["streaming", "threads", "endurance", "names"]
    jobs = [(job, ()) for job in (streaming, threads, endurance) if job.__name__ in chosen]
    jobs += [(names, (count,)) for count in (10_000, 100_000) if "names" in chosen]
    for job, arguments in jobs:  # Each in a process of its own, for the sake of the memory figures.
        process = multiprocessing.get_context("spawn").Process(target=job, args=arguments)
        process.start()
        process.join()


if __name__ == "__main__":
    main()
