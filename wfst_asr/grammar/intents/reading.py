"""Templates from files or dicts, checked and merged as Home Assistant merges them."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

import yaml
from hassil import Intents, merge_dict, parse_sentence
from hassil.parser import ParseError

from wfst_asr.errors import FileError, GrammarError, UsageError, needing_extra
from wfst_asr.grammar import tree
from wfst_asr.grammar.formats.templates import PACKAGED, SUFFIXES
from wfst_asr.language_tags import primary
from wfst_asr.storage import StrPath, read_text

Source = StrPath | Mapping[str, Any]

_KEPT = ("language", "settings", "skip_words", "intents", "lists", "expansion_rules")
# The keys that hassil reads without a check, and what they must hold.
_SHAPE: dict[str, Any] = {"lists": {"*": {"values": list}}, "expansion_rules": {"*": str}}
_BLOCK = {"sentences": [str], **dict.fromkeys(("slots", "requires_context"), dict), **_SHAPE}
_BLOCK |= {"excludes_context": dict, "metadata": dict, "required_keywords": [str]}
_SHAPE |= {"language": str, "settings": dict, "skip_words": [str]}
_SHAPE |= {"intents": {"*": {"data": [_BLOCK]}}}
_KINDS: dict[type, tuple[Any, str]] = {
    dict: (Mapping, "a mapping"),
    list: (list | tuple, "a list"),
    str: (str, "text (put it in quotes)"),
}


class Templates:
    """The merged `data`, and hassil's `intents` from it."""

    def __init__(self, sources: Source | Iterable[Source]) -> None:
        self.data: dict[str, Any] = {}
        self._files: list[tuple[Path, str]] = []
        for source in _each(sources):
            path = source if isinstance(source, Path) else None
            document = self._read(source)
            with self.locating(path=path):
                _check(document, _SHAPE, "the file" if path else "the templates")
                own = plain({key: document[key] for key in _KEPT if key in document})
                tags = [each["language"] for each in (self.data, own) if "language" in each]
                if len(set(map(_family, tags))) > 1:
                    raise GrammarError(f"these templates are in {tags[1]}, the rest in {tags[0]}")
                merge_dict(self.data, own)
        with self.locating():
            if not self.data.get("intents"):
                raise GrammarError('there are no templates; list them under "intents:"')
            self.data.setdefault("language", "en")
            self.intents = self._parse()

    def _read(self, source: Path | str | Mapping[str, Any]) -> Any:
        if isinstance(source, Mapping):
            return source
        if isinstance(source, str):
            return _packaged(source.removeprefix(PACKAGED))
        self._files.append((source, text := read_text(source)))
        try:
            return json.loads(text) if source.suffix.lower() == ".json" else yaml.safe_load(text)
        except json.JSONDecodeError as error:
            raise GrammarError(f"this is not JSON: {error.msg}", source, error.lineno) from None
        except yaml.MarkedYAMLError as error:
            raise GrammarError(
                f"this is not YAML: {error.problem}; a template that starts with [ or {{ needs "
                "quotes around it",
                source,
                error.problem_mark.line + 1 if error.problem_mark else None,
            ) from None
        except (yaml.YAMLError, RecursionError, ValueError) as error:
            raise GrammarError(f"this file cannot be read: {error}", source) from None

    def _parse(self) -> Intents:
        """hassil's errors name no template, so after one each is tried alone."""
        try:
            intents = Intents.from_dict(self.data)
            for intent in intents.intents.values():
                for block in intent.data:
                    block.sentences  # noqa: B018  They are parsed on first use.
        except _HASSIL_FAULTS as error:
            _find_fault(self.data)
            raise GrammarError(f"the templates cannot be read: {_cause(error)}") from None
        return intents

    @contextmanager
    def locating(self, text: str | None = None, path: Path | None = None) -> Iterator[None]:
        """Give errors the file and line at which the text, or else their own, was written."""
        try:
            yield
        except GrammarError as error:
            text = text or (error.text if isinstance(error, _Fault) else None)
            files = [file for file in self._files if path in (None, file[0])]
            for file, content in files if text and error.path is None else ():
                if (place := content.find(str(text))) >= 0:
                    error.path, error.line = file, content.count("\n", 0, place) + 1
            if error.path is None and len(files) == 1:
                error.path = files[0][0]
            raise


