"""Telling the kinds of n-gram file apart, and keeping converted ones in the cache."""

import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wfst_asr.errors import LanguageModelError, UsageError
from wfst_asr.lm.estimation.interpolation import merge_words
from wfst_asr.lm.formats import dmp, sphinx
from wfst_asr.lm.formats.arpa_reading import read_arpa
from wfst_asr.lm.formats.arpa_writing import write_arpa
from wfst_asr.lm.model import NGramModel
from wfst_asr.lm.trie import NGramTrie, Nodes
from wfst_asr.storage import StrPath, cache_folder, cached_archive
from wfst_asr.storage.compression import Unpacker, writing

Named = tuple[list[str], NGramModel]

ARCHIVE_SUFFIX = ".ngram"

_CACHE_KIND, _CACHE_VERSION = "converted language model", 2
_CACHE_ABOVE_BYTES = 4 << 20
_KENLM_MAGIC = b"mmap lm "


def read_ngrams(path: StrPath) -> Named | None:
    """The words and model of an ARPA or Sphinx file, or None for an archive of ours."""
    try:
        with Unpacker(path).open() as stream:
            head = stream.peek(32)[:32]
            if head.startswith(b"PK\x03\x04"):
                return None
            if head.startswith(sphinx.MAGIC):
                return _read_sphinx(stream.read())
            if dmp.MAGIC in head:
                return in_one_case(*dmp.read_dmp(stream.read()))
            if _KENLM_MAGIC in head:
                raise LanguageModelError(
                    "this is in KenLM's binary format; give the ARPA file that it was built from"
                )
            return in_one_case(*read_arpa(stream, path))
    except LanguageModelError as error:
        error.path = path
        raise


def is_archive_name(path: StrPath, has_classes: bool) -> bool:
    """Whether a model goes under this name as our archive, and not as ARPA."""
    suffix = Path(path).suffix.lower()
    if suffix in (".bin", ".dmp", ".fst", ".zip", ".zst"):
        raise UsageError(
            f"cannot write a {suffix} file; use .arpa, .arpa.gz or {ARCHIVE_SUFFIX}", path
        )
    if has_classes and suffix != ARCHIVE_SUFFIX:
        raise UsageError(
            f"an ARPA file cannot hold classes; end the name in {ARCHIVE_SUFFIX}", path
        )
    return suffix == ARCHIVE_SUFFIX


def save_arpa(path: StrPath, words: Sequence[str], model: NGramModel) -> None:
    with writing(path) as stream:
        write_arpa(stream, words, model)


def to_arrays(model: NGramModel) -> dict[str, NDArray[Any]]:
    return {
        "histories": model.trie.histories,
        "words": model.trie.words,
        "costs": model.costs,
        "backoff_costs": model.backoff_costs,
    }


def from_arrays(arrays: Mapping[str, NDArray[Any]], suffixes: Nodes | None = None) -> NGramModel:
    trie = NGramTrie(arrays["histories"], arrays["words"], suffixes)
    return NGramModel(trie, arrays["costs"], arrays["backoff_costs"])


def _read_sphinx(content: bytes) -> Named:
    """Turning a large trie around takes a second, so the result is kept."""

    def convert() -> Named:
        return in_one_case(*sphinx.read_sphinx(content))

    if len(content) < _CACHE_ABOVE_BYTES:
        return convert()
    name = f"{hashlib.sha256(content).hexdigest()[:32]}-{_CACHE_VERSION}.lm"
    path = cache_folder() / "language-models" / name
    return cached_archive(path, _CACHE_KIND, _CACHE_VERSION, convert, _to_cache, _from_cache)


def _to_cache(named: Named) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    words, model = named
    return {"words": words}, {**to_arrays(model), "suffixes": model.trie.suffixes}


def _from_cache(fields: dict[str, Any], arrays: dict[str, NDArray[Any]]) -> Named:
    return fields["words"], from_arrays(arrays, arrays["suffixes"])


def in_one_case(words: list[str], model: NGramModel) -> Named:
    """With the n-grams of equal words merged."""
    labels: dict[str, int] = {}
    merged = np.array([labels.setdefault(word, len(labels)) for word in words], np.int32)
    return list(labels), model if len(labels) == len(words) else merge_words(model, merged)
