"""Against NIST's sclite itself, which Debian has in the package sctk."""

import os
import re
import shutil
import subprocess
from collections import Counter
from random import Random

import pytest

from wfst_asr.training.transcripts import score_files


def sclite(references, hypotheses, *options):
    """The correct, substituted, deleted and inserted words of each utterance."""
    if not shutil.which("sctk"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs sctk")
    files = ["-r", references, references.suffix[1:], "-h", hypotheses, hypotheses.suffix[1:]]
    command = ["sctk", "sclite", *files, *options, "-o", "pra", "stdout"]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return [tuple(map(int, row.split())) for row in re.findall(r"#D #I\) (.*)", output)]


def counts(result):
    kinds = [Counter(pair.kind for pair in each.alignment) for each in result.utterances]
    return [(n["correct"], n["substitution"], n["deletion"], n["insertion"]) for n in kinds]


def sentence(random, choices=0.0, optional=0.0, longest=9):
    def item():
        if random.random() < choices:
            ways = (sentence(random, choices / 2, 0, 2) or "@" for _ in range(random.randint(2, 3)))
            return "{ " + " / ".join(ways) + " }"
        word = random.choice("abcDe")
        return f"({word})" if random.random() < optional else word

    return " ".join(item() for _ in range(random.randint(0, longest)))


@pytest.mark.parametrize(
    ("said", "heard", "optional"), [(0, 0, 0), (0.3, 0, 0), (0.2, 0.2, 0), (0.2, 0, 0.2)]
)
def test_trn(tmp_path, said, heard, optional):
    random, paths = Random(0), (tmp_path / "r.trn", tmp_path / "h.trn")
    for path, shares in zip(paths, ((said, optional), (heard, 0)), strict=True):
        path.write_text("".join(f"{sentence(random, *shares)} (s_{n:04})\n" for n in range(400)))
    theirs = sclite(*paths, "-i", "rm", *["-D"] * bool(optional))
    assert counts(score_files(*paths, optional=bool(optional))) == theirs


def test_stm_against_ctm(tmp_path):
    random, segments, words = Random(0), [';; LABEL "O" "All" "All"'], []
    for side in (f"f{n:02} {channel}" for n in range(25) for channel in "AB"):
        now = 0
        for _ in range(random.randint(1, 6)):
            start = now + random.choice([0, 0, 7])
            now, label = start + random.randint(5, 20), random.choice(["", "<O>"])
            text = (
                sentence(random, 0.2)
                if random.random() < 0.85
                else "IGNORE_TIME_SEGMENT_IN_SCORING"
            )
            segments.append(f"{side} s {start / 10:.2f} {now / 10:.2f} {label} {text}")
        for start in sorted(random.sample(range(now + 10), now // 4)):
            word = random.choice("AbcdE")
            words.append(f"{side} {start / 10:.2f} {random.choice([0.1, 0.2, 0.6])} {word} 0.9")
    paths = tmp_path / "r.stm", tmp_path / "h.ctm"
    for path, lines in zip(paths, (segments, words), strict=True):
        path.write_text("\n".join(lines) + "\n")
    theirs = sclite(*paths)
    assert counts(score_files(*paths)) == theirs
    random.shuffle(words)
    paths[1].write_text("\n".join(words))
    assert counts(score_files(paths[0].rename(tmp_path / "r"), paths[1])) == theirs
