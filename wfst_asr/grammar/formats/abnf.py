"""The ABNF form of SRGS 1.0."""

import re

from wfst_asr.errors import GrammarError
from wfst_asr.grammar import tree
from wfst_asr.grammar.formats import notation, srgs
from wfst_asr.grammar.formats.document import Document
from wfst_asr.grammar.tree import Expansion

_HEADER = re.compile(r"\s*#ABNF[ \t]+1\.0(?:[ \t]+[^\s;]+)?[ \t]*;[ \t]*(?=\n|\Z)", re.IGNORECASE)
# Only in these declarations does an apostrophe begin a string.
_META = notation.tokens(string=r""""[^"]*"|'[^']*'""", word="is")
# The kind of token that each declaration takes, and an example of it.
_DECLARATIONS = {
    "language": ("word", "en-US"),
    "mode": ("word", "voice"),
    "root": ("rule", "$name"),
    "tag-format": ("angled", "<semantics/1.0>"),
    "base": ("angled", "<folder/>"),
    "lexicon": ("angled", "<file>"),
}
_REPEATS = {"*": "<0->", "+": "<1->", "?": "<0-1>"}


def read(text: str) -> Document:
    header = _HEADER.match(text)
    if header is None:
        raise GrammarError(
            "the first line should hold only the header: #ABNF 1.0; or #ABNF 1.0 UTF-8;", line=1
        )
    return _Parser(text, header.end()).document()


class _Parser(notation.Parser):
    pattern = notation.tokens(
        word=r'[^\s;=|*+?<>()\[\]{}"/$!~\x00-\x1f]+',
        link=r"\$<[^<>]*>",
        rule=r"\$[\w.-]+",
        tag=r"\{!\{.*?\}!\}|\{(?!!\{)[^}]*\}",
        quoted=r'"[^"]*"',
        weight=r"/(?![/*])[^/\n]*/",
        angled=r"<[^<>]*>",
        language=r"![A-Za-z][\w-]*",
    )
    item_starts = frozenset(("word", "quoted", "rule", "link", "tag", "(", "["))

    def document(self) -> Document:
        self.builder = srgs.Builder(srgs.ABNF)
        while self.kind != notation.END:
            if self.kind == "rule" or self.text in ("public", "private"):
                self.definition()
            else:
                self.declaration()
                self.take(";", "';'")
        return self.builder.finish()

    def declaration(self) -> None:
        keyword, line = self.text, self.line
        if self.kind == "tag":
            self.builder.header_tags.append(_tag_text(self.advance()))
        elif keyword in ("meta", "http-equiv"):
            parts = []
            for kind in ("string", "word", "string"):
                self.advance(_META)
                if self.kind != kind:
                    raise self.unexpected(f'{keyword} "name" is "content"')
                parts.append(self.text[1:-1])
            self.advance()
            if (keyword, parts[0]) == ("meta", "base"):
                self.builder.declare("meta-base", parts[2], line)
        elif keyword in _DECLARATIONS:
            kind, example = _DECLARATIONS[self.advance()]
            kind = "quoted" if (kind, self.kind) == ("angled", "quoted") else kind
            value = self.take(kind, f"{example} or the like after {keyword}")
            if keyword == "lexicon":
                self.media_type()
            else:
                self.builder.declare(keyword, value.strip('$<>"'), line)
        else:
            raise self.unexpected("a declaration, or a rule such as '$name = words;'")

    def definition(self) -> None:
        public = self.kind == "word" and self.advance() == "public"
        line = self.line
        name = self.take("rule", "a rule's $name")[1:]
        self.take("=", "'=' after the rule's name")
        self.builder.define(name, public, self.expansion(";"), line)

    def media_type(self) -> str | None:
        if self.kind != "~":
            return None
        self.advance()
        return self.take("angled", "a <media type> after '~'")[1:-1]

    def item(self, depth: int) -> Expansion:
        if self.kind != "link":
            return super().item(depth)
        line, uri = self.line, self.advance()[2:-1]
        return self.with_operators(self.builder.link(uri, self.media_type(), line))

    def group(self, closer: str, depth: int) -> Expansion:
        if self.kind != closer:
            return self.expansion(closer, depth)
        self.advance()
        return tree.NULL

    def atom(self) -> Expansion:
        if self.kind == "rule":
            return srgs.SPECIAL_RULES.get(self.text[1:]) or tree.Reference(self.text[1:], self.line)
        if self.kind == "tag":
            return self.builder.tag(_tag_text(self.text), self.line)
        return self.builder.token(self.text.strip('"'), self.line, quoted=self.kind == "quoted")

    def with_operators(self, body: Expansion) -> Expansion:
        depth = 0
        while self.kind in ("angled", "language"):
            if self.kind == "angled":
                counts, slash, chance = self.text[1:-1].strip().removesuffix("/").partition("/")
                body = srgs.repeat(body, counts, chance if slash else None, self.line)
            if (depth := depth + 1) > tree.MAX_NESTING:
                raise tree.too_deep(self.line)
            self.advance()
        return body

    def sequence(self, items: list[Expansion]) -> Expansion:
        if self.kind in _REPEATS:
            raise self.error(
                f"{self.kind} is reserved in ABNF; write {_REPEATS[self.kind]} for the repeat, "
                f'or "{self.kind}" for the token'
            )
        if self.kind == "}":
            raise self.error("this } closes no tag; write a tag with braces in it as {!{ ... }!}")
        if not items:
            raise self.unexpected("a word, a $rule or a group", "; for nothing, use $NULL")
        return srgs.sequence(items)


def _tag_text(token: str) -> str:
    return token[3:-3] if token.startswith("{!{") else token[1:-1]
