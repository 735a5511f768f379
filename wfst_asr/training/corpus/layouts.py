"""Telling a corpus's layout from what is there."""

from pathlib import Path

from wfst_asr.training.corpus.contents import AUDIO_SUFFIXES, Contents, files_under
from wfst_asr.training.corpus.folders import TEXT_SUFFIXES, read_librispeech, read_pairs
from wfst_asr.training.corpus.htk import read_mlf
from wfst_asr.training.corpus.kaldi import read_kaldi
from wfst_asr.training.corpus.lhotse import lhotse_parts
from wfst_asr.training.corpus.manifest import MANIFEST_SUFFIXES, read_manifest
from wfst_asr.training.corpus.problems import CorpusError, Problems
from wfst_asr.training.corpus.recording import Recording
from wfst_asr.training.corpus.sphinx import read_sphinx

_PART_NAMES = ("train", "dev", "valid", "validation", "test")
_LISTS = (*MANIFEST_SUFFIXES, ".mlf")
_LAYOUTS = (
    "a corpus is a Kaldi data folder, a Sphinx or LibriSpeech folder, a CSV, TSV, JSON Lines "
    "or Lhotse manifest, HTK's .mlf, or a folder of audio with a .txt file beside each"
)


def read_contents(path: Path, problems: Problems) -> Contents:
    if not path.exists():
        raise CorpusError("there is no such file or folder", path)
    return (_read_folder if path.is_dir() else _read_file)(path, problems)


def _read_file(path: Path, problems: Problems) -> Contents:
    suffix = path.suffix.lower()
    if suffix in (".fileids", ".transcription"):
        return read_sphinx([path.with_suffix(".fileids")], problems)
    if path.name in ("wav.scp", "text", "segments"):
        return Contents({"": read_kaldi(path.parent, problems)})
    if path.name.endswith(".trans.txt"):
        return read_librispeech(path.parent, [path], problems)
    if suffix in AUDIO_SUFFIXES:
        beside = [p for p in path.parent.iterdir() if p.suffix.lower() in TEXT_SUFFIXES]
        return Contents({"": read_pairs(path.parent, [path, *beside], problems)})
    if suffix == ".mlf":
        return Contents({"": read_mlf(path, problems)})
    is_manifest = suffix == ".gz" and Path(path.stem).suffix.lower() in MANIFEST_SUFFIXES
    if suffix in (".gz", ".tgz", ".tar", ".zip", ".xz", ".bz2") and not is_manifest:
        raise CorpusError("this is an archive; unpack it first", path)
    return Contents({"": read_manifest(path, problems)})


def _read_folder(root: Path, problems: Problems) -> Contents:
    if (root / "wav.scp").exists():
        return Contents({"": read_kaldi(root, problems)})
    for pattern in ("[!.]*.fileids", "etc/[!.]*.fileids", "*/etc/[!.]*.fileids"):
        if (lists := sorted(root.glob(pattern))) and lists[0].parent == lists[-1].parent:
            return read_sphinx(lists, problems)
    if lists := sorted(root.glob("*/wav.scp")):
        dictionary = root / "local" / "dict" / "lexicon.txt"
        parts = {scp.parent.name: read_kaldi(scp.parent, problems) for scp in lists}
        return Contents(parts, dictionary if dictionary.exists() else None)

    files = list(files_under(root))
    if chapters := [path for path in files if path.name.endswith(".trans.txt")]:
        return read_librispeech(root, chapters, problems)
    texts = {path.with_suffix("") for path in files if path.suffix.lower() in TEXT_SUFFIXES}
    sounds = [path for path in files if path.suffix.lower() in AUDIO_SUFFIXES]
    if any(path.with_suffix("") in texts or path in texts for path in sounds):
        return Contents(_by_part(root, read_pairs(root, files, problems)))

    if lhotse := lhotse_parts([path for path in files if path.parent == root]):
        return Contents({name: read_manifest(path, problems) for name, path in lhotse.items()})
    manifests = [p for p in files if p.parent == root and p.suffix.lower() in _LISTS]
    if named := [path for path in manifests if path.stem.lower() in _PART_NAMES]:
        return Contents({path.stem.lower(): _read_file(path, problems).parts[""] for path in named})
    if len(manifests) == 1:
        return _read_file(manifests[0], problems)
    if manifests:
        names = ", ".join(path.name for path in manifests)
        raise CorpusError(f"there are several manifests ({names}); give the path of one", root)
    raise CorpusError(f"found no transcripts; {_LAYOUTS}", root)


def _by_part(root: Path, recordings: list[Recording]) -> dict[str, list[Recording]]:
    """As TIMIT's are, if all lie under folders such as TRAIN and TEST."""
    parts: dict[str, list[Recording]] = {}
    for recording in recordings:
        top = recording.path.relative_to(root.absolute()).parts[0].lower()
        parts.setdefault(top, []).append(recording)
    return parts if parts.keys() <= set(_PART_NAMES) else {"": recordings}
