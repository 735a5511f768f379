"""Where data lives: in our package, in other packages, and in the cache."""

import os
import stat
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from wfst_asr.errors import MissingDependencyError


def packaged(folder: str) -> Path:
    """Our `grammars` or `lexicons`: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).parents[1]
    return package / folder if (package / folder).is_dir() else package.parent / folder


def installed(package: str) -> Path | None:
    """The folder of a package of which only the data is used, found without importing it."""
    spec = find_spec(package)
    return Path(spec.origin).parent if spec and spec.origin else None


def english_data() -> Path:
    """The folder of CMU Sphinx's English acoustic model, language model and dictionary."""
    if (folder := installed("pocketsphinx")) is None:
        raise MissingDependencyError(
            "CMU Sphinx's English acoustic and language models are not installed; get them with: "
            "pip install pocketsphinx (where it has no wheel, that needs a C compiler)"
        )
    return folder / "model" / "en-us"


def cache_folder() -> Path:
    """Where to keep what can be rebuilt: `$WFST_ASR_CACHE`, or the user's cache folder.

    Where that is read-only and holds no kernels, a private temporary folder stands in.
    """
    if chosen := os.environ.get("WFST_ASR_CACHE"):
        return Path(chosen)
    from platformdirs import user_cache_path

    usual = user_cache_path("wfst-asr")
    with suppress(OSError):
        usual.mkdir(parents=True, exist_ok=True)
    if os.access(usual, os.W_OK) or os.access(usual / "kernels", os.R_OK):
        return usual
    return _private_temporary_folder() or usual


def _private_temporary_folder() -> Path | None:
    """The cache holds machine code, so a folder that anyone else could fill is never used."""
    from tempfile import gettempdir

    with suppress(AttributeError, OSError):  # Windows has no getuid.
        folder = Path(gettempdir()) / f"wfst-asr-{os.getuid()}"
        folder.mkdir(0o700, exist_ok=True)
        found = folder.lstat()
        if found.st_uid == os.getuid() and stat.S_ISDIR(found.st_mode) and not found.st_mode & 0o77:
            return folder
    return None
