"""Logits that say what a test wants."""

from itertools import groupby

import numpy as np

LETTERS = ["", "|", *"abcdefghijklmnopqrstuvwxyz'"]
PIECES = ["", "▁", *LETTERS[2:], "▁one", "▁two", "▁t", "wo", "▁the", "▁c", "at", "▁s", "▁on", "ne"]


def logits_of(frames, tokens=LETTERS, lead=14.0):
    """A frame is a token, "_" for the blank, or a mapping from tokens to what they lose."""
    logits = np.zeros((len(frames), len(tokens)), np.float32)
    for row, frame in zip(logits, frames, strict=True):
        for token, loss in (frame if isinstance(frame, dict) else {frame: 0}).items():
            row[tokens.index(token.strip("_"))] = lead - loss
    return logits


def spoken(text, **options):
    """Each letter for a frame, and then a blank."""
    return logits_of("___" + "_".join(text.replace(" ", "|")) + "___", **options)


def collapsed(columns, tokens):
    pieces = [tokens[column] for column, _ in groupby(columns) if tokens[column]]
    text = (" " if "a@@" in tokens else "").join([*pieces, ""])
    text = text.replace("@@ ", "").replace("</w>", " ")
    return " ".join(text.replace("|", " ").replace("▁", " ").split())
