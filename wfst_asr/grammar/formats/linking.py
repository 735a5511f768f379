"""Joins a grammar and all that it imports into one table of rules.

The first grammar's rules keep their names; the others get their grammar's name in front.
"""

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from wfst_asr import storage
from wfst_asr.errors import FileError, GrammarError
from wfst_asr.grammar import tree
from wfst_asr.grammar.formats import builtin, reading
from wfst_asr.grammar.formats.document import Definition, Document
from wfst_asr.grammar.formats.locating import Folders, MissingGrammarError
from wfst_asr.grammar.text import capitalized_words, has_lower_case
from wfst_asr.grammar.tree import Expansion, Rule

Linked = tuple[dict[str, Rule], tuple[str, ...]]

MAX_GRAMMARS = 1000
_MAX_FAULTS = 100  # Of references that lead nowhere, in rules that may turn out unused.

# A grammar may define rules of these names itself.
_OPEN_RULES: dict[str, Expansion] = {"GARBAGE": tree.Garbage(), "DICTATION": tree.Dictation()}


def link_source(
    source: storage.StrPath,
    active: Sequence[str],
    lists: Collection[str],
    folders: Sequence[Path],
    symbols: Path | None,
) -> Linked:
    """The rules and the active ones, from a built-in name or a path. `lists` may be undefined."""
    if isinstance(source, str) and builtin.is_builtin(source):
        return _Linker(Folders(()), lists).link(_read_builtin(source, alone=True), active)
    path = Path(source)
    if not os.path.exists(path):  # noqa: PTH110 (Path.exists raises on a name that is too long)
        raise FileError(
            "there is no such file, and no built-in grammar of this name; those are: "
            + ", ".join(builtin.paths()),
            source,
        )
    allowed = Folders((path.parent, *folders))
    main = _read_file(path, symbols or allowed.symbols_beside(path))
    return _Linker(allowed, lists).link(main, active)


def link_builtin(name: str, language: str, alone: bool = False) -> Linked:
    """A spoken ready-made grammar in a language."""
    rules, roots = _Linker(Folders(()), ()).link(
        _Module(builtin.read(name, alone, language), name), ()
    )
    return rules | {n: replace(r, language=language) for n, r in rules.items() if r.builtin}, roots


def link_text(
    text: str, active: Sequence[str], lists: Collection[str], folders: Sequence[Path]
) -> Linked:
    return _Linker(Folders(folders), lists).link(_Module(reading.read_text(text), None), active)


@contextmanager
def _located(path: str | None, line: int | None = None) -> Iterator[None]:
    try:
        yield
    except GrammarError as error:
        if error.path is None:
            error.path, error.line = path, error.line or line
        raise


class _UndefinedRuleError(GrammarError):
    pass


class _Module:
    """One grammar file. `place` is what errors call it."""

    def __init__(self, document: Document, place: str | None, file: Path | None = None):
        self.document = document
        self.place = place
        self.file = file
        self.prefix = ""
        self.is_builtin = file is None and place is not None
        self.is_srgs = document.media_type is not None
        self.definitions: dict[str, Definition] = {}
        for definition in document.definitions:
            name = definition.name
            if name in self.definitions:
                fault = f"is already defined on line {self.definitions[name].line}"
            elif name in ("NULL", "VOID"):
                fault = "is a special rule and cannot be defined"
            else:
                self.definitions[name] = definition
                continue
            raise GrammarError(f"{self.show(name)} {fault}", place, definition.line)
        self.public = tuple(name for name, each in self.definitions.items() if each.public)
        self.missing_imports: list[GrammarError] = []
        self.imported_rules: dict[str, dict[str, None]] = {}
        self.imported_grammars: dict[str, list[_Module]] = {}

    def show(self, name: str) -> str:
        return f"${name}" if self.is_srgs else f"<{name}>"

    def export(self, name: str) -> str:
        if name not in self.definitions:
            raise GrammarError(f"{self.place} has no rule {self.show(name)}")
        if not self.definitions[name].public:
            raise GrammarError(
                f"{self.show(name)} is private to {self.place}; declare it public there"
            )
        return self.prefix + name

    def export_root(self) -> str:
        if self.document.root is not None:
            return self.prefix + self.document.root
        if self.is_srgs or len(self.public) != 1:
            raise GrammarError(f"{self.place} has no root rule; name a rule after a # in the URI")
        return self.prefix + self.public[0]

    def active_rules(self, chosen: Sequence[str]) -> tuple[str, ...]:
        names = []
        for written in chosen:
            name = written if written in self.definitions else written.strip("<>$# ")
            if name not in self.definitions:
                name = name.removeprefix(f"{self.document.name}.")
            if name not in self.definitions:
                public = ", ".join(map(self.show, self.public)) or "none"
                raise GrammarError(
                    f"there is no rule {self.show(name)}; the public ones: {public}", self.place
                )
            names.append(name)
        active = names or ([self.document.root] if self.document.root else self.public)
        if not active:
            remedy = "declare a root" if self.is_srgs else "write one as: public <name> = words;"
            raise GrammarError(f"the grammar has no public rule; {remedy}", self.place)
        return tuple(dict.fromkeys(active))


