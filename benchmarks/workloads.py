"""What `features.py` times.

`prepare` writes a workload's inputs into the present folder, and returns the arguments of its
command, whose standard input is the file `input`. `python` and `peer` do what is not timed, and
return the job. A job may return the share of its answers that are right, as a float. Where the
command is a server, `served` starts it, and gives the job of a client and the server's clock.
"""

import json
import shutil
import subprocess
from contextlib import contextmanager
from itertools import cycle, islice
from pathlib import Path
from types import SimpleNamespace

import inputs
import numpy as np
import soundfile
from corpora import DATA, RATE, Clip

import wfst_asr

CHUNK = RATE // 50  # 20 ms
PHRASES = 100
CTC_MODEL = "facebook/wav2vec2-base-960h"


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


def write_joined(seconds, *corpus):
    """One recording, `0.wav`, of whole sentences. `said` gets its words."""
    recordings = inputs.lasting(inputs.shortest(inputs.readings(*corpus), PHRASES), seconds)
    soundfile.write("0.wav", np.concatenate([*map(inputs.samples_of, recordings)]), RATE)
    write_lines("said", [" ".join(recording.text for recording in recordings)])


def write_corpus(recordings):
    Path("corpus").mkdir()
    for name, field in {"wav.scp": "path", "text": "text", "utt2spk": "speaker"}.items():
        rows = [f"{number} {getattr(each, field)}" for number, each in enumerate(recordings)]
        write_lines(f"corpus/{name}", rows)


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
    served = peer = None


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

    model = "en-us"

    def choose(self, *corpus):
        recordings = inputs.shortest(inputs.readings(*corpus), PHRASES)
        inputs.write_grammar("phrases.gram", [recording.text for recording in recordings])
        return recordings

    def outside(self, *corpus):
        recordings, inside = inputs.readings(*corpus), Recognize().choose(*corpus)
        return [each for each in inputs.shortest(recordings, 2 * PHRASES) if each not in inside]

    def prepare(self, size, *corpus):
        files = write_clips(self.choose(*corpus)[:size])
        return [
            "recognize",
            "--grammar",
            "phrases.gram",
            "--model",
            self.model,
            "--jobs",
            1,
            *files,
        ]

    def python(self, _size):
        recognizer = wfst_asr.Recognizer("phrases.gram", model=self.model)
        return lambda: share_right(recognizer.recognize(c.samples, RATE).text for c in clips())

    def peer(self, _size, chunk=None):
        from peers import their_text

        decoder = their_decoder(jsgf="phrases.gram")
        return lambda: share_right(their_text(decoder, clip, chunk) for clip in clips())


class Reject(Recognize):
    """Other sentences under that grammar. The right answer is none."""

    def prepare(self, size, *corpus):
        command = super().prepare(size, *corpus)
        write_clips([*islice(cycle(self.outside(*corpus)), size)])
        write_lines("said", [""] * size)
        return command


class Gmm(Recognize):
    """The same with the GMM in place of the network."""

    model, peer = "en-us-gmm", None


class FreeWords(Recognize):
    """The same, where only the first two words of each sentence are listed, before <DICTATION>."""

    peer = None

    def choose(self, *corpus):
        recordings = super().choose(*corpus)
        heads = [" ".join(recording.words[:2]) for recording in recordings]
        inputs.write_grammar("phrases.gram", heads, "<phrase> <DICTATION> {rest}")
        return recordings

    def python(self, _size):
        recognizer = wfst_asr.Recognizer("phrases.gram")
        return lambda: [recognizer.recognize(clip.samples, RATE) for clip in clips()]


class Stream(Recognize):
    """Those sentences in 20 ms chunks. We find the pauses, and PocketSphinx is told them."""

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


class Served(Recognize):
    """Those sentences, a call each and one call at a time. *Python* does it without the server."""

    SIZE = 2 * RATE // 10  # Bytes in 100 ms.
    peer = None

    def prepare(self, size, *corpus):
        write_clips([*islice(cycle(self.choose(*corpus)), size)])

    def chunks(self, clip):
        pcm = clip.samples.tobytes()
        return [pcm[at : at + self.SIZE] for at in range(0, len(pcm), self.SIZE)]

    @contextmanager
    def served(self, _size):
        import uvloop
        from serving import serving

        async def calls():
            return share_right([await self.call(server, clip) for clip in clips()])

        with serving("phrases.gram") as server:
            yield lambda: uvloop.run(calls()), lambda: server.metric("process_cpu_seconds_total")


