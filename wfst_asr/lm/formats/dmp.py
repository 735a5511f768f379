"""CMU Sphinx's older binary format, the `.DMP` file, in either byte order.

After a header come the unigrams, bigrams and trigrams, each with the place of its first child;
then tables of the logarithms that bigrams and trigrams name by number; and last the words.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from wfst_asr.errors import LanguageModelError
from wfst_asr.lm.assembly import Listing, assemble
from wfst_asr.lm.formats.arpa_reading import LOG10_OF_ZERO
from wfst_asr.lm.model import COST_PER_LOG10, NGramModel

MAGIC = b"Darpa Trigram LM"

_SEGMENT_BITS = 9  # A bigram counts its first trigram from that of its segment of bigrams.
_MAX_DESCRIPTION = 1000  # Lines.


def read_dmp(content: bytes) -> tuple[list[str], NGramModel]:
    """The words and their model, as `assemble` gives them."""
    try:
        spellings, listings = _listings(_Reader(content))
    except UnicodeDecodeError as error:
        raise LanguageModelError(
            "the words of this DMP file are not in UTF-8; convert it with: "
            "sphinx_lm_convert -i FILE -o model.arpa, and save that as UTF-8"
        ) from error
    except (ValueError, IndexError) as error:
        raise LanguageModelError(
            f"this DMP language model is cut short or damaged ({error}); copy it again"
        ) from error
    return assemble(spellings, listings)


class _Reader:
    def __init__(self, content: bytes) -> None:
        self._content, self._position = content, 0
        self._order = "<" if content[0] else ">"

    def take(self, dtype: Any, count: int) -> NDArray[Any]:
        if count < 0:
            raise ValueError("a count is negative")
        ordered = np.dtype(dtype).newbyteorder(self._order)
        array = np.frombuffer(self._content, ordered, count, self._position)
        self._position += array.nbytes
        return array

    def number(self) -> int:
        return int(self.take("i4", 1)[0])

    def counted(self, dtype: Any) -> NDArray[Any]:
        return self.take(dtype, self.number())


def _listings(file: _Reader) -> tuple[list[str], list[Listing]]:
    file.counted("u1")  # The magic.
    file.counted("u1")  # The name of its source.
    num_words = file.number()
    if num_words <= 0:  # A version, which the oldest files lack.
        file.number()  # A time stamp.
        if all(len(file.counted("u1")) for _ in range(_MAX_DESCRIPTION)):
            raise ValueError("its header does not end")
        num_words = file.number()
    num_bigrams, num_trigrams = file.number(), file.number()

    unigram = [("id", "i4"), ("probability", "f4"), ("backoff", "f4"), ("children", "i4")]
    unigrams = file.take(unigram, num_words + 1)
    rows = np.arange(len(unigrams) - 1, dtype=np.int32)[:, None]
    listings = [Listing(rows, *(_costs(unigrams[key][:-1]) for key in ("probability", "backoff")))]
    if num_bigrams:
        names = ("word", "probability", "backoff", "children")
        bigrams = file.take([(name, "u2") for name in names], num_bigrams + 1)
        trigrams = file.take([(name, "u2") for name in names[:2]], num_trigrams)
        rows = _extended(rows, unigrams["children"], bigrams["word"][:-1], num_words)
        costs = _costs(file.counted("f4"))[bigrams["probability"][:-1]]
        if not num_trigrams:
            listings.append(Listing(rows, costs, np.zeros_like(costs)))
        else:
            backoffs = _costs(file.counted("f4"))[bigrams["backoff"][:-1]]
            listings.append(Listing(rows, costs, backoffs))
            costs = _costs(file.counted("f4"))[trigrams["probability"]]
            segments = file.counted("i4")[np.arange(len(bigrams)) >> _SEGMENT_BITS]
            children = segments.astype(np.int64) + bigrams["children"]
            rows = _extended(rows, children, trigrams["word"], num_words)
            listings.append(Listing(rows, costs, np.zeros_like(costs)))
    spellings = file.counted("u1").tobytes().decode().split("\0")[:-1]
    if len(spellings) != num_words:
        raise ValueError("its words do not add up")
    return spellings, listings


def _extended(rows: NDArray[np.int32], children: Any, words: Any, num_words: int) -> Any:
    """Each row with each of its children's words after it. The last row has all that are left."""
    counts = np.diff(children[:-1].astype(np.int64), append=len(words))
    if children[0] != 0 or counts.min() < 0:
        raise ValueError("its n-grams do not add up")
    if words.max() >= num_words:
        raise ValueError("an n-gram has an unknown word")
    return np.column_stack((rows.repeat(counts, axis=0), words.astype(np.int32)))


def _costs(log10: NDArray[np.float32]) -> NDArray[np.float32]:
    with np.errstate(invalid="ignore", over="ignore"):
        return np.where(log10 <= LOG10_OF_ZERO, np.inf, log10 * COST_PER_LOG10).astype(np.float32)