def _read_builtin(name: str, alone: bool = False) -> _Module:
    return _Module(builtin.read(name, alone), name)


def _read_file(path: Path, symbols: Path | None) -> _Module:
    with _located(str(path)):
        return _Module(reading.read_file(path, symbols), str(path), path)


class _Linker:
    def __init__(self, folders: Folders, lists: Collection[str]) -> None:
        self.folders = folders
        self.lists = lists
        self.modules: list[_Module] = []
        self.by_origin: dict[Path | str, _Module] = {}
        self.by_uri: dict[tuple[str, _Module], _Module] = {}
        self.prefixes: set[str] = set()
        self.rules: dict[str, Rule] = {}
        self.faults: dict[str, GrammarError] = {}  # By rule.

    def link(self, main: _Module, chosen: Sequence[str]) -> Linked:
        self.modules.append(main)
        self.prefixes = {name.partition(".")[0] + "." for name in main.definitions if "." in name}
        if main.file is not None:
            self.by_origin[main.file.resolve()] = main
        for module in self.modules:  # Grows as imports are met.
            self.read_imports(module)
            self.add_rules(module)
        roots = main.active_rules(chosen)
        if self.faults:
            needed = _reached(self.rules, roots)
            if name := next((name for name in self.faults if name in needed), None):
                raise self.faults[name]
        missing = [str(error) for module in self.modules for error in module.missing_imports]
        self.rules[roots[0]] = replace(self.rules[roots[0]], faults=tuple(missing))
        return self.rules, roots

    def read_imports(self, module: _Module) -> None:
        for statement in module.document.imports:
            with _located(module.place, statement.line):
                grammar, _, name = statement.name.rpartition(".")
                if not grammar:
                    raise GrammarError(f"an import names grammar and rule: import <{name}.*>;")
                try:
                    other = self.find(grammar, module)
                except MissingGrammarError as error:
                    module.missing_imports.append(
                        GrammarError(error.message, module.place, statement.line)
                    )
                    continue
                for alias in {grammar, grammar.rpartition(".")[2]}:
                    if other not in module.imported_grammars.setdefault(alias, []):
                        module.imported_grammars[alias].append(other)
                for each in other.public if name == "*" else (name,):
                    module.imported_rules.setdefault(each, {})[other.export(each)] = None

    def add_rules(self, module: _Module) -> None:
        texts = {}
        for name, definition in module.definitions.items():
            with _located(module.place, definition.line):
                texts[name] = tree.texts(definition.body)
        capitals_stand_out = any(map(has_lower_case, texts.values()))
        for name, definition in module.definitions.items():
            body, faults = self.linked(definition, module)
            self.rules[module.prefix + name] = Rule(
                body,
                capitalized_words(texts[name] if capitals_stand_out else ()),
                module.place,
                definition.line,
                module.document.semantics,
                module.document.dtmf,
                own=module is self.modules[0] and not module.is_builtin,
                builtin=module.document.builtin if definition.public else None,
                faults=faults,
            )

    def linked(self, definition: Definition, module: _Module) -> tuple[Expansion, tuple[str, ...]]:
        """A reference that leads nowhere is an error only once its rule is known to be needed."""
        try:
            return with_references(definition.body, lambda each: self.resolve(each, module)), ()
        except GrammarError as error:
            # A rule that is not defined may well be one that could not be imported.
            is_undefined = isinstance(error, _UndefinedRuleError) and module.missing_imports
            cause = module.missing_imports[0] if is_undefined else error
            self.faults[module.prefix + definition.name] = cause
            if len(self.faults) > _MAX_FAULTS or not isinstance(
                error, _UndefinedRuleError | MissingGrammarError
            ):
                raise cause from None
            return tree.VOID, (str(error),)

    def resolve(self, reference: tree.Reference, module: _Module) -> Expansion:
        written, line = reference.name, reference.line
        is_link = reference in module.document.links
        if written in module.definitions and not is_link:
            return tree.Reference(module.prefix + written, line, written if module.prefix else None)
        if written in _OPEN_RULES and written not in module.imported_rules and not is_link:
            return _OPEN_RULES[written]
        with _located(module.place, line):
            name = self.follow(reference, module) if is_link else self.foreign_name(written, module)
        return tree.Reference(name, line, reference.written or written)

    def follow(self, link: tree.Reference, module: _Module) -> str:
        uri, _, fragment = link.name.partition("#")
        if (other := self.by_uri.get((uri, module))) is None:
            if uri.lower().startswith("builtin:"):
                name = builtin.from_uri(uri, module.document.dtmf)
                other = self.load(name, name)
            else:
                file = self.folders.by_uri(uri, module.file)
                other = self.load(file, file.stem)
            self.by_uri[uri, module] = other
        asked = (module.document.links[link] or "").partition(";")[0].strip().lower()
        if asked and other.is_srgs and asked != other.document.media_type:
            raise GrammarError(f"{uri} is of type {other.document.media_type}, not {asked}")
        _check_modes(module, other)
        return other.export(fragment) if fragment else other.export_root()

    def foreign_name(self, written: str, module: _Module) -> str:
        grammar, _, name = ("", "", written) if module.is_srgs else written.rpartition(".")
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
        raise _undefined(name, module)

    def find(self, grammar: str, importer: _Module) -> _Module:
        file = None if importer.is_builtin else self.folders.by_name(grammar, importer.file)
        if file is None and not builtin.is_builtin(grammar):
            raise MissingGrammarError(
                f"cannot find the grammar {grammar}; "
                + (
                    f"put it in {self.folders.folders[0] / grammar.replace('.', '/')}.gram"
                    if self.folders.folders
                    else "without folders=, a grammar given as text imports only built-in grammars"
                )
            )
        other = self.load(file or grammar, grammar)
        _check_modes(importer, other)
        return other

    def load(self, source: Path | str, name: str) -> _Module:
        """A file or a built-in grammar, read once. Its rules get `name` in front."""
        origin = source if isinstance(source, str) else source.resolve()
        if origin not in self.by_origin:
            if len(self.modules) >= MAX_GRAMMARS:
                raise GrammarError(f"a grammar may draw on at most {MAX_GRAMMARS:,} grammars")
            if isinstance(source, str):
                module = _read_builtin(source)
            else:
                module = _read_file(source, self.folders.symbols_beside(source))
            taken = f"{name}." in self.prefixes
            module.prefix = f"{name}#{len(self.modules)}." if taken else f"{name}."
            self.prefixes.add(module.prefix)
            self.by_origin[origin] = module
            self.modules.append(module)
        return self.by_origin[origin]


