"""A CTC model's tokens, and its logits as costs."""

import json
import re
import unicodedata
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wfst_asr.acoustic.ctc import BLANK_COLUMN, DELIMITER, PAUSE_COLUMN, CtcTopology
from wfst_asr.acoustic.protocol import Floats, Task
from wfst_asr.errors import ModelError, UsageError
from wfst_asr.jit import kernel
from wfst_asr.storage import StrPath, read_text
from wfst_asr.words import WORD_END, WORD_START, fold, unmarked

TokenSource = Sequence[str] | Mapping[str, int] | StrPath

MAX_TOKENS = 100_000

_SPECIAL = re.compile(r"<.+>|\[.+\]|⁇")
_BLANK = re.compile(r"|[<\[](pad|blank|blk|b|eps|epsilon)[>\]]", re.IGNORECASE)
_LAST, _MORE = "</w>", "@@"  # After a piece that ends a word, or after one that does not.
_SPACES = ("|", " ", "<space>", "<sp>", WORD_START, "Ġ", _LAST)
_SPOKEN_MARKS = "'-%&@#"
_UNSPACED_SCRIPTS = ("CJK", "HIRAGANA", "KATAKANA", "THAI", "LAO", "KHMER", "MYANMAR")

_SCALE = 10.0  # From natural logarithms to the costs of the protocol.
# Below the best token, in natural logarithms: no token counts as less likely than this, and a frame
# is sharpened until one is. So a token that was not heard costs the same in every model.
_FLOOR = 15.0
# The blank comes second to nearly every token. So under a grammar, dropping a misspelled word would
# be cheaper than mending it, if the blank's cost were not multiplied by this.
_DELETION = 3.0


class Tokens:
    """Tokens that differ only in case are one. Punctuation and special tokens count as blanks."""

    def __init__(self, source: TokenSource) -> None:
        self.listed = _listed(read_tokens(source) if isinstance(source, str | PathLike) else source)
        self._has_blank = any(map(_BLANK.fullmatch, self.listed))
        units = _units(self.listed, self._has_blank)
        names = [unit for unit in dict.fromkeys(units) if unit]
        if not set(names) - {DELIMITER, WORD_START, WORD_END}:
            raise ModelError("none of the tokens is a letter or a word piece")
        self.topology = CtcTopology.of(names)
        columns = {"": BLANK_COLUMN} | {name: BLANK_COLUMN + 1 + n for n, name in enumerate(names)}
        self._columns = np.array([columns[unit] for unit in (*units, "")], np.int32)
        pauses = ("", DELIMITER, WORD_START, WORD_END, "-")
        self._pauses = np.array([columns[unit] for unit in pauses if unit in columns], np.int32)
        # Tokenizers list special tokens that their models lack, and omit a blank that comes last.
        least = max(n + 1 for n, unit in enumerate(units) if unit)
        self._widths = range(least + all(units[:least]), len(units) + 1 + (not self._has_blank))

    @property
    def language(self) -> str | None:
        """English, if the letters are just those of English."""
        return "en" if all(unmarked(name).isascii() for name in self.topology.phones[1:]) else None

    def check(self, width: int) -> None:
        if width not in self._widths:
            blank = "" if self._has_blank else ", and the blank as '' or else as a last column"
            raise ModelError(
                f"the logits have {width} columns for {len(self.listed)} tokens; "
                f"list one token for each column, in order{blank}"
            )

    def costs(self, logits: Any, task: Task) -> Floats:
        """From logits, log probabilities or probabilities, with shape (frames, tokens)."""
        if hasattr(logits, "detach"):
            logits = logits.detach().float().cpu()
        try:
            matrix = np.ascontiguousarray(logits, np.float32)
        except (TypeError, ValueError) as error:
            raise UsageError(f"logits are a matrix of numbers: {error}") from error
        if matrix.ndim == 3 and len(matrix) == 1:
            matrix = matrix[0]
        if matrix.ndim != 2:
            raise UsageError(
                f"logits have the shape (frames, tokens), not {matrix.shape}; "
                "pass one utterance at a time"
            )
        self.check(matrix.shape[1])
        if (
            len(matrix)
            and matrix.item(-1) >= 0
            and matrix.min() >= 0
            and np.allclose(matrix.sum(axis=1), 1, atol=0.01)
        ):
            matrix = np.log(matrix.clip(1e-30))
        costs = np.empty((len(matrix), self.topology.num_states), np.float32)
        deletion = _DELETION if task == "grammar" else 1.0
        if (frame := _to_costs(matrix, self._columns, self._pauses, deletion, costs)) >= 0:
            raise UsageError(f"frame {frame} of the logits has NaN, infinity or no possible token")
        return costs


