"""Reading ARPA files, as the many tools that write them understand the format."""

import re
from collections.abc import Iterator
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from wfst_asr.errors import FileError, LanguageModelError
from wfst_asr.jit import inline, kernel
from wfst_asr.lm.assembly import Listing, RepeatedNGramError, assemble
from wfst_asr.lm.model import COST_PER_LOG10, NGramModel
from wfst_asr.lm.text.spellings import (
    NEWLINE,
    SPACE,
    Bytes,
    Spellings,
    is_full,
    no_spellings,
    read_token,
    skip_blanks,
    tokens_of,
    with_room,
)
from wfst_asr.lm.trie import MAX_ORDER
from wfst_asr.storage import NOT_UTF8, StrPath
from wfst_asr.storage.compression import line_blocks

# By convention this, or anything below, is the logarithm of zero.
LOG10_OF_ZERO = -99
# Rounding leaves some tools' certain events just above a probability of one.
_MAX_LOG10 = 0.01
_MAX_BACKOFF = 1000
MAX_LINE_BYTES = 1 << 20

_COUNT = re.compile(r"ngram\s*([0-9]{1,9})\s*=\s*([0-9]{1,18})")
_DATA = re.compile(rb"\\data\\[ \t]*\n", re.IGNORECASE)
_TEXT = re.compile(rb"[^\n \t\f\v]")
_BATCH = 1 << 16
_MINUS, _PLUS, _POINT, _ZERO, _E, _I, _N, _F, _BACKSLASH = b"-+.0einf\\"
_LOWER_CASE = 0x20


def read_arpa(stream: Any, path: StrPath) -> tuple[list[str], NGramModel]:
    """The words and their model, as `assemble` gives them."""
    reader = _Reader(line_blocks(stream, path, MAX_LINE_BYTES), path)
    counts, text = reader.header()
    listings, lines = [], []
    for order, count in enumerate(counts, 1):
        if re.fullmatch(rf"\\{order}-grams\s*:", text):
            listing, numbers = reader.section(order)
            text = reader.next_line()
            if len(numbers) != count:
                reader.fail(
                    f"the header promises {count} {order}-grams, and there are {len(numbers)}"
                )
        elif count:
            reader.fail(f"the section \\{order}-grams: is missing before {text!r:.60}")
        else:
            listing, numbers = _blank_batch(0, order)
        listings.append(listing)
        lines.append(numbers)
    if text != "\\end\\":
        reader.fail(f"expected \\end\\ after the sections that the header lists, not {text!r:.60}")
    for _ in reader.blocks:
        pass  # A compressed file's checksum is at its end.
    try:
        return assemble(reader.words, listings)
    except RepeatedNGramError as error:
        line = int(lines[error.order - 1][error.row])
        raise LanguageModelError(error.message, path, line) from None


class _Reader:
    def __init__(self, blocks: Iterator[bytes], path: StrPath) -> None:
        self.blocks, self.path = blocks, path
        self.block = b""
        # The place in the block, and how many lines have been read.
        self.cursor = np.zeros(2, np.int64)
        self.table = no_spellings()
        self.words: list[str] = []

    def header(self) -> tuple[list[int], str]:
        """The number of n-grams of each order, and the line after those."""
        while True:
            if not self._skip_to(_DATA):
                raise LanguageModelError(
                    "this is not a language model: it has no \\data\\ line as in an ARPA file, and "
                    "is no .lm.bin or DMP of Sphinx; to make one from text, use wfst-asr lm train",
                    self.path,
                )
            if self._line() == "\\data\\":
                break
        counts: list[int] = []
        while match := _COUNT.fullmatch(text := self.next_line()):
            if int(match[1]) != len(counts) + 1:
                break
            if len(counts) == MAX_ORDER:
                self.fail(f"the order is above the limit of {MAX_ORDER}")
            counts.append(int(match[2]))
        if not counts or text.startswith("ngram"):
            self.fail(f"expected ngram {len(counts) + 1}=COUNT, not {text!r:.60}")
        return counts, text

    def section(self, order: int) -> tuple[Listing, NDArray[np.int32]]:
        """The n-grams up to the next backslash, and the line of each."""
        parts = [(*_blank_batch(0, order)[0], np.empty(0, np.int32))]
        while self._has_more():
            self.table = with_room(self.table, len(self.block))
            batch, lines = _blank_batch(_BATCH, order)
            data = np.frombuffer(self.block, np.uint8)
            size = _read_ngrams(self.table, data, self.cursor, batch, lines)
            parts.append(tuple(column[:size].copy() for column in (*batch, lines)))  # type: ignore[arg-type]
            if size == _BATCH or is_full(self.table) or self.cursor[0] == len(data):
                continue
            if data[self.cursor[0]] == _BACKSLASH:
                break
            self._explain(self._line(), order)
        rows, costs, backoff_costs, lines = map(np.concatenate, zip(*parts, strict=True))
        for token in tokens_of(self.table, len(self.words)):
            try:
                self.words.append(token.decode())
            except UnicodeDecodeError:
                line = int(lines[(rows == len(self.words)).any(axis=1).argmax()])
                raise FileError(NOT_UTF8, self.path, line) from None
        return Listing(rows, costs, backoff_costs), lines

    def next_line(self) -> str:
        """The next line that is not blank, in lower case."""
        while self._skip_to(_TEXT):
            if text := self._line():
                return text
        self.fail("the file ends before \\end\\, so it was cut short; copy or write it again")

    def fail(self, message: str) -> NoReturn:
        raise LanguageModelError(message, self.path, int(self.cursor[1]))

    def _has_more(self) -> bool:
        if self.cursor[0] == len(self.block):
            self.block, self.cursor[0] = next(self.blocks, b""), 0
        return bool(self.block)

    def _skip_to(self, pattern: re.Pattern[bytes]) -> bool:
        """Move to the start of the next line that holds this, if there is one."""
        while self._has_more():
            at = int(self.cursor[0])
            found = pattern.search(self.block, at)
            end = (
                max(self.block.rfind(b"\n", at, found.start()) + 1, at)
                if found
                else len(self.block)
            )
            self.cursor += (end - at, self.block.count(b"\n", at, end))
            if found:
                return True
        return False

    def _line(self) -> str:
        start = int(self.cursor[0])
        end = self.block.index(b"\n", start) + 1
        self.cursor += (end - start, 1)
        return self.block[start:end].decode(errors="replace").strip().lower()

    def _explain(self, text: str, order: int) -> NoReturn:
        fields = text.split()
        numbers = fields[:1] + fields[order + 1 :]
        if any(re.fullmatch(r"[-+]?\d*,\d+(e[-+]?\d+)?", number) for number in numbers):
            self.fail(
                "a number has a decimal comma; write the file with points, as in the C locale"
            )
        if not self._has_more():
            self.next_line()
        self.fail(
            f"expected a log probability of at most 0, {order} word{'s' * (order > 1)} and perhaps "
            f"a back-off weight, not {text!r:.80}"
        )