class Websocket(Served):
    def python(self, _size):
        recognizer = wfst_asr.Recognizer("phrases.gram")

        def call(clip):
            stream = recognizer.stream()
            results = [each for chunk in self.chunks(clip) for each in stream.feed(chunk)]
            return "".join(result.text for result in results + stream.finish())

        return lambda: share_right(map(call, clips()))

    async def call(self, server, clip):
        from serving import EOF

        async with server.connect() as socket:
            await socket.send(json.dumps({"config": {"sample_rate": RATE}}))
            heard = ""
            for message in (*self.chunks(clip), EOF):
                await socket.send(message)
                heard += json.loads(await socket.recv()).get("text", "")
        return heard


class Wyoming(Served):
    async def call(self, server, clip):
        from wyoming.audio import AudioChunk, AudioStop
        from wyoming.client import AsyncTcpClient

        async with AsyncTcpClient("127.0.0.1", server.wyoming) as client:
            for chunk in self.chunks(clip):
                await client.write_event(AudioChunk(RATE, 2, 1, chunk).event())
            await client.write_event(AudioStop().event())
            return (await client.read_event()).data["text"]


class Http(Served):
    async def call(self, server, clip):
        reply = server.request("/recognize", Path(f"{clip.name}.wav").read_bytes())
        return json.loads(reply)["text"]


class Tune(Recognize):
    """Fit that grammar to recordings, of which every fourth is outside it."""

    peer = None

    def prepare(self, size, *corpus):
        inside, outside = cycle(self.choose(*corpus)), cycle(self.outside(*corpus))
        write_corpus([next(inside if number % 4 else outside) for number in range(1, size + 1)])
        return ["tune", "corpus", "--grammar", "phrases.gram", "--jobs", 1]

    def python(self, _size):
        from wfst_asr.training import tune

        return lambda: tune("corpus", "phrases.gram", threads=1)


class Dictate(Workload):
    """One recording, under each side's general language model."""

    def prepare(self, size, *corpus):
        write_joined(size, *corpus)
        return ["recognize", "--lm", "en-us", "0.wav"]

    def python(self, _size):
        recognizer = wfst_asr.Recognizer(wfst_asr.LanguageModel.load("en-us"))
        return lambda: recognizer.recognize("0.wav")

    def peer(self, _size):
        from peers import their_text
        from pocketsphinx import Decoder

        decoder = Decoder(loglevel="FATAL")
        return lambda: their_text(decoder, next(clips()))


class Spot(Workload):
    """Three phrases in one recording."""

    def prepare(self, size, *corpus, keywords=3):
        write_joined(size, *corpus)
        write_lines("keywords", inputs.people(keywords))
        return ["spot", "--keywords", "keywords", "--jobs", 1, "0.wav"]

    def python(self, _size):
        spotter = wfst_asr.Spotter(lines("keywords"))
        return lambda: spotter.find("0.wav")

    def peer(self, _size):
        from spotting import theirs

        find = theirs(SimpleNamespace(keywords=lines("keywords"), guessed={}), 1e-10)
        return lambda: find(next(clips()))


class Keywords(Spot):
    """More phrases in half a minute, with the time to compile them."""

    def prepare(self, size, *corpus):
        return super().prepare(30, *corpus, keywords=size)

    def python(self, _size):
        wfst_asr.Spotter(["computer"])
        return lambda: wfst_asr.Spotter(lines("keywords")).find("0.wav")


class Mp3(Spot):
    """Read a 44.1 kHz file. The command spots phrases in it, as `spot` does in a 16 kHz WAV."""

    file = "0.mp3"

    def prepare(self, size, *corpus):
        *command, wav = super().prepare(size, *corpus)
        subprocess.run(["ffmpeg", "-i", wav, "-ar", "44100", "-b:a", "96k", self.file], check=True)
        return [*command, self.file]

    def python(self, _size):
        from wfst_asr.frontend import read_audio

        return lambda: read_audio(self.file)

    def peer(self, _size):
        command = ["ffmpeg", "-i", self.file, "-f", "f32le", "-"]
        return lambda: subprocess.run(command, stdout=subprocess.DEVNULL, check=True)


