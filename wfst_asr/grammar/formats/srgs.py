"""What the XML and ABNF forms of SRGS 1.0 (W3C Recommendation, 16 March 2004) have in common."""

import re
from typing import Literal

from wfst_asr.errors import GrammarError
from wfst_asr.grammar import tree
from wfst_asr.grammar.formats import document
from wfst_asr.grammar.formats.document import Definition, Document
from wfst_asr.grammar.text import KEY_NAMES, KEYS
from wfst_asr.grammar.tree import Expansion

ABNF, XML = "application/srgs", "application/srgs+xml"
SPECIAL_RULES: dict[str, Expansion] = {
    "NULL": tree.NULL,
    "VOID": tree.VOID,
    "GARBAGE": tree.Garbage(),
}

# The names with a year are LumenVox's for the same standard.
_TAG_FORMATS: dict[str, Literal["script", "literals"]] = {
    "semantics/1.0": "script",
    "semantics/1.0.2006": "script",
    "semantics/1.0-literals": "literals",
    "semantics/1.0.2006-literals": "literals",
}
_SCRIPT = re.compile(r"(?<![\w.-])out\s*(?:[.\[]|\+?=)")
_DRAFT_SCRIPT = re.compile(r"(?:\A|;)\s*\$(?:\.\w+)?\s*\+?=")
_REPEAT = re.compile(r"(\d+)(?:\s*(-)\s*(\d*))?", re.ASCII)
_ABSOLUTE = re.compile(r"[A-Za-z][\w+.-]*:|/")


class Builder:
    """Collects one file's declarations and rules."""

    def __init__(self, media_type: str) -> None:
        self.media_type = media_type
        self.declared: dict[str, tuple[str, int]] = {}
        self.header_tags: list[str] = []
        self.definitions: list[Definition] = []
        self._links: dict[tree.Reference, str | None] = {}
        self._tags: list[tuple[str, int]] = []
        self._dtmf = False

    def declare(self, name: str, value: str, line: int) -> None:
        """One of language, mode, root, tag-format, base and meta-base."""
        if name in self.declared:
            raise GrammarError(f"{name} is declared twice; keep one", line=line)
        if self.definitions:
            raise GrammarError(f"declare {name} before the first rule", line=line)
        self.declared[name] = value.strip(), line
        if name == "mode":
            if value.strip().lower() not in ("voice", "dtmf"):
                raise GrammarError(f"the mode is voice or dtmf, not {value!r:.40}", line=line)
            self._dtmf = value.strip().lower() == "dtmf"

    def define(self, name: str, public: bool, body: Expansion, line: int) -> None:
        if name in SPECIAL_RULES:
            raise GrammarError(f"${name} is a special rule and cannot be defined", line=line)
        self.definitions.append(Definition(name, public, body, line))

    def token(self, text: str, line: int, *, quoted: bool) -> Expansion:
        if not self._dtmf:
            return document.token(text, line) if quoted else document.word(text, line)
        keys = "".join(KEY_NAMES.get(each.lower(), each) for each in text.split())
        if not set(keys.lower()) <= KEYS:
            raise GrammarError(
                f"{text!r:.40} is no DTMF key; those are 0 to 9, *, # and A to D", line=line
            )
        return tree.Words(" ".join(keys)) if keys else tree.NULL

    def tag(self, text: str, line: int) -> Expansion:
        self._tags.append((text, line))
        return tree.Tagged(tree.NULL, text)

    def link(self, uri: str, media_type: str | None, line: int) -> Expansion:
        uri = uri.strip()
        if uri.startswith("#"):
            return tree.Reference(uri[1:], line)
        base, _ = self.declared.get("base") or self.declared.get("meta-base") or ("", 0)
        if not _ABSOLUTE.match(uri):
            uri = base[: base.rfind("/") + 1] + uri
        reference = tree.Reference(uri, line, f"<{uri}>")
        self._links[reference] = media_type
        return reference

    def finish(self) -> Document:
        # In XML, VoiceXML's browsers take the language from the page.
        if self.media_type == ABNF and not self._dtmf and "language" not in self.declared:
            raise GrammarError("a voice grammar must declare its language, as in: language en-US;")
        root, line = self.declared.get("root", (None, None))
        if root is not None and all(each.name != root for each in self.definitions):
            raise GrammarError(f"the root rule ${root} is not defined", line=line)
        return Document(
            tuple(self.definitions),
            root=root,
            media_type=self.media_type,
            links=self._links,
            semantics=self._semantics(),
            dtmf=self._dtmf,
        )

    def _semantics(self) -> tree.Semantics | None:
        name, line = self.declared.get("tag-format", ("", None))
        name = name.strip("<>'\" ")
        header = "\n;".join(self.header_tags)
        if name.lower() in _TAG_FORMATS:
            return tree.Semantics(_TAG_FORMATS[name.lower()], header)
        if not self._tags:
            return tree.Semantics("neutral")
        remedy = "rewrite the tags in semantics/1.0 or semantics/1.0-literals"
        if name:
            raise GrammarError(f"the tag format {name} is a vendor extension; {remedy}", line=line)
        # SRGS leaves the default to the platform, and telephone platforms choose scripts.
        if any(_SCRIPT.search(text) for text, _ in self._tags):
            return tree.Semantics("script", header)
        for text, line in self._tags:
            if _DRAFT_SCRIPT.search(text):
                raise GrammarError(f"assigning to $ is a vendor extension; {remedy}", line=line)
            document.check_slot_tag(text, line)
        return None


def sequence(items: list[Expansion]) -> Expansion:
    """A tag stands alone in SRGS. Here it joins the item before it, as in JSGF."""
    joined: list[Expansion] = []
    run = 0
    for item in items:
        run += 1
        # Each tag nests a level deeper, so a long run of them starts afresh.
        if joined and isinstance(item, tree.Tagged) and item.body is tree.NULL and run < 10:
            joined[-1] = tree.Tagged(joined[-1], item.tag)
        else:
            joined.append(item)
            run = 0
    return tree.sequence(joined)


def repeat(body: Expansion, counts: str, probability: str | None, line: int) -> Expansion:
    found = _REPEAT.fullmatch(counts.strip())
    if found is None:
        raise GrammarError(f"{counts!r:.40} is no repeat; write 3, 0-1, 2-5 or 1-", line=line)
    if max(float(found[1]), float(found[3] or 0)) > tree.MAX_REPEAT:
        raise GrammarError(
            f"a repeat counts to at most {tree.MAX_REPEAT:,}; for no limit, write 1-", line=line
        )
    least = int(float(found[1]))
    most = int(float(found[3])) if found[3] else None if found[2] else least
    if most is not None and most < least:
        raise GrammarError(f"the repeat {least}-{most} ends before it begins", line=line)
    chance = None if probability is None else document.number(probability, "probability", line)
    if chance is not None and chance > 1:
        raise GrammarError(f"the repeat's probability, {chance:g}, is above 1", line=line)
    if most != 0 and _only_tags(body):  # SRGS counts any number of these as one.
        least, most = min(least, 1), 1
    return body if least == most == 1 else tree.Repeat(body, least, most, chance)


def _only_tags(body: Expansion) -> bool:
    return all(isinstance(node, tree.Tagged | tree.Sequence) for node in tree.walk(body))