def _reached(rules: dict[str, Rule], roots: Sequence[str]) -> set[str]:
    reached, pending = set(roots), list(roots)
    while pending:
        for node in tree.walk(rules[pending.pop()].body):
            if isinstance(node, tree.Reference) and node.name not in reached:
                reached.add(node.name)
                pending.append(node.name)
    return reached


def _check_modes(module: _Module, other: _Module) -> None:
    if module.document.dtmf != other.document.dtmf:
        modes = ("DTMF", "voice") if other.document.dtmf else ("voice", "DTMF")
        raise GrammarError(f"{other.place} is a {modes[0]} grammar, and this one is for {modes[1]}")


def _undefined(name: str, module: _Module) -> GrammarError:
    from difflib import get_close_matches

    known = [*module.definitions, *module.imported_rules, "NULL", "VOID", *_OPEN_RULES]
    by_lower_case = {each.lower()[:100]: each for each in known[-2000:]}
    if close := get_close_matches(name.lower()[:100], by_lower_case, 1, 0.75):
        remedy = f"did you mean {module.show(by_lower_case[close[0]])}?"
    else:
        remedy = f"define or import it, as {module.show('VOID')} if it is to be filled later"
    return _UndefinedRuleError(f"{module.show(name)} is not defined; {remedy}")


def with_references(node: Expansion, resolve: Callable[[tree.Reference], Expansion]) -> Expansion:
    if isinstance(node, tree.Reference):
        return resolve(node)
    if isinstance(node, tree.Sequence | tree.Choice):
        return replace(node, items=tuple(with_references(item, resolve) for item in node.items))
    if isinstance(node, tree.Repeat | tree.Tagged) and not isinstance(node.body, tree.Words):
        return replace(node, body=with_references(node.body, resolve))
    return node
