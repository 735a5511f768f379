"""The syntax of JSGF 1.0 (W3C Note, 5 June 2000). References stay as they were written."""

import codecs
import math
import re
from dataclasses import dataclass
from functools import cache
from typing import Any, cast

from lark import Lark, Token, Transformer, UnexpectedCharacters, UnexpectedToken

from wfst_asr.errors import GrammarError
from wfst_asr.grammar import tree
from wfst_asr.grammar.tags import read_tag
from wfst_asr.grammar.text import check_words, fold
from wfst_asr.grammar.tree import Expansion

_SYNTAX = r"""
start: (name | import_ | rule)*
name: "grammar" WORD ";"
import_: "import" RULE ";"
rule: [PUBLIC] RULE "=" choice ";"
choice: alternative ("|" alternative)*
alternative: [WEIGHT] item+
?item: WORD -> word
     | QUOTED -> quoted
     | RULE -> reference
     | "(" choice ")"
     | "[" choice "]" -> optional
     | item "*" -> star
     | item "+" -> plus
     | item TAG -> tagged

PUBLIC: "public"
RULE: /<[^<>\n]*>/
WORD: /(?!\/)(?:[^\s;=|*+<>()\[\]{}"\/\x00-\x1f]|\/(?![\/*]|[\d.]+\/))+/
QUOTED: /"(?:[^"\\\n]|\\.)*"/
TAG: /\{(?:[^}\\]|\\.)*\}/s
WEIGHT: /\/(?![\/*])[^\/\n]*\//
%ignore /\s+|\/\/[^\n]*|\/\*.*?\*\//s
"""

_SPECIAL_RULES: dict[str, Expansion] = {"NULL": tree.NULL, "VOID": tree.VOID}
_HEADER = re.compile(r"\s*#\s*JSGF\b([^;\n]*)(;?)", re.IGNORECASE)
_LOCALE = re.compile(r"[a-z]{2}([-_][a-z]{2})?", re.IGNORECASE)
_NUMBER = re.compile(r"\+?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?(?=[fd]?\Z)", re.IGNORECASE)
_OTHER_FORMAT = re.compile(r"\s*(#ABNF|<\?xml|<grammar\s+\w+[:=])")


@dataclass(frozen=True)
class Definition:
    name: str
    public: bool
    body: Expansion
    line: int | None


@dataclass(frozen=True)
class Document:
    name: str | None
    imports: tuple[tree.Reference, ...]
    definitions: tuple[Definition, ...]


def decode(data: bytes) -> str:
    """A file's text, in the encoding of its byte order mark or its header, or else UTF-8."""
    encoding = "UTF-8"
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encoding = "UTF-16"
    elif header := _HEADER.match(data[:200].decode("latin-1").replace("\r", "\n")):
        fields = header[1].split()
        if len(fields) > 1 and not _LOCALE.fullmatch(fields[1]):
            encoding = fields[1]
    try:
        return data.decode("iso2022_jp" if encoding.upper() == "JIS" else encoding)
    except UnicodeDecodeError as error:
        raise GrammarError(
            f"this is not {encoding} text; save the file as UTF-8, or name its encoding in the "
            "header, as in: #JSGF V1.0 ISO8859-1;",
            line=data.count(b"\n", 0, error.start) + 1,
        ) from error
    except (LookupError, ValueError) as error:
        raise GrammarError(f"the header names an unknown encoding, {encoding}", line=1) from error


def read(text: str) -> Document:
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    if _OTHER_FORMAT.match(text):
        raise GrammarError("this is an SRGS grammar; only JSGF is read", line=1)
    if header := _HEADER.match(text):
        blank_lines = header[0].count("\n")
        if not header[2] or header[1].upper().split()[:1] not in (["V1.0"], ["1.0"]):
            raise GrammarError("the header should read: #JSGF V1.0;", line=blank_lines + 1)
        text = "\n" * blank_lines + text[header.end() :]
    try:
        return cast(Document, _parser().parse(text))
    except UnexpectedToken as error:
        raise GrammarError(_explain(error), line=error.token.line) from None
    except UnexpectedCharacters as error:
        raise GrammarError(_explain_character(text, error), line=error.line) from None


def _explain(error: UnexpectedToken) -> str:
    token, expected = error.token, error.interactive_parser.accepts()
    found = "the end of the file" if token.type == "$END" else f"'{token[:40]}'"
    if token.type == "WEIGHT":
        return f"the weight {token} is misplaced; a weight goes at the start of an alternative"
    if token.upper() == "#JSGF":
        return "the #JSGF header must be the first thing in the file"
    if "$END" in expected:
        return f"expected a rule such as 'public <name> = words;', but found {found}"
    if "EQUAL" in expected:
        return f"expected '=' after the rule's name, but found {found}"
    for kind, closer in ("RPAR", ")"), ("RSQB", "]"), ("SEMICOLON", ";"):
        if kind in expected:
            if token.type == "EQUAL":
                return f"found '=' inside a rule; the rule before this one lacks its '{closer}'"
            return f"expected '{closer}', but found {found}"
    if "QUOTED" in expected:
        return f"expected a word, a <rule> or a group, but found {found}; for nothing, use <NULL>"
    return f"expected a name, but found {found}"