class M4A(Mp3):
    file = "0.m4a"


class Ctc(Workload):
    """wav2vec2 on one recording. We search a trigram of novels; the pipeline decodes greedily."""

    LM = "../novels.ngram"

    def prepare(self, size, *corpus):
        write_joined(size, *corpus)
        if not Path(self.LM).exists():
            wfst_asr.LanguageModel.train(DATA / "text" / "english-novels.tar.xz").save(self.LM)
        return ["recognize", "--model", CTC_MODEL, "--lm", self.LM, "0.wav"]

    def python(self, _size):
        recognizer = wfst_asr.Recognizer(wfst_asr.LanguageModel.load(self.LM), model=CTC_MODEL)
        return lambda: recognizer.recognize("0.wav")

    def peer(self, _size):
        from transformers import pipeline

        theirs = pipeline("automatic-speech-recognition", CTC_MODEL)
        return lambda: theirs(soundfile.read("0.wav", dtype="float32")[0])


class Logits(Ctc):
    """The same from one matrix of logits, in which the first half minute repeats."""

    peer = None

    def prepare(self, size, *corpus):
        from ctc import logits_of

        super().prepare(min(size, 30), *corpus)
        model = wfst_asr.Model.load(CTC_MODEL)
        logits = logits_of(model, next(clips()))
        np.save("logits.npy", np.resize(logits, (50 * size, logits.shape[1])))
        write_lines("tokens", model.tokens.listed)

    def python(self, _size):
        decoder, logits = wfst_asr.CtcDecoder(lines("tokens"), self.LM), np.load("logits.npy")
        return lambda: decoder.recognize(logits)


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


class Intents(Workload):
    """From Home Assistant's English sentences and a home's names to a recognizer."""

    def prepare(self, size, *_corpus):
        Path("home.json").write_text(json.dumps(home := inputs.home(size)))
        # The command's lists give no kind of device, and so every sentence admits every name.
        for name, entries in home.items():
            write_lines(name, [text for text, *_ in entries])
        return ["compile", *self.options(), "-o", "home.wfst"]

    def options(self):
        return ["-g", "home-assistant:en", *(f"--list={n}={n}" for n in ("name", "area", "floor"))]

    def home(self):
        lists = json.loads(Path("home.json").read_text())
        return {name: [*map(tuple, entries)] for name, entries in lists.items()}

    def grammar(self):
        return wfst_asr.Grammar.from_intents("home-assistant:en", lists=self.home())

    def python(self, _size):
        wfst_asr.Recognizer("yesno")
        return lambda: wfst_asr.Recognizer(self.grammar())


class Templates(Intents):
    """Read those sentences, and parse 50 typed commands; the command parses one."""

    def prepare(self, size, *_corpus):
        from intents import theirs
        from templates import sample_sentences

        super().prepare(size)
        write_lines("said", sample_sentences(*theirs("en", self.home()), 50, inputs.SEED))
        return ["parse", *self.options(), f"turn on the {lines('area')[0]} lights"]

    def python(self, _size):
        return lambda: [*map(self.grammar().parse, lines("said"))]

    def peer(self, _size):
        from intents import their_slots, theirs

        def job():
            loaded = theirs("en", self.home())
            return [their_slots(text, *loaded) for text in lines("said")]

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
        write_corpus(inputs.lasting(by_speaker, 60 * size))
        return ["train", "corpus", "--out", "model", "--overwrite", "--jobs", 1]

    def python(self, _size):
        from wfst_asr.training import train

        return lambda: train("corpus", "model", overwrite=True, jobs=1)


class Align(Workload):
    """One recording, to words and phones. PocketSphinx runs only its first pass, to words."""

    def prepare(self, size, *corpus):
        write_joined(size, *corpus)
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


class Repair(Align):
    """The same, with a tenth of the transcript's words removed and a tenth inserted, in phrases."""

    peer = None

    def prepare(self, size, *corpus):
        from alignment import edited

        command = super().prepare(size, *corpus)
        others = [each.words for each in inputs.readings(*corpus)[-20:]]
        words, _ = edited(
            [lines("said")[0].split()], others, "phrases", np.random.default_rng(inputs.SEED)
        )
        write_lines("said", [" ".join(words)])
        return command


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
