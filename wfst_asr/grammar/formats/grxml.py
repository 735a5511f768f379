"""The XML form of SRGS 1.0. Expat opens nothing by itself, and entities are refused."""

import re
from dataclasses import dataclass, field
from xml.parsers import expat

from wfst_asr.errors import GrammarError
from wfst_asr.grammar import tree
from wfst_asr.grammar.formats import document, srgs
from wfst_asr.grammar.formats.document import Document
from wfst_asr.grammar.formats.encodings import check_decoded
from wfst_asr.grammar.tree import Expansion

_NAMESPACE = "http://www.w3.org/2001/06/grammar"
# A grammar that was cut out of a VoiceXML page has that namespace, or none.
_NAMESPACES = re.compile(r"(?:https?://www\.w3\.org/2001/(?:06/grammar|vxml)/?)?")
_XML = "http://www.w3.org/XML/1998/namespace"
_EXPANSIONS = ("item", "one-of", "ruleref", "token", "tag")
_IN_VOICEXML = ("scope", "type", "weight", "fetchhint", "fetchtimeout", "maxage", "maxstale")
# Each element's children, and its attributes outside any namespace.
_ELEMENTS: dict[str, tuple[tuple[str, ...], tuple[str, ...]]] = {
    "": (("grammar",), ()),
    "grammar": (
        ("rule", "tag", "meta", "metadata", "lexicon"),
        ("version", "mode", "root", "tag-format", *_IN_VOICEXML),
    ),
    "rule": ((*_EXPANSIONS, "example"), ("id", "scope")),
    "item": ((*_EXPANSIONS, "example"), ("repeat", "repeat-prob", "weight")),
    "one-of": (("item", "one-of", "ruleref", "token", "tag"), ()),
    "ruleref": ((), ("uri", "special", "type")),
    "token": ((), ()),
    "tag": ((), ()),
    "meta": ((), ("name", "content", "http-equiv")),
    "lexicon": ((), ("uri", "type")),
}
_DECLARATIONS = {f"{_XML} lang": "language", f"{_XML} base": "base"} | {
    name: name for name in ("mode", "root", "tag-format")
}
_TOKEN = re.compile(r'"([^"]*)("?)|[^\s"]+')


@dataclass(slots=True)
class _Element:
    name: str
    attributes: dict[str, str]
    line: int
    text: list[str] = field(default_factory=list)
    items: list[Expansion] = field(default_factory=list)
    weights: list[float | None] = field(default_factory=list)
    tagged: set[int] = field(default_factory=set)  # How many items came before each loose tag.


def read(text: str) -> Document:
    check_decoded(text)
    markup = text.lstrip()
    return _Reader(text.count("\n", 0, len(text) - len(markup))).read(markup)


