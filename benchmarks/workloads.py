"""What `features.py` times.

`prepare` writes a workload's inputs into the present folder, and returns the arguments of its
command, whose standard input is the file `input`. `python` and `peer` do what is not timed, and
return the job. A job may return the share of its answers that are right, as a float.
"""

import shutil
import subprocess
from itertools import islice
from pathlib import Path

import inputs
import numpy as np
import soundfile
from corpora import RATE, Clip

import wfst_asr

CHUNK = RATE // 50  # 20 ms
PHRASES = 100


def lines(name):
    return Path(name).read_text().splitlines()


def write_lines(name, rows):
    Path(name).write_text("".join(f"{row}\n" for row in rows))


def write_clips(recordings):
    """The files' names. `said` gets their words."""
    write_lines("said", [recording.text for recording in recordings])
    for number, recording in enumerate(recordings):
        soundfile.write(f"{number}.wav", inputs.samples_of(recording), RATE)
    return [f"{number}.wav" for number in range(len(recordings))]


def clips():
    for number, text in enumerate(lines("said")):
        samples = soundfile.read(f"{number}.wav", dtype="int16")[0]
        yield Clip(str(number), samples, RATE, "", None, tuple(text.split()))


def share_right(texts):
    return float(np.mean([a == b for a, b in zip(texts, lines("said"), strict=True)]))


def their_decoder(**options):
    import pocketsphinx

    return pocketsphinx.Decoder(loglevel="FATAL", **{"lm": None, "bestpath": False} | options)


class Workload:
    peer = None


class Compile(Workload):
    """From a JSGF file of two-word names to a recognizer, with the model already loaded."""

    def prepare(self, size, *_corpus):
        frame = "[please] (call | write to) <phrase> {who} [at (home | work)]"
        inputs.write_grammar("names.gram", inputs.people(size), frame)
        return ["compile", "--grammar", "names.gram", "-o", "names.wfst"]

    def python(self, _size):
        wfst_asr.Recognizer("yesno")
        return lambda: wfst_asr.Recognizer("names.gram")

    def peer(self, _size):
        decoder = their_decoder()

        def job():
            decoder.add_jsgf_file("names", "names.gram")
            decoder.activate_search("names")

        return job


class Load(Compile):
    """Open a saved recognizer, and hear one file. PocketSphinx cannot save, and reads the JSGF."""

    def prepare(self, size, *corpus):
        super().prepare(size)
        wfst_asr.Recognizer("names.gram").save("names.wfst")
        files = write_clips(inputs.shortest(inputs.readings(*corpus), 1))
        return ["recognize", "--graph", "names.wfst", *files]

    def python(self, _size):
        return lambda: wfst_asr.Recognizer.load("names.wfst").recognize("0.wav")

    def peer(self, _size):
        from peers import their_text

        return lambda: their_text(their_decoder(jsgf="names.gram"), next(clips()))


class Recognize(Workload):
    """Short sentences, under a grammar that lists a hundred."""

    def choose(self, *corpus):
        recordings = inputs.shortest(inputs.readings(*corpus), PHRASES)
        inputs.write_grammar("phrases.gram", [recording.text for recording in recordings])
        return recordings

    def prepare(self, size, *corpus):
        files = write_clips(self.choose(*corpus)[:size])
        return ["recognize", "--grammar", "phrases.gram", "--jobs", 1, *files]

    def python(self, _size):
        recognizer = wfst_asr.Recognizer("phrases.gram")
        return lambda: share_right(recognizer.recognize(c.samples, RATE).text for c in clips())

    def peer(self, _size, chunk=None):
        from peers import their_text

        decoder = their_decoder(jsgf="phrases.gram")
        return lambda: share_right(their_text(decoder, clip, chunk) for clip in clips())


class Stream(Recognize):
    """The same in 20 ms chunks. We find the pauses; PocketSphinx is told where they are."""

    PAUSE = bytes(2 * RATE)

    def prepare(self, size, *corpus):
        write_clips(inputs.lasting(self.choose(*corpus), size))
        Path("input").write_bytes(b"".join(c.samples.tobytes() + self.PAUSE for c in clips()))
        return ["listen", "--grammar", "phrases.gram", "-"]

    def python(self, _size):
        recognizer, said = wfst_asr.Recognizer("phrases.gram"), lines("said")

        def job():
            stream, results = recognizer.stream(), []
            with Path("input").open("rb") as source:
                while chunk := source.read(2 * CHUNK):
                    results += stream.feed(chunk)
            heard = {result.text for result in results + stream.finish()}
            return float(np.mean([text in heard for text in said]))

        return job

    def peer(self, size):
        return super().peer(size, CHUNK)


class Alternatives(Workload):
    """The best sentences for five files, by a trigram of a hundred other transcripts and theirs."""

    def prepare(self, size, *corpus):
        recordings = inputs.shortest(inputs.readings(*corpus), PHRASES + 5)
        wfst_asr.LanguageModel.train(sentences=[each.text for each in recordings]).save("lm.arpa")
        files = write_clips(recordings[:5])
        options = ["--alternatives", size, "--json", "--jobs", 1]
        return ["recognize", "--lm", "lm.arpa", *options, *files]

    def python(self, size):
        lm = wfst_asr.LanguageModel.load("lm.arpa")
        recognizer = wfst_asr.Recognizer(lm, alternatives=size)
        return lambda: [recognizer.recognize(c.samples, RATE).alternatives for c in clips()]

    def peer(self, size):
        from peers import their_text

        decoder = their_decoder(lm="lm.arpa", bestpath=True)
        return lambda: [(their_text(decoder, c), [*islice(decoder.nbest(), size)]) for c in clips()]