def _explain_character(text: str, error: UnexpectedCharacters) -> str:
    if text.startswith("/*", error.pos_in_stream):
        return "this comment is never closed with */"
    opened = {'"': "quoted token", "{": "tag", "<": "rule name", "/": "weight"}.get(error.char)
    return f"this {opened} is never closed" if opened else f"unexpected character {error.char!r}"


def _unescape(token: str) -> str:
    """The text between the delimiters, where a backslash escapes itself and the closing one."""
    return re.sub(rf"\\([\\{token[-1]}])", r"\1", token[1:-1]) if "\\" in token else token[1:-1]


def _name(token: Token) -> str:
    name = token[1:-1].strip()
    if len(name.split()) != 1:
        raise GrammarError(f"{token} is no rule name: write one without spaces", line=token.line)
    return name


def _weight(token: Token) -> float:
    number = _NUMBER.match(token[1:-1].strip())
    if number is None or not math.isfinite(float(number[0])):
        raise GrammarError(
            f"{token} is not a weight; write a number of zero or more, such as /2/ or /0.5/",
            line=token.line,
        )
    return float(number[0])


class _Builder(Transformer[Token, Document]):
    """Called by the parser as it reduces, so deep nesting uses no recursion."""

    def start(self, statements: list[Any]) -> Document:
        names = [each for each in statements if isinstance(each, Token)]
        if len(names) > 1:
            raise GrammarError("a file holds one grammar, with one name", line=names[1].line)
        return Document(
            str(names[0]) if names else None,
            tuple(each for each in statements if isinstance(each, tree.Reference)),
            tuple(each for each in statements if isinstance(each, Definition)),
        )

    def name(self, children: list[Token]) -> Token:
        return children[0]

    def reference(self, children: list[Token]) -> Expansion:
        name = _name(children[0])
        return _SPECIAL_RULES.get(name) or tree.Reference(name, children[0].line)

    def import_(self, children: list[Token]) -> tree.Reference:
        return tree.Reference(_name(children[0]), children[0].line)

    def rule(self, children: list[Any]) -> Definition:
        public, name, body = children
        return Definition(_name(name), public is not None, body, name.line)

    def choice(self, alternatives: list[tuple[Token | None, Expansion]]) -> Expansion:
        marks = [weight for weight, _ in alternatives if weight is not None]
        items = tuple(item for _, item in alternatives)
        if not marks:
            return items[0] if len(items) == 1 else tree.Choice(items)
        if len(marks) < len(items):
            raise GrammarError(
                "only some of these alternatives have a weight; give one to all or to none",
                line=marks[0].line,
            )
        weights = [_weight(mark) for mark in marks]
        if not any(weights):
            raise GrammarError("at least one weight must be above zero", line=marks[0].line)
        return tree.Choice(items, tuple(weights))

    def alternative(self, children: list[Any]) -> tuple[Token | None, Expansion]:
        return children[0], children[1] if len(children) == 2 else tree.sequence(children[1:])

    def word(self, children: list[Token]) -> Expansion:
        # People punctuate their sentences. A full stop stays, as dictionaries have "st." and "a."
        text = children[0].strip("“”").rstrip(",?!") or str(children[0])
        return tree.Words(text) if fold(text).strip() else tree.NULL

    def quoted(self, children: list[Token]) -> Expansion:
        text = " ".join(_unescape(children[0]).split())
        try:
            check_words(text)
        except GrammarError as error:
            error.line = children[0].line
            raise
        return tree.Words(text) if fold(text).strip() else tree.NULL

    def optional(self, children: list[Expansion]) -> Expansion:
        return tree.Repeat(children[0], 0, 1)

    def star(self, children: list[Expansion]) -> Expansion:
        return tree.Repeat(children[0], 0, None)

    def plus(self, children: list[Expansion]) -> Expansion:
        return tree.Repeat(children[0], 1, None)

    def tagged(self, children: list[Any]) -> Expansion:
        body, token = children
        try:
            return tree.Tagged(body, read_tag(_unescape(token)).text)
        except GrammarError as error:
            error.line = token.line
            raise


@cache
def _parser() -> Lark:
    return Lark(_SYNTAX, parser="lalr", transformer=_Builder())
