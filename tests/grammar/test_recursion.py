"""Left recursion, and tags after a reference, against an enumeration of every derivation."""

import itertools
import math
import random

import pynini
import pytest

from wfst_asr import Grammar

LONGEST = 4


def random_rules(pick, on_left):
    """Each rule's alternatives, as (weight, items)."""
    tags = (f"{{t{n}}}" for n in itertools.count())

    def alternative(recursive):
        words = pick.choices("ab", k=pick.randint(1, 2))
        items = [*words, f"$r{pick.randrange(3)}"] if recursive else words
        for _ in range(pick.randrange(3)):
            items.insert(pick.randint(0, len(items)), pick.choice([next(tags), "$silent"]))
        return pick.uniform(1, 9), items[::-1] if on_left else items

    rules = {f"$r{n}": [alternative(k > 0) for k in range(pick.randint(1, 4))] for n in range(3)}
    return rules | {"$silent": [(1, ["{s}"]), (2, ["{u}"])]}


def derive(rules, items, room):
    """Each (words, cost, entries of the logical parse)."""
    if not items:
        yield (), 0, []
        return
    item, rest = items[0], items[1:]
    own_room = room - sum(each in ("a", "b") for each in rest)
    if own_room < 0:
        return
    if item in rules:
        total = sum(weight for weight, _ in rules[item])
        heads = [
            (words, cost - math.log(weight / total), f"{item}[{','.join(parse)}]")
            for weight, body in rules[item]
            for words, cost, parse in derive(rules, body, own_room)
        ]
    elif item.startswith("{"):
        heads = [((), 0, "{!" + item + "!}")]
    else:
        heads = [((item,), 0, f'"{item}"')] * (own_room > 0)
    for words, cost, entry in heads:
        for more, price, parse in derive(rules, rest, room - len(words)):
            yield words + more, cost + price, [entry, *parse]


@pytest.mark.parametrize("on_left", [True, False])
def test_costs_and_logical_parses(on_left):
    for seed in range(40):
        rules = random_rules(random.Random(seed), on_left)
        rules["$top"] = [(1, ["$r0"]), (1, ["$r1", "b"])]
        text = "#ABNF 1.0;\nlanguage en; root $top;\n" + "\n".join(
            f"{name} = {' | '.join(f'/{w}/ ' + ' '.join(items) for w, items in ways)};"
            for name, ways in rules.items()
        )
        derivations = {}
        for words, cost, (parse,) in derive(rules, ["$top"], LONGEST):
            costs = derivations.setdefault(words, {})
            costs[parse] = min(cost, costs.get(parse, math.inf))
        grammar = Grammar.from_text(text)
        fst = grammar.fst()
        listed = itertools.takewhile(lambda s: len(s.split()) <= LONGEST, grammar.sentences())
        expected = sorted(derivations, key=lambda words: (len(words), words))
        assert [tuple(sentence.split()) for sentence in listed] == expected, text
        for words, costs in derivations.items():
            least = pytest.approx(min(costs.values()), abs=1e-3)
            assert costs[grammar.parse_words(words).logical_parse] == least, text
            path = pynini.accep(" ".join(words), token_type=fst.input_symbols()) @ fst
            assert float(pynini.shortestdistance(path, reverse=True)[path.start()]) == least


@pytest.mark.parametrize(
    ("body", "slots"),
    [
        ("(<a> {before} | <NULL>) (x | y) {last}", {"before": "x y", "last": ["x", "y", "x"]}),
        ("[<a>] {before} (x | y)", {"before": "x y"}),
        ("(x | y) [<a> {after}] <NULL> {done=yes}", {"after": "y x", "done": "yes"}),
    ],
)
def test_jsgf_tags_around_recursion(body, slots):
    grammar = Grammar.from_text(f"public <a> = {body};")
    assert grammar.parse("x y x").slots == slots
    assert grammar.parse("x " * 3000).value == ("x " * 3000).strip()