class _Reader:
    def __init__(self, blank_lines: int) -> None:
        self.blank_lines = blank_lines
        self.builder = srgs.Builder(srgs.XML)
        self.open = [_Element("", {}, 1)]
        self.ignored_depth = 0
        self.size = 0
        self.parser = parser = expat.ParserCreate(namespace_separator=" ")
        parser.buffer_text = True
        parser.StartElementHandler = self.start
        parser.EndElementHandler = self.end
        parser.CharacterDataHandler = self.characters
        parser.EntityDeclHandler = parser.SkippedEntityHandler = self.refuse_entity
        parser.AttlistDeclHandler = self.refuse_defaults

    def read(self, markup: str) -> Document:
        try:
            self.parser.Parse(markup, True)
        except expat.ExpatError as error:
            raise GrammarError(
                f"this is not well-formed XML: {expat.ErrorString(error.code)}",
                line=error.lineno + self.blank_lines,
            ) from None
        return self.builder.finish()

    @property
    def line(self) -> int:
        return self.parser.CurrentLineNumber + self.blank_lines

    def error(self, message: str) -> GrammarError:
        return GrammarError(message, line=self.line)

    def refuse_entity(self, name: str, *_: object) -> None:
        raise self.error(f"the entity {name:.40} is not expanded; write its text in its place")

    def refuse_defaults(self, *_: object) -> None:
        raise self.error("an ATTLIST is not read; write the attributes on their elements")

    def count(self) -> None:
        self.size += 1
        if self.size > tree.MAX_SIZE:
            raise tree.too_large(line=self.line)

    def characters(self, text: str) -> None:
        if not self.ignored_depth:
            self.open[-1].text.append(text)

    def start(self, qualified: str, attributes: dict[str, str]) -> None:
        if len(self.open) + self.ignored_depth > tree.MAX_NESTING:
            raise tree.too_deep(self.line)
        self.count()
        if self.ignored_depth:
            self.ignored_depth += 1
            return
        namespace, _, name = qualified.rpartition(" ")
        parent = self.open[-1]
        is_ours = namespace == _NAMESPACE or _NAMESPACES.fullmatch(namespace.strip())
        if not parent.name and not (is_ours and name == "grammar"):
            raise self.error(f'an SRGS file begins with <grammar xmlns="{_NAMESPACE}" ...>')
        if not is_ours:
            raise self.error(f"<{name}> of {namespace!r} is a vendor extension; remove it")
        if name not in _ELEMENTS[parent.name][0]:
            raise self.error(f"SRGS has no <{name}> inside <{parent.name}>")
        self.take_text(parent)
        if name in ("metadata", "example"):
            self.ignored_depth = 1
            return
        for key in attributes:
            if " " not in key and key not in _ELEMENTS[name][1]:
                raise self.error(f"the attribute {key} of <{name}> is a vendor extension or a slip")
        self.open.append(_Element(name, attributes, self.line))
        if name == "grammar":
            if attributes.get("version", "1").strip() not in ("1", "1.0"):
                raise self.error('SRGS has only version="1.0"')
            for key, declaration in _DECLARATIONS.items():
                if key in attributes:
                    self.builder.declare(declaration, attributes[key], self.line)

    def take_text(self, element: _Element) -> None:
        text = "".join(element.text)
        element.text.clear()
        if not text or text.isspace():
            return
        if element.name not in ("rule", "item"):
            raise self.error(f"<{element.name}> cannot hold the text {text.strip()!r:.40}")
        line = self.line
        for found in _TOKEN.finditer(text):
            self.count()
            if found[2] == "":
                raise self.error("a quoted token is never closed")
            quoted = found[1] is not None
            element.items.append(self.builder.token(found[int(quoted)], line, quoted=quoted))

    def end(self, _: str) -> None:
        if self.ignored_depth:
            self.ignored_depth -= 1
            return
        element = self.open.pop()
        parent, attributes, line = self.open[-1], element.attributes, element.line
        if element.name not in ("token", "tag"):
            self.take_text(element)
        match element.name:
            case "item":
                parent.items.append(_item(element))
            case "token":
                parent.items.append(self.builder.token("".join(element.text), line, quoted=True))
            case "tag" if parent.name == "grammar":
                self.builder.header_tags.append("".join(element.text))
            case "tag" if parent.name == "one-of":
                self.tag_alternative(parent, "".join(element.text), line)
            case "tag":
                parent.items.append(self.builder.tag("".join(element.text), line))
            case "one-of" | "rule" if not element.items:
                raise GrammarError(f"this <{element.name}> is empty; give it an <item>", line=line)
            case "one-of" if len(element.items) > 1 and element.tagged == {len(element.items)}:
                raise GrammarError(
                    "the <tag> that ends this <one-of> may be for its last item or for all; "
                    "move it into that <item>, or after </one-of>",
                    line=line,
                )
            case "one-of":
                parent.items.append(document.choice(element.items, element.weights, line))
            case "ruleref":
                parent.items.append(self.reference(attributes, line))
            case "rule":
                name, scope = (
                    attributes.get("id", "").strip(),
                    attributes.get("scope", "private").strip().lower(),
                )
                if len(name.split()) != 1:
                    raise GrammarError("a <rule> needs an id without spaces", line=line)
                if scope not in ("public", "private"):
                    raise GrammarError("a rule's scope is public or private", line=line)
                self.builder.define(name, scope == "public", srgs.sequence(element.items), line)
            case "meta" if attributes.get("name") == "base":
                self.builder.declare("meta-base", attributes.get("content", ""), line)
        if parent.name == "one-of" and element.name != "tag":
            weight = attributes.get("weight")
            parent.weights.append(
                None if weight is None else document.number(weight, "weight", line)
            )

    def tag_alternative(self, choice: _Element, text: str, line: int) -> None:
        """As in JVoiceXML, a tag between alternatives belongs to the one before it."""
        if not choice.items:
            raise GrammarError("move this <tag> before the <one-of>, or into an <item>", line=line)
        choice.items[-1] = srgs.sequence([choice.items[-1], self.builder.tag(text, line)])
        choice.tagged.add(len(choice.items))

    def reference(self, attributes: dict[str, str], line: int) -> Expansion:
        uri, special = attributes.get("uri"), attributes.get("special")
        if uri is not None and special is None:
            return self.builder.link(uri, attributes.get("type"), line)
        if uri is None and special in srgs.SPECIAL_RULES:
            return srgs.SPECIAL_RULES[special]
        if uri is None and special == "DICTATION":
            return tree.Dictation()
        raise GrammarError(
            "a <ruleref> needs either a uri, or a special of NULL, VOID, GARBAGE or DICTATION",
            line=line,
        )


def _item(element: _Element) -> Expansion:
    body, attributes = srgs.sequence(element.items), element.attributes
    if "repeat" not in attributes:
        return body
    return srgs.repeat(body, attributes["repeat"], attributes.get("repeat-prob"), element.line)
