"""G and the parser against a plain enumeration of every derivation."""

import itertools
import json
import math
import random

import pytest

from wfst_asr import Error, Grammar

LONGEST = 4
SENTENCES = [s for n in range(LONGEST + 1) for s in itertools.product("abc", repeat=n)]
RULES = 4


class RandomGrammar:
    """Rules refer freely to higher ones. Lower ones are reached last, and after a word."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.tags = itertools.count()
        self.rules = [self.node(rule, 3, last=True) for rule in range(RULES)]
        self.text = "".join(
            f"{'public' * (n < 2)} <r{n}> = {self.write(body)};\n"
            for n, body in enumerate(self.rules)
        )

    def node(self, rule, depth, last):
        pick = self.random
        kinds = ["words"] * 3 + ["ref", "back", "tag", "choice", "choice", "sequence", "sequence"]
        kinds += ["optional", "star", "plus", pick.choice(["null", "void"])]
        kind = pick.choice(kinds if depth else ["words", "words", "ref"])
        if kind == "ref" and rule < RULES - 1 and (last or rule < 2):
            # Rules 0 and 1 recurse among themselves, as do 2 and 3.
            return "ref", pick.randrange(rule + 1 if last else 2, RULES)
        if kind == "back" and last:
            return "sequence", self.words(), ("ref", rule // 2 * 2 + pick.randrange(2))
        if kind == "tag":
            return "tag", self.node(rule, depth - 1, last), f"t{next(self.tags)}"
        if kind == "choice":
            items = [self.node(rule, depth - 1, last) for _ in range(pick.randint(2, 4))]
            weights = [pick.randint(1, 3)] + [pick.randint(0, 3) for _ in items[1:]]
            return "choice", items, weights if pick.random() < 0.4 else None
        if kind == "sequence":
            return kind, self.node(rule, depth - 1, False), self.node(rule, depth - 1, last)
        if kind == "optional":
            return kind, self.node(rule, depth - 1, last)
        if kind in ("star", "plus"):
            return kind, ("sequence", self.words(), self.node(rule, depth - 1, False))
        return (kind,) if kind in ("null", "void") else self.words()

    def words(self):
        return "words", tuple(self.random.choices("abc", k=self.random.choice([1, 1, 2])))

    def write(self, node):
        match node:
            case "words", words:
                return " ".join(words)
            case "ref", rule:
                return f"<r{rule}>"
            case "tag", body, tag:
                return f"({self.write(body)}) {{{tag}}}"
            case "choice", items, weights:
                marks = [f"/{w}/ " for w in weights] if weights else [""] * len(items)
                parts = (mark + self.write(item) for mark, item in zip(marks, items, strict=True))
                return f"({' | '.join(parts)})"
            case "sequence", first, second:
                return f"{self.write(first)} {self.write(second)}"
            case "optional", body:
                return f"[{self.write(body)}]"
            case kind, body:
                return f"({self.write(body)}){'*' if kind == 'star' else '+'}"
        return f"<{node[0].upper()}>"

    def derive(self, node, room):
        """Each (words, cost, tags with their words), the preferred first."""
        match node:
            case "words", words if len(words) <= room:
                yield words, 0, ()
            case "ref", rule:
                yield from self.derive(self.rules[rule], room)
            case "tag", body, tag:
                for words, cost, tags in self.derive(body, room):
                    yield words, cost, (*tags, (tag, words))
            case "choice", items, weights:
                for n, item in enumerate(items):
                    if not weights or weights[n]:
                        price = -math.log(weights[n] / sum(weights)) if weights else 0
                        for words, cost, tags in self.derive(item, room):
                            yield words, cost + price, tags
            case "sequence", first, second:
                for words, cost, tags in self.derive(first, room):
                    for more, price, later in self.derive(second, room - len(words)):
                        yield words + more, cost + price, tags + later
            case "optional", body:
                yield from self.derive(body, room)
                yield (), 0, ()
            case "star", body:
                yield from self.derive(("optional", ("plus", body)), room)
            case "plus", body:
                yield from self.derive(("sequence", body, ("star", body)), room)
            case ("null",):
                yield (), 0, ()

    def best(self):
        best = {}
        root = "choice", [("ref", 0), ("ref", 1)], None
        for words, cost, tags in self.derive(root, LONGEST):
            if words not in best or cost < best[words][0] - 1e-9:
                best[words] = cost, tags
        return best


def sentence_costs(acceptor):
    fst, arcs = acceptor.fst, acceptor.fst.arcs.tolist()
    least, waiting, costs = {}, [(fst.start, (), 0.0)], {}
    while waiting:
        state, words, cost = waiting.pop()
        if len(words) > LONGEST or least.get((state, words), math.inf) <= cost:
            continue
        least[state, words] = cost
        if fst.finals[state] < math.inf:
            costs[words] = min(costs.get(words, math.inf), cost + fst.finals[state])
        for label, _, step, target in arcs[fst.offsets[state] : fst.offsets[state + 1]]:
            waiting.append((target, words + (acceptor.words[label],) * (label > 0), cost + step))
    return costs


@pytest.mark.parametrize("batch", range(6))
def test_costs_and_parses_equal_those_of_enumeration(batch):
    for seed in range(batch * 200, batch * 200 + 200):
        source = RandomGrammar(seed)
        best = source.best()
        grammar = Grammar.from_jsgf(source.text)
        if seed % 2:
            grammar = Grammar.from_json(json.loads(json.dumps(grammar.to_json())))
        try:
            costs = sentence_costs(grammar.acceptor())
        except Error:
            costs = {}
        assert costs == pytest.approx({s: c for s, (c, _) in best.items()}, abs=1e-5), source.text
        for sentence in SENTENCES:
            match = grammar.parse_words(sentence)
            assert (match is not None) == (sentence in best), (source.text, sentence)
            if match:
                tags = best[sentence][1]
                assert match.tags == tuple(tag for tag, _ in tags), (source.text, sentence)
                for tag, words in tags:
                    if match.tags.count(tag) == 1:
                        assert match.slots.get(tag, "") == " ".join(words)


def test_mangled_text_gives_a_grammar_or_our_error():
    pick = random.Random(0)
    pieces = [*'()[]{}<>|*+;=/"\\.@\0\u200b', "/*", "//", "import <a.b>;", "/0/", "<r0>", "{=}"]
    loaded = 0
    for seed in range(600):
        text = RandomGrammar(seed).text
        place = pick.randrange(len(text))
        text = text[:place] + pick.choice(pieces) + text[place + pick.randrange(3) :]
        try:
            grammar = Grammar.from_jsgf(text)
            grammar.parse("a b")
            grammar.acceptor()
            loaded += 1
        except Error:
            pass
    assert 0 < loaded < 600
