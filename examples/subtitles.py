"""Subtitles for a recording of any length: in the words of its text, or else as recognized.

python examples/subtitles.py lecture.flac [lecture.txt] > lecture.srt
"""

import sys
from pathlib import Path

from wfst_asr import LanguageModel, Recognizer
from wfst_asr.recognition.subtitles import cues_of, format_cues
from wfst_asr.training.aligner import Aligner


def recognized(audio):
    results = Recognizer(LanguageModel.load("en-us")).utterances(audio)
    return format_cues(cues_of(results), "srt")


def aligned(audio, text):
    """The text may skip passages and add others. Both are reported, and get no subtitles."""
    alignment = Aligner().align(audio, text)
    for gap in alignment.gaps:
        print(f"no text for {gap.start:.1f} to {gap.end:.1f} s", file=sys.stderr)
    if unspoken := [word.written for word in alignment.words if not word.spoken]:
        print("not spoken:", *unspoken, file=sys.stderr)
    return alignment.to_srt()


if __name__ == "__main__":
    audio, *texts = map(Path, sys.argv[1:3])
    subtitles = aligned(audio, texts[0].read_text("utf-8-sig")) if texts else recognized(audio)
    sys.stdout.buffer.write(subtitles.encode())