class Parse(Compile):
    """Read the grammar of names, and parse 200 sentences; the command parses one."""

    def prepare(self, size, *_corpus):
        super().prepare(size)
        write_lines("said", wfst_asr.Grammar.load("names.gram").sample(200, seed=inputs.SEED))
        return ["parse", "--grammar", "names.gram", lines("said")[0]]

    def python(self, _size):
        def job():
            grammar = wfst_asr.Grammar.load("names.gram")
            return share_right(grammar.parse(text) and text for text in lines("said"))

        return job

    def peer(self, _size):
        from pocketsphinx import Jsgf, LogMath

        def job():
            jsgf = Jsgf("names.gram")
            machine = jsgf.build_fsg(jsgf.get_rule("made.main"), LogMath(), 1.0)
            return share_right(machine.accept(text) and text for text in lines("said"))

        return job


class Guess(Workload):
    """Pronounce invented words. The command, `check`, also looks for those that sound alike."""

    def prepare(self, size, *_corpus):
        write_lines("words", inputs.invented_names(size))
        inputs.write_grammar("words.gram", lines("words"))
        return ["check", "--grammar", "words.gram"]

    def python(self, _size):
        from wfst_asr.lexicon import pronounce
        from wfst_asr.lexicon.phones import ENGLISH_PHONES

        return lambda: pronounce(lines("words"), wfst_asr.Lexicon.english(), phones=ENGLISH_PHONES)


class Train(Workload):
    """A model from nothing, with the default stages and sizes."""

    def prepare(self, size, *corpus):
        by_speaker = sorted(inputs.readings(*corpus)[:200], key=lambda each: each.speaker)
        recordings = list(enumerate(inputs.lasting(by_speaker, 60 * size)))
        Path("corpus").mkdir()
        for name, field in {"wav.scp": "path", "text": "text", "utt2spk": "speaker"}.items():
            write_lines(f"corpus/{name}", [f"{n} {getattr(each, field)}" for n, each in recordings])
        return ["train", "corpus", "--out", "model", "--overwrite", "--jobs", 1]

    def python(self, _size):
        from wfst_asr.training import train

        return lambda: train("corpus", "model", overwrite=True, jobs=1)


class Align(Workload):
    """One recording, to words and phones. PocketSphinx runs only its first pass, to words."""

    def prepare(self, size, *corpus):
        recordings = inputs.lasting(inputs.shortest(inputs.readings(*corpus), PHRASES), size)
        soundfile.write("0.wav", np.concatenate([*map(inputs.samples_of, recordings)]), RATE)
        write_lines("said", [" ".join(recording.text for recording in recordings)])
        return ["align", "0.wav", "said", "--jobs", 1]

    def python(self, _size):
        from wfst_asr.training.aligner import Aligner

        aligner = Aligner()
        return lambda: aligner.align("0.wav", lines("said")[0])

    def peer(self, _size):
        from peers import their_text

        decoder = their_decoder()

        def job():
            decoder.set_align_text(lines("said")[0])
            their_text(decoder, next(clips()))

        return job


class Estimate(Workload):
    """A Kneser-Ney trigram, from a text file to a model's file."""

    def prepare(self, size, *_corpus):
        write_lines("train.txt", inputs.sentences(size))
        return ["lm", "train", "train.txt", "-o", "lm.ngram"]

    def python(self, _size):
        return lambda: wfst_asr.LanguageModel.train("train.txt").save("lm.ngram")

    if shutil.which("ngrammake"):

        def peer(self, _size):
            from language_models import OPENGRM

            return lambda: [subprocess.run(command.split(), check=True) for command in OPENGRM]


class Hmm(Workload):
    """Fit twelve Gaussian states to sequences of 100 steps, for three rounds, and decode them."""

    def model(self):
        from hmm import random_model

        return random_model("gaussian", 12, np.random.default_rng(inputs.SEED))

    def prepare(self, size, *_corpus):
        np.save("steps.npy", self.model().sample(size, seed=inputs.SEED).observations)

    def python(self, size):
        from hmm import ours

        model, sequences = self.model(), np.split(np.load("steps.npy"), size // 100)
        return lambda: [ours(job, model, sequences) for job in ("fit", "decode")]

    def peer(self, size):
        from hmm import peer_of, theirs

        model, steps, lengths = self.model(), np.load("steps.npy"), [100] * (size // 100)
        jobs = ("fit", "decode")
        peer_of(model, "scaling")  # Imports hmmlearn, which is not timed.
        return lambda: [theirs(job, peer_of(model, "scaling"), steps, lengths) for job in jobs]


WORKLOADS = {
    kind.__name__.lower(): kind()
    for kind in (
        Compile,
        Load,
        Recognize,
        Stream,
        Alternatives,
        Parse,
        Guess,
        Train,
        Align,
        Estimate,
        Hmm,
    )
}