def read_tokens(path: StrPath) -> Any:
    """JSON, or a token on each line, perhaps with its number after it."""
    text = read_text(path)
    if Path(path).suffix.lower() == ".json":
        try:
            return json.loads(text)
        except ValueError as error:
            raise ModelError(f"this is not JSON: {error}", path) from error
    lines = text.rstrip("\n").split("\n")
    numbered = [re.fullmatch(r"(.*?)[ \t]+(\d+)\s*", line) for line in lines]
    if all(numbered):
        return {found[1].strip() or " ": int(found[2]) for found in numbered if found}
    return [line.strip() or line[:1] for line in lines]


def _listed(tokens: Any) -> tuple[str, ...]:
    if isinstance(tokens, Mapping):
        if not all(isinstance(n, int) and 0 <= n < MAX_TOKENS for n in tokens.values()):
            raise ModelError(f"a vocabulary maps each token to its column, below {MAX_TOKENS:,}")
        by_column = {column: token for token, column in tokens.items()}
        tokens = [by_column.get(n, "<unused>") for n in range(max(by_column, default=-1) + 1)]
    if not (
        isinstance(tokens, Sequence | np.ndarray)
        and 0 < len(tokens) <= MAX_TOKENS
        and all(isinstance(token, str) for token in tokens)
    ):
        raise ModelError(
            f"tokens are a list of up to {MAX_TOKENS:,} strings, a mapping to columns, or a file"
        )
    return tuple(map(str, tokens))


def _units(tokens: tuple[str, ...], has_blank: bool) -> list[str]:
    """What each token writes: nothing, the delimiter, or folded text, perhaps marked."""
    plain = ["" if _SPECIAL.fullmatch(t) and t not in _SPACES else t for t in tokens]
    if not has_blank and plain[0] == "-":  # As torchaudio writes the blank.
        plain[0] = ""
    if any(token.removesuffix(_LAST) not in ("", token) for token in plain):
        return [_spoken(t.removesuffix(_LAST)) + WORD_END * t.endswith(_LAST) for t in plain]
    if any(token.removesuffix(_MORE) not in ("", token) for token in plain):
        ends = [token not in ("", "_") and not token.endswith(_MORE) for token in plain]
        texts = [_spoken(token.removesuffix(_MORE)) for token in plain]
        return [text + WORD_END * end for text, end in zip(texts, ends, strict=True)]
    if any(token.startswith("##") and token.strip("#") for token in plain):
        plain = [t[2:] if t.startswith("##") else t and WORD_START + t for t in plain]
    elif any(token.startswith("Ġ") and token[1:] for token in plain):
        plain = list(map(_from_bytes, plain))
    texts = ["" if token in _SPACES else _spoken(token) for token in plain]
    starts = [token in _SPACES or token.startswith((" ", WORD_START)) for token in plain]
    if any(start and text for start, text in zip(starts, texts, strict=True)):
        return [WORD_START * start + text for start, text in zip(starts, texts, strict=True)]
    unspaced = sum(unicodedata.name(t[0], "").startswith(_UNSPACED_SCRIPTS) for t in texts if t)
    space = "" if 2 * unspaced > len(texts) else DELIMITER
    return [space if start else text for start, text in zip(starts, texts, strict=True)]


def _spoken(token: str) -> str:
    return "".join(
        letter
        for letter in fold(token).replace(WORD_START, "").replace(DELIMITER, "")
        if letter in _SPOKEN_MARKS or unicodedata.category(letter)[0] not in "PZC"
    )


# Byte-level BPE writes the bytes that do not print as the characters from 256 on.
_MOVED_BYTES = dict(enumerate((*range(33), *range(127, 161), 173), 256))


def _from_bytes(token: str) -> str:
    return token.translate(_MOVED_BYTES).encode("latin-1", "ignore").decode(errors="ignore")


@kernel
def _to_costs(
    logits: Floats,
    columns: NDArray[np.int32],
    pauses: NDArray[np.int32],
    deletion: float,
    costs: Floats,
) -> int:
    """Returns the first frame that is not valid, or -1."""
    for frame in range(len(logits)):
        row, own = logits[frame], costs[frame]
        best, worst = np.float32(-np.inf), np.float32(np.inf)
        own[:] = -np.inf
        for token in range(len(row)):
            if not row[token] < np.inf:
                return frame
            merged = np.uint32(columns[token])
            own[merged] = max(own[merged], row[token])
            best, worst = max(best, row[token]), min(worst, row[token])
        if best == -np.inf:
            return frame
        if best == worst:  # A batch's padding.
            own[:] = -np.inf
            own[BLANK_COLUMN], worst = best, np.float32(-np.inf)
        spread = min(max(float(best - worst), 1e-6), _FLOOR)
        scale = np.float32(_SCALE * _FLOOR / spread)
        for column in range(len(own)):
            own[column] = min(scale * (best - own[column]), np.float32(_SCALE * _FLOOR))
        own[BLANK_COLUMN] = min(deletion * own[BLANK_COLUMN], _SCALE * _FLOOR)
        for column in pauses:
            own[PAUSE_COLUMN] = min(own[PAUSE_COLUMN], own[column])
    return -1
