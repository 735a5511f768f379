"""Joins a grammar and all that it imports into one table of rules.

The first grammar's rules keep their names; the others get their grammar's name in front.
"""

import os
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from difflib import get_close_matches
from functools import lru_cache
from pathlib import Path

from wfst_asr import storage
from wfst_asr.errors import FileError, GrammarError
from wfst_asr.grammar import builtin, jsgf, tree
from wfst_asr.grammar.text import capitalized_words, has_lower_case
from wfst_asr.grammar.tree import Expansion, Rule

Linked = tuple[dict[str, Rule], tuple[str, ...]]

_SUFFIXES = (".gram", ".jsgf")


def link_source(source: storage.StrPath, rule: str | None, lists: Collection[str]) -> Linked:
    """The rules and the active ones, from a built-in name or a path. `lists` may be undefined."""
    if isinstance(source, str) and builtin.is_builtin(source):
        return _Linker(None, lists).link(_Module(_read_builtin(source), source), rule)
    path = Path(source)
    if not os.path.exists(path):  # noqa: PTH110 (Path.exists raises on a name that is too long)
        raise FileError(
            "there is no such file, and no built-in grammar of this name; those are: "
            + ", ".join(builtin.paths()),
            source,
        )
    return _Linker(path.parent, lists).link(_read_file(path), rule)


def link_text(text: str, rule: str | None, lists: Collection[str]) -> Linked:
    return _Linker(None, lists).link(_Module(jsgf.read(text), None), rule)


@contextmanager
def _located(path: str | None, line: int | None = None) -> Iterator[None]:
    try:
        yield
    except GrammarError as error:
        if error.path is None:
            error.path, error.line = path, error.line or line
        raise


class _Module:
    """One grammar file. `place` is what errors call it."""

    def __init__(self, document: jsgf.Document, place: str | None, file: Path | None = None):
        self.document = document
        self.place = place
        self.file = file
        self.prefix = ""
        self.definitions: dict[str, jsgf.Definition] = {}
        for definition in document.definitions:
            name = definition.name
            if name in self.definitions:
                fault = f"is already defined on line {self.definitions[name].line}"
            elif name in ("NULL", "VOID"):
                fault = "is a special rule and cannot be defined"
            elif "." in name:
                fault = "cannot be defined: a dot is only for references to other grammars"
            else:
                self.definitions[name] = definition
                continue
            raise GrammarError(f"<{name}> {fault}", place, definition.line)
        self.public = tuple(name for name, each in self.definitions.items() if each.public)
        self.imported_rules: dict[str, dict[str, None]] = {}
        self.imported_grammars: dict[str, list[_Module]] = {}

    def export(self, name: str) -> str:
        if name not in self.definitions:
            raise GrammarError(f"{self.place} has no rule <{name}>")
        if not self.definitions[name].public:
            raise GrammarError(f"<{name}> is private to {self.place}; declare it public there")
        return self.prefix + name


@lru_cache(maxsize=32)
def _read_builtin(name: str) -> jsgf.Document:
    return jsgf.read(builtin.source(name))


def _read_file(path: Path) -> _Module:
    with _located(str(path)):
        return _Module(jsgf.read(jsgf.decode(storage.read_bytes(path))), str(path), path)