def _blank_batch(size: int, order: int) -> tuple[Listing, NDArray[np.int32]]:
    listing = Listing(np.empty((size, order), "i4"), np.empty(size, "f4"), np.empty(size, "f4"))
    return listing, np.empty(size, np.int32)


@kernel
def _read_ngrams(
    table: Spellings, data: Bytes, cursor: NDArray[np.int64], out: Listing, lines: NDArray[np.int32]
) -> int:
    """Read lines until one is no n-gram or room runs out, and return the number of n-grams."""
    rows, costs, backoff_costs = out
    size = 0
    while cursor[0] < len(data) and size < len(costs) and not is_full(table):
        cursor[0] = at = skip_blanks(data, cursor[0])
        if data[at] != NEWLINE:
            probability, at = _read_number(data, at)
            if not probability <= _MAX_LOG10:
                break
            for column in range(rows.shape[1]):
                at = skip_blanks(data, at)
                if data[at] == NEWLINE:
                    return size
                rows[size, column], at = read_token(table, data, at)
            backoff = 0.0
            at = skip_blanks(data, at)
            if data[at] != NEWLINE:
                backoff, at = _read_number(data, at)
                at = skip_blanks(data, at)
            if data[at] != NEWLINE or not backoff < _MAX_BACKOFF:
                break
            costs[size], backoff_costs[size] = _cost(probability), _cost(backoff)
            lines[size] = cursor[1] + 1
            size += 1
        cursor[0] = at + 1
        cursor[1] += 1
    return size


@inline
def _cost(log10: float) -> float:
    return np.inf if log10 <= LOG10_OF_ZERO else log10 * COST_PER_LOG10 + 0.0


@inline
def _read_number(data: Bytes, at: int) -> tuple[float, int]:
    """The value of the token at `at`, or NaN, and where the token ends."""
    sign, at = _read_sign(data, at)
    if (
        data[at] | _LOWER_CASE == _I
        and data[at + 1] | _LOWER_CASE == _N
        and data[at + 2] | _LOWER_CASE == _F
    ):
        while data[at] > SPACE:
            at += 1
        return sign * np.inf, at
    value, scale, at = _read_digits(data, at, 0.0)
    has_digits = scale > 1
    if data[at] == _POINT:
        value, scale, at = _read_digits(data, at + 1, value)
        value /= scale
        has_digits |= scale > 1
    if data[at] | _LOWER_CASE == _E:
        direction, at = _read_sign(data, at + 1)
        exponent, scale, at = _read_digits(data, at, 0.0)
        has_digits &= scale > 1
        for _ in range(int(min(exponent, 400.0))):
            value *= 10.0 if direction > 0 else 0.1
    return sign * value if has_digits and data[at] <= SPACE else np.nan, at


@inline
def _read_sign(data: Bytes, at: int) -> tuple[float, int]:
    if data[at] == _MINUS:
        return -1.0, at + 1
    return 1.0, at + (data[at] == _PLUS)


@inline
def _read_digits(data: Bytes, at: int, value: float) -> tuple[float, float, int]:
    """`value` with the digits appended, ten to the power of their number, and where they end."""
    scale = 1.0
    while _ZERO <= data[at] <= _ZERO + 9:
        value = value * 10 + (data[at] - _ZERO)
        scale *= 10
        at += 1
    return value, scale, at
