"""Finds alternatives with the same words and different tags, of which a parse takes only one."""

from collections.abc import Iterable, Mapping
from itertools import islice, product

from wfst_asr.grammar import tree
from wfst_asr.grammar.text import spoken_form

# Some words, and each tag or value on them as it would be written.
_Phrase = tuple[tuple[str, ...], tuple[str, ...]]

_MAX_COMBINATIONS = 1000
_MAX_LENGTH = 40  # Words and tags.
_MAX_DEPTH = 200
_MAX_FOUND = 50


def duplicates(rules: Mapping[str, tree.Rule], names: Iterable[str]) -> tuple[str, ...]:
    """In the named rules that are the user's own. Of a repeat, only the fewest rounds are tried."""
    search = _Search(rules)
    for name in names:
        search.phrases(tree.Reference(name), 0)
    return tuple(search.found.values())[:_MAX_FOUND]


class _Search:
    def __init__(self, rules: Mapping[str, tree.Rule]) -> None:
        self.found: dict[tuple[str, ...], str] = {}
        self._rules = rules
        self._of_rules: dict[str, list[_Phrase]] = {}

    def phrases(self, node: tree.Expansion, depth: int) -> list[_Phrase]:
        """Some of those that the node matches, with the first tags for any words."""
        depth += 1
        match node:
            case _ if depth > _MAX_DEPTH:
                return []
            case tree.Words(text):
                return [(tuple(spoken_form(text).split()), ())]
            case tree.Tagged(body, label) | tree.Valued(body, label):
                tag = " ".join(label.split()) if isinstance(node, tree.Tagged) else repr(label)
                return [(words, (*tags, f"{{{tag}}}")) for words, tags in self.phrases(body, depth)]
            case tree.Sequence(items):
                return _joined([self.phrases(item, depth) for item in items])
            case tree.Repeat(body, least, most):
                once = self.phrases(body, depth)
                return [((), ())] * (least == 0) + once * (least <= 1 and most != 0)
            case tree.Choice(items, weights):
                live = [item for n, item in enumerate(items) if not weights or weights[n]]
                return self._merged(self.phrases(item, depth) for item in live)
            case tree.Reference(name) if self._rules[name].own:
                if name not in self._of_rules:
                    self._of_rules[name] = []  # Ends a recursion.
                    self._of_rules[name] = self.phrases(self._rules[name].body, depth)
                return self._of_rules[name]
        return []

    def _merged(self, alternatives: Iterable[list[_Phrase]]) -> list[_Phrase]:
        first: dict[tuple[str, ...], tuple[str, ...]] = {}
        for phrases in alternatives:
            for words, tags in dict(reversed(phrases)).items():
                kept = first.setdefault(words, tags)
                if words and _squeezed(kept) != _squeezed(tags):
                    both = (" ".join((*words, *each)) for each in (kept, tags))
                    self.found.setdefault(words, " / ".join(both))
        return list(first.items())


def _squeezed(tags: tuple[str, ...]) -> list[str]:
    return sorted(tag.replace(" ", "") for tag in tags)


def _joined(parts: list[list[_Phrase]]) -> list[_Phrase]:
    joined: list[_Phrase] = [((), ())]
    for part in parts:
        pairs = islice(product(joined, part), max(_MAX_COMBINATIONS, len(joined), len(part)))
        joined = [(words + more, tags + others) for (words, tags), (more, others) in pairs]
        joined = [phrase for phrase in joined if len(phrase[0]) + len(phrase[1]) <= _MAX_LENGTH]
    return joined