class _Linker:
    def __init__(self, folder: Path | None, lists: Collection[str]) -> None:
        self.folder = folder
        self.lists = lists
        self.modules: list[_Module] = []
        self.by_origin: dict[Path | str, _Module] = {}
        self.rules: dict[str, Rule] = {}

    def link(self, main: _Module, rule: str | None) -> Linked:
        self.modules.append(main)
        if main.file is not None:
            self.by_origin[main.file.resolve()] = main
        for module in self.modules:  # Grows as imports are met.
            self.read_imports(module)
            self.add_rules(module)
        if rule is None:
            if not main.public:
                raise GrammarError(
                    "the grammar has no public rule; write one as: public <name> = words;",
                    main.place,
                )
            return self.rules, main.public
        name = rule.strip("<> ")
        if name not in main.definitions:
            name = name.removeprefix(f"{main.document.name}.")
        if name not in main.definitions:
            choices = ", ".join(f"<{each}>" for each in main.public)
            raise GrammarError(f"there is no rule <{name}>; the public ones: {choices}", main.place)
        return self.rules, (name,)

    def read_imports(self, module: _Module) -> None:
        for statement in module.document.imports:
            with _located(module.place, statement.line):
                grammar, _, name = statement.name.rpartition(".")
                if not grammar:
                    raise GrammarError(f"an import names grammar and rule: import <{name}.*>;")
                other = self.find(grammar, module)
                for alias in {grammar, grammar.rpartition(".")[2]}:
                    if other not in module.imported_grammars.setdefault(alias, []):
                        module.imported_grammars[alias].append(other)
                for each in other.public if name == "*" else (name,):
                    module.imported_rules.setdefault(each, {})[other.export(each)] = None

    def add_rules(self, module: _Module) -> None:
        texts = {}
        for name, definition in module.definitions.items():
            with _located(module.place, definition.line):
                nodes = tree.walk(definition.body)
                texts[name] = [node.text for node in nodes if isinstance(node, tree.Words)]
        capitals_stand_out = any(map(has_lower_case, texts.values()))
        for name, definition in module.definitions.items():
            self.rules[module.prefix + name] = Rule(
                _with_references(definition.body, lambda each: self.resolve(each, module)),
                capitalized_words(texts[name] if capitals_stand_out else ()),
                module.place,
                definition.line,
            )

    def resolve(self, reference: tree.Reference, module: _Module) -> Expansion:
        if reference.name in module.definitions:
            return tree.Reference(module.prefix + reference.name, reference.line)
        if reference.name == "GARBAGE" and "GARBAGE" not in module.imported_rules:
            return tree.Garbage()
        with _located(module.place, reference.line):
            return tree.Reference(self.foreign_name(reference.name, module), reference.line)

    def foreign_name(self, written: str, module: _Module) -> str:
        grammar, _, name = written.rpartition(".")
        own_name = module.document.name or ""
        if not grammar:
            meanings = list(module.imported_rules.get(name, ()))
        elif name in module.definitions and grammar in (own_name, own_name.rpartition(".")[2]):
            meanings = [module.prefix + name]
        else:
            # A fully qualified name needs no import.
            others = module.imported_grammars.get(grammar) or [self.find(grammar, module)]
            others = [other for other in others if name in other.public] or others
            meanings = [other.export(name) for other in others]
        if len(meanings) > 1:
            choices = " or ".join(f"<{each}>" for each in meanings)
            raise GrammarError(f"<{written}> is ambiguous; write {choices}")
        if meanings:
            return meanings[0]
        if name in self.lists:
            self.rules.setdefault(name, Rule(tree.VOID))
            return name
        known = [*module.definitions, *module.imported_rules, "NULL", "VOID", "GARBAGE"]
        by_lower_case = {each.lower(): each for each in known}
        if close := get_close_matches(name.lower(), by_lower_case, 1, 0.75):
            remedy = f"did you mean <{by_lower_case[close[0]]}>?"
        else:
            remedy = f"define or import it, or write <{name}> = <VOID>; to fill it later"
        raise GrammarError(f"<{name}> is not defined; {remedy}")

    def find(self, grammar: str, importer: _Module) -> _Module:
        file = self.find_file(grammar, importer)
        if file is None and not builtin.is_builtin(grammar):
            raise GrammarError(
                f"cannot find the grammar {grammar}; "
                + (
                    "a grammar given as text imports only built-in grammars"
                    if self.folder is None
                    else f"put it in {self.folder / grammar.replace('.', '/')}.gram"
                )
            )
        origin = grammar if file is None else file.resolve()
        if origin not in self.by_origin:
            module = _Module(_read_builtin(grammar), grammar) if file is None else _read_file(file)
            module.prefix = f"{grammar}."
            if any(other.prefix == module.prefix for other in self.modules):
                module.prefix = f"{grammar}#{len(self.modules)}."
            self.by_origin[origin] = module
            self.modules.append(module)
        return self.by_origin[origin]

    def find_file(self, grammar: str, importer: _Module) -> Path | None:
        if self.folder is None or importer.file is None:
            return None
        parts = grammar.split(".")
        if not all(parts) or "/" in grammar or "\\" in grammar or "\0" in grammar:
            raise GrammarError(
                f"{grammar} is not a grammar's name; write folder.grammar for a file under "
                "this grammar's folder"
            )
        for stem in dict.fromkeys(("/".join(parts), grammar, parts[-1])):
            for folder in (importer.file.parent, self.folder):
                for suffix in _SUFFIXES:
                    file = folder / (stem + suffix)
                    if not os.path.isfile(file):  # noqa: PTH113 (as above)
                        continue
                    if file == importer.file and builtin.is_builtin(grammar):
                        continue  # One's own time.gram can build on the built-in one.
                    if not file.resolve().is_relative_to(self.folder.resolve()):
                        raise GrammarError(
                            f"{file} leads out of the grammar's folder; copy the file there"
                        )
                    return file
        return None


def _with_references(node: Expansion, resolve: Callable[[tree.Reference], Expansion]) -> Expansion:
    if isinstance(node, tree.Reference):
        return resolve(node)
    if isinstance(node, tree.Sequence | tree.Choice):
        return replace(node, items=tuple(_with_references(item, resolve) for item in node.items))
    if isinstance(node, tree.Repeat | tree.Tagged) and not isinstance(node.body, tree.Words):
        return replace(node, body=_with_references(node.body, resolve))
    return node
