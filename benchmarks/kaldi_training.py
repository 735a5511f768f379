"""Kaldi's four stages on AN4, through its binaries, with the iterations that it has by default."""

import math
import os
import re
import resource
import subprocess
from pathlib import Path

import soundfile

STATES, GAUSSIANS, MONOPHONE_GAUSSIANS = 200, 2000, 1000
SCALES = "--transition-scale=1.0 --acoustic-scale=0.1 --self-loop-scale=0.1"
SILENCE = "1:2:3:4:5"
PLACES = ("_B", "_E", "_I", "_S")
MONOPHONE_ALIGNMENTS = {*range(1, 11), *range(12, 21, 2), *range(23, 39, 3)}
TRANSFORM_ITERATIONS = {2, 4, 6, 12}
WEIGH = f"ali-to-post ark:ali ark:- | weight-silence-post 0.0 {SILENCE} mdl ark:- ark:-"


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
    def __init__(self, binaries, corpus, folder):
        self.corpus, self.folder = Path(corpus), Path(folder)
        self.environment = os.environ | {
            "PATH": f"{Path(binaries).resolve()}{os.pathsep}{os.environ['PATH']}",
            "OPENBLAS_NUM_THREADS": "1",
            "MKL_NUM_THREADS": "1",
        }
        self.references = {part: self.write_data(part) for part in ("train", "test")}
        self.write_language()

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

    def write_data(self, part):
        names = (self.corpus / f"etc/an4_{part}.fileids").read_text().split()
        lines = (self.corpus / f"etc/an4_{part}.transcription").read_text().splitlines()
        texts = {}
        for name, line in zip(names, lines, strict=True):
            key = "-".join(name.split("/")[1:])
            texts[key] = [word for word in line.split()[:-1] if not word.startswith("<")]
            audio = soundfile.read(next(self.corpus.glob(f"wav/{name}.*")), dtype="int16")
            soundfile.write(self.folder / f"{key}.wav", *audio)
        texts = dict(sorted(texts.items()))
        self.write(f"{part}.scp", [(key, f"{key}.wav") for key in texts])
        self.write(f"{part}.speaker", [(key, key.split("-")[0]) for key in texts])
        self.write(f"{part}.utterance", [(key, key) for key in texts])
        speakers = {}
        for key in texts:
            speakers.setdefault(key.split("-")[0], []).append(key)
        self.write(f"{part}.speaker.groups", [(name, *keys) for name, keys in speakers.items()])
        self.write(f"{part}.utterance.groups", [(key, key) for key in texts])
        return texts

    def write_language(self):
        lines = (self.corpus / "etc/an4.dic").read_text().splitlines()
        entries = [(re.sub(r"\(\d\)", "", w), phones) for w, *phones in map(str.split, lines)]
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
        self.write("disambiguation", [[len(phones) + k] for k in range(4)])
        texts = self.references["train"].items()
        self.write("text", [(key, *map(self.words.index, words)) for key, words in texts])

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
            arcs, state, seen = [(0, 1, 0, 0, half), (0, 2, 0, 0, half), (2, 1, 1, 0)], 3, []
            for word, said in entries:
                places = ["_B", *["_I"] * (len(said) - 2), "_E"] if said[1:] else ["_S"]
                labels = [number[p + place] for p, place in zip(said, places, strict=True)]
                if marked and sum(other == said for _, other in entries) > 1:
                    seen.append(said)
                    labels.append(len(phones) + seen.count(said))
                source, output = 1, self.words.index(word)
                for label in labels[:-1]:
                    arcs.append((source, state, label, output))
                    source, state, output = state, state + 1, 0
                arcs += [(source, target, labels[-1], output, half) for target in (1, 2)]
            arcs += [(1, 1, len(phones), self.words.index("#0"))] * marked
            self.write(f"{name}.txt", [*arcs, (1,)])
            self.run(f"fstcompile {name}.txt | fstarcsort --sort_type=olabel > {name}")
        text = (self.corpus / "etc/an4.lm").read_text()
        (self.folder / "arpa").write_text(text[text.index("\n\\data\\") :] + "\n")
        self.run("arpa2fst --disambig-symbol=#0 --read-symbol-table=words arpa G")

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
            f"gmm-align-compiled {SCALES} --beam={beam} --retry-beam=40 mdl ark:graphs {data} "
            "ark:ali"
        )

    def update(self, data, gaussians, options=""):
        self.run(
            f"gmm-acc-stats-ali mdl {data} ark:ali stats",
            f"gmm-est --power=0.25 --mix-up={gaussians} {options} mdl stats mdl",
        )

    def compile_transcripts(self):
        self.run("compile-train-graphs tree mdl L ark:text ark:graphs")

    def monophones(self):
        self.cepstra("train", ["speaker"])
        data = features("train", "deltas")
        some = data[:-1] + " subset-feats --n=10 ark:- ark:- |'"
        self.run(f"gmm-init-mono --shared-phones=sets --train-feats={some} topology 39 mdl tree")
        self.compile_transcripts()
        self.run(f"align-equal-compiled ark:graphs {data} ark:ali")
        self.update(data, 0, "--min-gaussian-occupancy=3")
        for i in range(1, 40):
            if i in MONOPHONE_ALIGNMENTS:
                self.align(data, 6 if i == 1 else 10)
            self.update(data, 104 + (MONOPHONE_GAUSSIANS - 104) * min(i - 1, 30) // 30)

    def tied(self, data, transform=None):
        self.run(
            f"acc-tree-stats --ci-phones={SILENCE} mdl {data} ark:ali tree.stats",
            "cluster-phones tree.stats sets questions.txt && cat places >> questions.txt",
            "compile-questions topology questions.txt questions",
            f"build-tree --max-leaves={STATES} tree.stats roots questions topology tree",
            "gmm-init-model tree tree.stats topology new",
            "convert-ali mdl new tree ark:ali ark:converted && mv converted ali && mv new mdl",
        )
        self.compile_transcripts()
        for i in range(1, 35):
            if i % 10 == 0:
                self.align(data)
            if transform and i in TRANSFORM_ITERATIONS:
                transform()
            self.update(data, STATES + (GAUSSIANS - STATES) * min(i - 1, 25) // 25)

    def triphones(self):
        self.align(features("train", "deltas"))
        self.tied(features("train", "deltas"))

    def lda(self):
        self.align(features("train", "deltas"))
        data = features("train", "projected")
        self.run(
            f"{WEIGH} | acc-lda --rand-prune=4.0 mdl {features('train', 'spliced')} ark:- lda",
            "est-lda --dim=40 projection lda",
        )
        self.tied(
            data,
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
            " | fstarcsort | fstcomposecontext --context-size=$(tree-info tree | awk"
            " '/width/ {print $2}') --central-position=$(tree-info tree | awk '/central/"
            " {print $2}') --read-disambig-syms=disambiguation labels | fstarcsort > CLG",
            "make-h-transducer --disambig-syms-out=marks labels tree mdl | fsttablecompose - CLG"
            " | fstdeterminizestar --use-log=true | fstrmsymbols marks | fstrmepslocal"
            " | fstminimizeencoded | add-self-loops --self-loop-scale=0.1 mdl > HCLG",
        )

    def decode(self, kind, by):
        """The words of each test utterance, with means and transforms per speaker or utterance."""
        search = (
            "gmm-decode-faster --beam=16 --acoustic-scale=0.08333 {} HCLG {} ark,t:said ark:best"
        )
        if kind == "adapted":
            plain, model = features("test", "projected", by), "independent"
            for _ in range(2):
                self.run(
                    search.format(model, plain if model != "mdl" else features("test", kind, by)),
                    f"{WEIGH.replace('ark:ali', 'ark:best')} | gmm-est-fmllr "
                    f"--spk2utt=ark:test.{by}.groups mdl {plain} ark:- ark:test.fmllr",
                )
                model = "mdl"
        self.run(search.format("mdl", features("test", kind, by)))
        rows = map(str.split, (self.folder / "said").read_text().splitlines())
        return {key: [self.words[int(word)] for word in words] for key, *words in rows}

    def stages(self):
        """Train each stage, and yield its name, its CPU seconds and its pairs of texts."""
        self.cepstra("test", ["speaker", "utterance"])
        for train, kind in (
            (self.monophones, "deltas"),
            (self.triphones, "deltas"),
            (self.lda, "projected"),
            (self.adaptive, "adapted"),
        ):
            before = children_seconds()
            train()
            seconds = children_seconds() - before
            self.compile_graph()
            pairs = {}
            for by in ("utterance", "speaker"):
                said = self.decode(kind, by)
                pairs[by] = [(w, said.get(key, [])) for key, w in self.references["test"].items()]
            yield train.__name__, seconds, pairs
