"""The syntax of JSGF 1.0 (W3C Note, 5 June 2000), with the liberties that PocketSphinx allows."""

import re

from wfst_asr.grammar import tree
from wfst_asr.grammar.formats import document, notation
from wfst_asr.grammar.formats.document import Definition, Document
from wfst_asr.grammar.tree import Expansion

_SPECIAL_RULES: dict[str, Expansion] = {"NULL": tree.NULL, "VOID": tree.VOID}
# JSGF has one version, so the header tells nothing here. It ends with its line at the latest.
_REMARK = re.compile(r"#\s*JSGF[^;\n<]*;?|#(?!ABNF)[^\n]*", re.IGNORECASE)


def read(text: str) -> Document:
    return _Parser(text, 0).document()


def _unescape(token: str) -> str:
    """The text between the delimiters, where a backslash escapes itself and the closing one."""
    return re.sub(rf"\\([\\{token[-1]}])", r"\1", token[1:-1]) if "\\" in token else token[1:-1]


class _Parser(notation.Parser):
    pattern = notation.tokens(
        word=r'(?!/)(?:[^\s;=|*+<>()\[\]{}"/\x00-\x1f]++|/(?![/*]|[\d.]+/))++',
        rule=r"<[^<>\n]*>",
        tag=r"\{(?:[^}\\]++|\\.)*+\}",
        quoted=r'"(?:[^"\\\n]++|\\[^\n])*+"',
        weight=r"/(?![/*])[^/\n]*/",
    )
    item_starts = frozenset(("word", "quoted", "rule", "(", "["))

    def document(self) -> Document:
        name, imports = None, []
        definitions: dict[str, Definition] = {}
        while self.kind != notation.END:
            keyword = self.text.lower()
            if self.kind == ";":
                self.advance()
            elif self.skip(_REMARK):
                continue
            elif keyword == "grammar":
                if name is not None:
                    raise self.error("a file holds one grammar, with one name")
                self.advance()
                name = self.take("word", "the grammar's name")
                self.take(";", "';'")
            elif keyword == "import":
                self.advance()
                imports.append(tree.Reference(self.rule_name(), self.line))
                self.advance()
                self.take(";", "';'")
            else:
                start, definition = self._start, self.definition(name)
                written = self.source[start : self._passed]
                definitions.setdefault(written, definition)  # An exact repeat does no harm.
        return Document(tuple(definitions.values()), name, tuple(imports))

    def definition(self, grammar: str | None) -> Definition:
        if self.text.upper() == "#ABNF":
            raise self.error(f"the {self.text} header must be the first thing in the file")
        public = self.text.lower() in ("public", "private") and self.advance().lower() == "public"
        if self.kind != "rule":
            is_abnf = self.text.startswith("$") or self.text in ("language", "mode", "root")
            advice = "; an ABNF grammar begins with the line: #ABNF 1.0;" * is_abnf
            raise self.unexpected("a rule such as 'public <name> = words;'", advice)
        name, line = self.rule_name().removeprefix(f"{grammar}."), self.line
        self.advance()
        self.take("=", "'=' after the rule's name")
        return Definition(name, public, self.expansion(";"), line)

    def rule_name(self) -> str:
        if self.kind != "rule":
            raise self.unexpected("a <name>")
        if not (name := " ".join(self.text[1:-1].split())):
            raise self.error("a rule needs a name between < and >")
        return name

    def atom(self) -> Expansion:
        if self.kind == "word":
            return document.word(self.text, self.line)
        if self.kind == "quoted":
            return document.token(_unescape(self.text), self.line)
        name = self.rule_name()
        return _SPECIAL_RULES.get(name) or tree.Reference(name, self.line)

    def with_operators(self, body: Expansion) -> Expansion:
        depth = 0
        while self.kind in ("tag", "*", "+"):
            if self.kind == "tag":
                body = tree.Tagged(body, _unescape(self.text))
                document.check_slot_tag(body.tag, self.line)
            else:
                body = tree.Repeat(body, int(self.kind == "+"), None)
            if (depth := depth + 1) > tree.MAX_NESTING:
                raise tree.too_deep(self.line)
            self.advance()
        return body

    def sequence(self, items: list[Expansion]) -> Expansion:
        if not items:
            raise self.unexpected("a word, a <rule> or a group", "; for nothing, use <NULL>")
        return items[0] if len(items) == 1 else tree.sequence(items)
