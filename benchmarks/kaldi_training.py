"""Kaldi's four stages through its binaries, as its scripts run them by default."""

import math
import os
import resource
import subprocess
from collections import Counter
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile

from wfst_asr.recognition.kaldi import KaldiDecoder, read_matrices

MONOPHONE_GAUSSIANS = 1000
LM_WEIGHTS, WORD_PENALTIES = range(7, 20, 2), (0.0, 0.5, 1.0)
SCALES = "--transition-scale=1.0 --acoustic-scale=0.1 --self-loop-scale=0.1"
SILENCE = "1:2:3:4:5"
PLACES = ("_B", "_E", "_I", "_S")
MONOPHONE_ALIGNMENTS = {*range(1, 11), *range(12, 21, 2), *range(23, 39, 3)}
TRANSFORM_ITERATIONS = {2, 4, 6, 12}
WEIGH = f"ali-to-post ark:ali ark:- | weight-silence-post 0.0 {SILENCE} mdl ark:- ark:-"


class Recipe(NamedTuple):
    """Sizes are states and Gaussians."""

    triphones: tuple[int, int]
    later: tuple[int, int]
    shortest: int | None = None  # Monophones are trained on so many recordings.
    silence_boost: float = 1.0  # In alignment, before LDA.


AN4 = Recipe((200, 2000), (200, 2000))  # These beat the larger sizes of egs/an4.
MINI_LIBRISPEECH = Recipe((2000, 10000), (2500, 15000), 500, 1.25)


def children_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def features(part, kind, by="speaker"):
    """Every pass computes its features from stored cepstra, as in Kaldi's recipes."""
    plain = f"apply-cmvn --utt2spk=ark:{part}.{by} ark:{part}.{by}.cmvn ark:{part}.mfcc ark:- |"
    if kind == "deltas":
        return f"'ark,s,cs:{plain} add-deltas ark:- ark:- |'"
    plain += " splice-feats --left-context=3 --right-context=3 ark:- ark:- |"
    if kind != "spliced":
        plain += " transform-feats projection ark:- ark:- |"
    if kind == "adapted":
        plain += f" transform-feats --utt2spk=ark:{part}.{by} ark:{part}.fmllr ark:- ark:- |"
    return f"'ark,s,cs:{plain}'"