class _Fault(GrammarError):
    def __init__(self, message: str, text: str = "") -> None:
        super().__init__(message)
        self.text = text


_HASSIL_FAULTS = (
    *(ParseError, AssertionError, AttributeError, KeyError),
    *(TypeError, ValueError, RecursionError, OverflowError),
)


def _cause(error: Exception) -> str:
    if isinstance(error, KeyError):
        return f"{error} is missing"
    return "its brackets do not match" if isinstance(error, ParseError) else f"{error}"[:200]


def _find_fault(data: Mapping[str, Any]) -> None:
    blocks = [block for intent in data["intents"].values() for block in intent.get("data", ())]
    for scope in (data, *blocks):
        for text in (*scope.get("sentences", ()), *scope.get("expansion_rules", {}).values()):
            try:
                parse_sentence(text)
            except _HASSIL_FAULTS:
                message = f"in {text!r:.200}, a bracket is unmatched or encloses nothing"
                raise _Fault(message, text) from None
        for name, values in scope.get("lists", {}).items():
            try:
                Intents.from_dict({"language": "", "intents": {}, "lists": {name: values}})
            except _HASSIL_FAULTS as error:
                raise _Fault(
                    f"the list {name} needs values (text, or in and out), a range (from and to), "
                    f"or wildcard: true; {_cause(error)}",
                    f"{name}:",
                ) from None


def _check(value: Any, shape: Any, name: str) -> None:
    kind, described = _KINDS[shape if isinstance(shape, type) else type(shape)]
    if not isinstance(value, kind):
        raise _Fault(f"expected {described} for {name}, not {value!r:.60}", f"{name}:")
    if isinstance(shape, list):
        for item in value:
            _check(item, shape[0], name)
    elif isinstance(shape, dict):
        for key, item in value.items():
            if inner := shape.get(key, shape.get("*")):
                _check(item, inner, str(key))


def plain(value: Any) -> Any:
    """A copy that JSON holds. YAML's aliases can make a small file stand for a vast one."""
    left = tree.MAX_SIZE

    def copy(value: Any, depth: int) -> Any:
        nonlocal left
        if (left := left - 1) < 0:
            raise tree.too_large()
        if value is None or isinstance(value, str | int | float):
            return value
        if depth > tree.MAX_NESTING:
            raise tree.too_deep()
        if isinstance(value, Mapping):
            return {str(key): copy(item, depth + 1) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [copy(item, depth + 1) for item in value]
        raise GrammarError(f"{value!r:.60} is no text, number, list or mapping; put it in quotes")

    return copy(value, 0)


def _each(sources: Source | Iterable[Source]) -> Iterator[Path | str | Mapping[str, Any]]:
    """Files, dicts and the names of packaged sets."""
    several = isinstance(sources, list | tuple)
    for source in sources if several else [sources]:  # type: ignore[union-attr]
        if isinstance(source, Mapping) or (isinstance(source, str) and source.startswith(PACKAGED)):
            yield source
        elif not isinstance(source, str | PathLike):
            raise UsageError(f"expected a path or a dict of templates, not {source!r:.60}")
        elif not Path(source).is_dir():
            yield Path(source)
        elif files := sorted(f for f in Path(source).rglob("*") if f.suffix.lower() in SUFFIXES):
            yield from files
        else:
            raise FileError("this folder holds no YAML file", source)


def _family(language: str) -> str:
    return primary(language.replace("_", "-").lower()) or ""


def _packaged(language: str) -> dict[str, Any]:
    with needing_extra("intents", "loading Home Assistant's own sentences"):
        import home_assistant_intents
    known = {tag.lower(): tag for tag in home_assistant_intents.get_languages()}
    tag = known.get(language.replace("_", "-").lower()) or known.get(_family(language))
    if found := tag and home_assistant_intents.get_intents(tag):
        return found
    raise GrammarError(
        f"Home Assistant has no sentences in {language!r}; it has {', '.join(known.values())}"
    )
