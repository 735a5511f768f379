"""Finds the file that a grammar refers to, and never one outside the folders that are allowed."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from wfst_asr.errors import GrammarError
from wfst_asr.grammar.formats import builtin

_SUFFIXES = (".gram", ".jsgf", ".grxml", ".abnf", ".fsg", ".fst")
_SCHEME = re.compile(r"[A-Za-z][\w+.-]+:|[/\\]{2}")
_LOCAL_FILE = re.compile(r"file:(?://(?:localhost)?(?=/))?(?:/(?=[A-Z]:))?", re.IGNORECASE)

# Unlike the methods of Path, these do not raise on a name that is too long or a loop of links.
_is_file, _real_path = os.path.isfile, os.path.realpath


class MissingGrammarError(GrammarError):
    """A grammar that is referred to is not there."""


class Folders:
    """The loaded file's folder, if there is one, and then those that the caller named."""

    def __init__(self, folders: Iterable[Path]) -> None:
        self.folders = list(folders)
        self._real = [_real_path(folder) for folder in self.folders]

    def allows(self, file: Path) -> bool:
        return any(map(Path(_real_path(file)).is_relative_to, self._real))

    def by_name(self, grammar: str, importer: Path | None) -> Path | None:
        """The file for a JSGF import."""
        parts = grammar.split(".")
        if not all(parts) or "/" in grammar or "\\" in grammar or "\0" in grammar:
            raise GrammarError(
                f"{grammar} is not a grammar's name; write folder.grammar for a file under "
                "this grammar's folder"
            )
        for stem in dict.fromkeys(("/".join(parts), grammar, parts[-1])):
            for folder in ([importer.parent] if importer else []) + self.folders:
                for suffix in _SUFFIXES:
                    file = folder / (stem + suffix)
                    # One's own time.gram can build on the built-in one.
                    if _is_file(file) and not (file == importer and builtin.is_builtin(grammar)):
                        return self._checked(file)
        return None

    def by_uri(self, uri: str, importer: Path | None) -> Path:
        """The file for an SRGS reference, without its fragment."""
        from urllib.parse import unquote

        local = _LOCAL_FILE.match(uri)
        name = unquote(uri[local.end() :] if local else uri)
        if _SCHEME.match(name):
            raise GrammarError(
                f"{uri} is a remote address, and nothing is ever fetched; save that grammar "
                "beside this one and refer to it by its file name"
            )
        if not self.folders:
            raise GrammarError(f"to refer to {uri}, a grammar given as text needs folders=")
        if "\0" in name:
            raise GrammarError(f"{uri!r} is not a file's name")
        first = self._checked((importer.parent if importer else self.folders[0]) / name)
        for file in (first, *(folder / name for folder in self.folders)):
            if self.allows(file) and _is_file(file):
                return file
        raise MissingGrammarError(f"cannot find the grammar {uri}; put it in {first}")

    def symbols_beside(self, file: Path) -> Path | None:
        """The symbol table that would go with this file, were it an FST."""
        for table in (file.parent / f"{file.stem}.syms", file.parent / "words.txt"):
            if _is_file(table) and self.allows(table):
                return table
        return None

    def _checked(self, file: Path) -> Path:
        if not self.allows(file):
            raise GrammarError(
                f"{file} leads out of the grammar's folder; copy the file there, or allow its "
                "folder with folders= or --folder"
            )
        return file