class Kaldi:
    """`entries` are pairs of a word and its phones. `lm` has only words among them."""

    def __init__(self, binaries, folder, recipe, train, test, entries, lm):
        self.folder, self.recipe, self.boost = Path(folder), recipe, recipe.silence_boost
        self.folder.mkdir(parents=True)
        self.environment = os.environ | {
            "PATH": f"{Path(binaries).resolve()}{os.pathsep}{os.environ['PATH']}",
            "OPENBLAS_NUM_THREADS": "1",
            "MKL_NUM_THREADS": "1",
        }
        parts = {"train": train, "test": test}
        self.references = {name: self.write_data(name, part) for name, part in parts.items()}
        self.write_language(entries)
        lm.save(self.folder / "arpa")
        self.run("arpa2fst --disambig-symbol=#0 --read-symbol-table=words arpa G")

    def run(self, *commands):
        with (self.folder / "log").open("a") as log:
            for command in commands:
                subprocess.run(
                    ["bash", "-o", "pipefail", "-c", command],
                    cwd=self.folder,
                    env=self.environment,
                    stdout=log,
                    stderr=log,
                    check=True,
                )

    def write(self, name, rows):
        (self.folder / name).write_text("".join(" ".join(map(str, row)) + "\n" for row in rows))

    def write_data(self, part, corpus):
        recordings = dict(sorted((f"{r.speaker}-{r.id.replace('/', '-')}", r) for r in corpus))
        speakers = {}
        for key, recording in recordings.items():
            audio = recording.audio()
            samples = audio.samples.astype(np.int16)
            soundfile.write(self.folder / f"{key}.wav", samples, int(audio.sample_rate))
            speakers.setdefault(recording.speaker, []).append(key)
        self.write(f"{part}.scp", [(key, f"{key}.wav") for key in recordings])
        self.write(f"{part}.speaker", [(key, r.speaker) for key, r in recordings.items()])
        self.write(f"{part}.utterance", [(key, key) for key in recordings])
        self.write(f"{part}.speaker.groups", [(name, *keys) for name, keys in speakers.items()])
        self.write(f"{part}.utterance.groups", [(key, key) for key in recordings])
        shortest = sorted(recordings, key=lambda key: recordings[key].seconds)
        self.write(f"{part}.shortest", [[key] for key in shortest[: self.recipe.shortest]])
        return {key: recording.words for key, recording in recordings.items()}

    def write_language(self, entries):
        spoken = sorted({phone for _, phones in entries for phone in phones})
        sets = [["SIL", *("SIL" + place for place in PLACES)]]
        sets += [[phone + place for place in PLACES] for phone in spoken]
        phones = ["<eps>", *(name for group in sets for name in group)]
        self.words = ["<eps>", *sorted({word for word, _ in entries}), "#0", "<s>", "</s>"]
        number = {name: i for i, name in enumerate(phones)}
        self.write("words", [(word, i) for i, word in enumerate(self.words)])
        self.write("sets", [map(number.get, group) for group in sets])
        self.write("roots", [("shared", "split", *map(number.get, group)) for group in sets])
        self.write("places", [[number[group[k - 4]] for group in sets] for k in range(4)])
        homophones = Counter(said for _, said in entries)
        marks = range(max(homophones.values()) + 1)
        self.write("disambiguation", [[len(phones) + k] for k in marks])
        ids, texts = {w: i for i, w in enumerate(self.words)}, self.references["train"].items()
        self.write("text", [(key, *map(ids.get, words)) for key, words in texts])

        def hmm(members, moves):
            yield ["<TopologyEntry> <ForPhones>", *members, "</ForPhones>"]
            for i, targets in enumerate(moves):
                arcs = [f"<Transition> {j} {share}" for j, share in targets.items()]
                yield ["<State>", i, "<PdfClass>", i, *arcs, "</State>"]
            yield ["<State>", len(moves), "</State> </TopologyEntry>"]

        speech = [{i: 0.75, i + 1: 0.25} for i in range(3)]
        inside = [dict.fromkeys(range(first, first + 4), 0.25) for first in (0, 1, 1, 1)]
        shapes = [*hmm(range(6, len(phones)), speech)]
        shapes += hmm(range(1, 6), [*inside, {4: 0.75, 5: 0.25}])
        self.write("topology", [["<Topology>"], *shapes, ["</Topology>"]])

        half = math.log(2)
        for name, marked in (("L", False), ("L.marked", True)):
            arcs, state, seen = [(0, 1, 0, 0, half), (0, 2, 0, 0, half), (2, 1, 1, 0)], 3, Counter()
            for word, said in entries:
                places = ["_B", *["_I"] * (len(said) - 2), "_E"] if said[1:] else ["_S"]
                labels = [number[p + place] for p, place in zip(said, places, strict=True)]
                if marked and homophones[said] > 1:
                    seen[said] += 1
                    labels.append(len(phones) + seen[said])
                source, output = 1, ids[word]
                for label in labels[:-1]:
                    arcs.append((source, state, label, output))
                    source, state, output = state, state + 1, 0
                arcs += [(source, target, labels[-1], output, half) for target in (1, 2)]
            arcs += [(1, 1, len(phones), ids["#0"])] * marked
            self.write(f"{name}.txt", [*arcs, (1,)])
            self.run(f"fstcompile {name}.txt | fstarcsort --sort_type=olabel > {name}")

    def cepstra(self, part, groupings):
        self.run(f"compute-mfcc-feats --use-energy=false scp:{part}.scp ark:{part}.mfcc")
        for by in groupings:
            self.run(
                f"copy-feats ark:{part}.mfcc ark,scp:{part}.copy,{part}.index",
                f"compute-cmvn-stats --spk2utt=ark:{part}.{by}.groups scp:{part}.index "
                f"ark:{part}.{by}.cmvn",
            )

    def align(self, data, beam=10):
        self.run(
            f"gmm-boost-silence --boost={self.boost} 1 mdl - | gmm-align-compiled {SCALES} "
            f"--beam={beam} --retry-beam=40 - ark:graphs {data} ark:ali"
        )

    def update(self, data, gaussians, options=""):
        self.run(
            f"gmm-acc-stats-ali mdl {data} ark:ali stats",
            f"gmm-est --power=0.25 --mix-up={gaussians} {options} mdl stats mdl",
        )

    def compile_transcripts(self, text="text"):
        self.run(f"compile-train-graphs tree mdl L ark:{text} ark:graphs")

    def monophones(self):
        self.cepstra("train", ["speaker"])
        self.run(
            "subset-feats --include=train.shortest ark:train.mfcc ark:short.mfcc",
            "cp train.speaker short.speaker && cp train.speaker.cmvn short.speaker.cmvn",
            "grep -wFf train.shortest text > short.text",
        )
        data = features("short", "deltas")
        some = data[:-1] + " subset-feats --n=10 ark:- ark:- |'"
        self.run(f"gmm-init-mono --shared-phones=sets --train-feats={some} topology 39 mdl tree")
        self.compile_transcripts("short.text")
        self.run(f"align-equal-compiled ark:graphs {data} ark:ali")
        self.update(data, 0, "--min-gaussian-occupancy=3")
        for i in range(1, 40):
            if i in MONOPHONE_ALIGNMENTS:
                self.align(data, 6 if i == 1 else 10)
            self.update(data, 104 + (MONOPHONE_GAUSSIANS - 104) * min(i - 1, 30) // 30)

    def tied(self, data, sizes, transform=None):
        states, gaussians = sizes
        self.run(
            f"acc-tree-stats --ci-phones={SILENCE} mdl {data} ark:ali tree.stats",
            "cluster-phones tree.stats sets questions.txt && cat places >> questions.txt",
            "compile-questions topology questions.txt questions",
            f"build-tree --max-leaves={states} tree.stats roots questions topology tree",
            "gmm-init-model tree tree.stats topology new",
            "convert-ali mdl new tree ark:ali ark:converted && mv converted ali && mv new mdl",
        )
        self.compile_transcripts()
        for i in range(1, 35):
            if i % 10 == 0:
                self.align(data)
            if transform and i in TRANSFORM_ITERATIONS:
                transform()
            self.update(data, states + (gaussians - states) * min(i - 1, 25) // 25)

    def triphones(self):
        self.compile_transcripts()
        self.align(features("train", "deltas"))
        self.tied(features("train", "deltas"), self.recipe.triphones)

    def lda(self):
        self.boost = 1.0
        self.align(features("train", "deltas"))
        data = features("train", "projected")
        self.run(
            f"{WEIGH} | acc-lda --rand-prune=4.0 mdl {features('train', 'spliced')} ark:- lda",
            "est-lda --dim=40 projection lda",
        )
        self.tied(
            data,
            self.recipe.later,
            lambda: self.run(
                f"{WEIGH} | gmm-acc-mllt --rand-prune=4.0 mdl {data} ark:- mllt.stats",
                "est-mllt mllt mllt.stats && gmm-transform-means mllt mdl mdl",
                "compose-transforms mllt projection projection",
            ),
        )

    def adaptive(self):
        plain, data = features("train", "projected"), features("train", "adapted")
        estimate = f"{WEIGH} | gmm-est-fmllr --spk2utt=ark:train.speaker.groups mdl"
        self.align(plain)
        self.run(f"{estimate} {plain} ark:- ark:train.fmllr")
        self.tied(
            data,
            self.recipe.later,
            lambda: self.run(
                f"{estimate} {data} ark:- ark:more",
                "compose-transforms --b-is-affine=true ark:more ark:train.fmllr ark:both",
                "mv both train.fmllr",
            ),
        )
        self.run(
            f"ali-to-post ark:ali ark:- | gmm-acc-stats-twofeats mdl {data} {plain} ark:- stats",
            "gmm-est --remove-low-count-gaussians=false mdl stats independent",
        )

    def compile_graph(self):
        self.run(
            "fsttablecompose L.marked G | fstdeterminizestar --use-log=true | fstminimizeencoded"
            " | fstpushspecial | fstarcsort | fstcomposecontext --context-size=$(tree-info tree |"
            " awk '/width/ {print $2}') --central-position=$(tree-info tree | awk '/central/"
            " {print $2}') --read-disambig-syms=disambiguation labels | fstarcsort > CLG",
            "make-h-transducer --disambig-syms-out=marks labels tree mdl | fsttablecompose - CLG"
            " | fstdeterminizestar --use-log=true | fstrmsymbols marks | fstrmepslocal"
            " | fstminimizeencoded | add-self-loops --self-loop-scale=0.1 mdl > HCLG",
        )

    def lattices(self, model, data, beam=13, max_active=7000):
        self.run(
            f"gmm-latgen-faster --beam={beam} --max-active={max_active} --lattice-beam=6 "
            f"--allow-partial --acoustic-scale=0.083333 {model} HCLG {data} ark:lattices"
        )

    def adapt(self, by, *pruning):
        """Estimate the test set's transforms twice from lattices, as decode_fmllr.sh does."""
        plain, adapted = features("test", "projected", by), features("test", "adapted", by)
        posteriors = (
            "lattice-to-post --acoustic-scale=0.083333 ark:lattices ark:- | "
            f"weight-silence-post 0.01 {SILENCE} mdl ark:- ark:-"
        )
        groups = f"--spk2utt=ark:test.{by}.groups mdl"
        self.lattices("independent", plain, 10, 2000)
        self.run(
            f"{posteriors} | gmm-post-to-gpost independent {plain} ark:- ark:- | "
            f"gmm-est-fmllr-gpost {groups} {plain} ark,s,cs:- ark:test.fmllr"
        )
        self.lattices("mdl", adapted, *pruning)
        self.run(
            f"{posteriors} | gmm-est-fmllr {groups} {adapted} ark,s,cs:- ark:more",
            "compose-transforms --b-is-affine=true ark:more ark:test.fmllr ark:both",
            "mv both test.fmllr",
        )

    def decode_with_our_search(self, kind, by, weight, pruning):
        """Pairs of texts. Kaldi's own search of a large graph takes as long as its training."""
        if kind == "adapted":
            self.adapt(by, 10, 2000)
        self.run(f"copy-feats {features('test', kind, by)} ark:test.features")
        decoder = KaldiDecoder(
            *(self.folder / name for name in ("mdl", "HCLG", "words")),
            acoustic_scale=1 / weight,
            beam=pruning.beam / weight,
            max_active=pruning.max_active,
        )
        return [
            (self.references["test"][key], decoder.decode(matrix).text)
            for key, matrix in read_matrices(self.folder / "test.features")
        ]

    def decode(self, kind, by):
        """Pairs of texts for each weight and penalty, with means `by` speaker or utterance."""
        data = features("test", kind, by)
        if kind == "adapted":
            self.adapt(by)
            self.run(f"mv lattices first && gmm-rescore-lattice mdl ark:first {data} ark:lattices")
        else:
            self.lattices("mdl", data)
        pairs = {}
        for weight, penalty in product(LM_WEIGHTS, WORD_PENALTIES):
            self.run(
                f"lattice-scale --inv-acoustic-scale={weight} ark:lattices ark:- | "
                f"lattice-add-penalty --word-ins-penalty={penalty} ark:- ark:- | "
                "lattice-best-path ark:- ark,t:said"
            )
            rows = map(str.split, (self.folder / "said").read_text().splitlines())
            said = {key: [self.words[int(word)] for word in words] for key, *words in rows}
            pairs[weight, penalty] = [
                (words, said.get(key, [])) for key, words in self.references["test"].items()
            ]
        return pairs

    def stages(self):
        """Train each stage, and yield its name, its CPU seconds and its kind of features."""
        self.cepstra("test", ["speaker", "utterance"])
        for train, kind in (
            (self.monophones, "deltas"),
            (self.triphones, "deltas"),
            (self.lda, "projected"),
            (self.adaptive, "adapted"),
        ):
            before = children_seconds()
            train()
            yield train.__name__, children_seconds() - before, kind
