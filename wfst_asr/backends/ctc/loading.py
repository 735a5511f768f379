"""Finding a CTC model: on the hub, in a folder of Transformers, or in an ONNX file."""

import hashlib
import json
import logging
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from wfst_asr.backends.ctc.backend import CtcModel
from wfst_asr.backends.ctc.network import FrontEnd, Network
from wfst_asr.backends.ctc.tokens import Tokens, TokenSource
from wfst_asr.errors import Error, FileError, ModelError, needing_extra
from wfst_asr.storage import StrPath, cache_folder, cached_archive, read_text

log = logging.getLogger(__name__)

_KIND, _VERSION = "cached CTC export", 1
_KEPT = 6
_QUIET_SECONDS = 0.25
_DOWNLOADED = ["*.json", "*.txt", "*.model", "README.md", "model*.safetensors"]
_TOKEN_FILES = ("tokens.txt", "vocab.json", "tokens.json", "vocab.txt")
_CARD_LANGUAGE = re.compile(
    r"""^language:\s*[-\[]?\s*["']?([a-z]{2}(?:-[A-Z]{2})?)["']?\]? *$(?!\s*- )""", re.MULTILINE
)


def download(name: str) -> Path:
    """The folder of a model on the hub. The hub's client shows progress, and keeps the files."""
    with needing_extra("ctc", f"{name!r} is no folder here, and as a name on the hub it"):
        from huggingface_hub import snapshot_download
        from huggingface_hub.utils import tqdm

    class Progress(tqdm):
        """Shows nothing when the files are there already."""

        def __init__(self, *arguments: Any, **options: Any) -> None:
            super().__init__(*arguments, **options, delay=_QUIET_SECONDS)

    try:
        wanted: dict[str, Any] = {"allow_patterns": _DOWNLOADED, "ignore_patterns": "*/*"}
        return Path(snapshot_download(name, tqdm_class=Progress, **wanted))
    except Exception as error:  # Its own, and those of its HTTP client.
        reason = str(error).strip().partition("\n")[0]
        raise ModelError(
            f"this is no folder, and the hub does not give it: {reason}", name
        ) from error


def is_ctc(path: Path) -> bool:
    return path.suffix.lower() == ".onnx" or (path / "config.json").exists() or bool(_graphs(path))


def read_model(path: Path) -> CtcModel:
    try:
        if not path.is_dir():
            return read_onnx(path)
        if any(path.glob("*.safetensors")):
            return _exported(path)
        if len(graphs := _graphs(path)) == 1:
            return read_onnx(graphs[0])
    except Error as error:
        error.path = error.path or path
        raise
    if graphs:
        raise ModelError(f"it has several ONNX files; name one, such as {graphs[0]}", path)
    raise ModelError(
        "it has no weights as safetensors; other formats can run code, and are not read. If you "
        "trust the model, load it with Transformers and write it with save_pretrained",
        path,
    )


def read_onnx(path: StrPath, tokens: TokenSource | None = None, **front_end: Any) -> CtcModel:
    """Tokens and the front end's settings are found beside the file, or in the folder above."""
    path = Path(path)
    with needing_extra("ctc", "reading an ONNX file"):
        import onnx

    try:
        graph = onnx.load(path).SerializeToString()
    except Exception as error:  # Also protobuf's.
        reason = getattr(error, "strerror", None) or error
        raise ModelError(f"cannot read the ONNX file: {reason}", path) from error
    own = (f"{path.stem}{ending}" for ending in (".tokens.txt", "-tokens.txt", ".tokens"))
    if tokens is None and (tokens := _beside(path, *own, *_TOKEN_FILES)) is None:
        raise ModelError(f"its tokens are missing; put {' or '.join(_TOKEN_FILES)} beside it", path)
    if settings := _beside(path, "preprocessor_config.json"):
        try:
            front_end = dict(json.loads(read_text(settings))) | front_end
        except (TypeError, ValueError) as error:
            raise ModelError(f"this is no JSON object: {error}", settings) from error
    network = Network(graph, FrontEnd(front_end))
    return CtcModel.around(network, Tokens(tokens), _language(_beside(path, "README.md")))


def _graphs(folder: Path) -> list[Path]:
    return sorted([*folder.glob("*.onnx"), *folder.glob("onnx/*.onnx")])


def _beside(path: Path, *names: str) -> Path | None:
    folders = [path.parent, *[path.parent.parent] * (path.parent.name == "onnx")]
    return next((f / name for f in folders for name in names if (f / name).is_file()), None)


def _language(card: Path | None) -> str | None:
    """From the head of a model card, if that names just one."""
    with suppress(FileError):
        if card and (found := _CARD_LANGUAGE.search(read_text(card).partition("\n---")[0])):
            return found[1]
    return None


def _exported(folder: Path) -> CtcModel:
    cache = cache_folder() / "ctc"

    def build() -> CtcModel:
        with needing_extra("ctc", "reading a model of Transformers"):
            from wfst_asr.backends.ctc.exporting import export

            log.info("exporting the model to ONNX; later runs take it from %s", cache)
            return CtcModel.around(*export(folder), _language(folder / "README.md"))

    path = cache / f"{_key(folder)}.export"
    return cached_archive(
        path, _KIND, _VERSION, build, CtcModel.to_archive, CtcModel.from_archive, _KEPT
    )


def _key(folder: Path) -> str:
    """Of the whole content of the model's files, and of the code that exports it."""
    files = sorted(
        {path for pattern in (*_DOWNLOADED, "*.safetensors") for path in folder.glob(pattern)}
    )
    code = [Path(__file__).with_name(f"{name}.py") for name in ("exporting", "quantization")]
    digest = hashlib.sha256()
    for path in (*files, *code):
        try:
            with path.open("rb") as file:
                digest.update(path.name.encode() + hashlib.file_digest(file, "sha256").digest())
        except OSError as error:
            raise ModelError(f"cannot read the file: {error.strerror}", path) from error
    return digest.hexdigest()
