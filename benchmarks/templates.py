"""Sentences drawn from hassil's own parse of templates, and a made-up home to say them in."""

import random
import re
from functools import cache

import numpy as np
from hassil import (
    Alternative,
    Group,
    Permutation,
    RangeSlotList,
    RuleReference,
    TextChunk,
    TextSlotList,
    check_required_context,
)

from wfst_asr.words import DICTATION

AREAS = (
    *("Kitchen", "Living Room", "Bedroom", "Office", "Garage", "Hallway", "Bathroom", "Attic"),
    *("Dining Room", "Basement", "Garden", "Guest Room", "Kid's Room", "Porch", "Laundry"),
)
FLOORS = ("Ground Floor", "First Floor", "Upstairs")
THINGS = {
    "light": ("Lamp", "Ceiling Light", "Spotlight", "LED Strip"),
    "switch": ("Plug", "Heater"),
    "cover": ("Blinds", "Shutter"),
    "media_player": ("TV", "Speaker"),
    **{"fan": ("Fan",), "climate": ("Thermostat",), "sensor": ("Humidity",), "lock": ("Door",)},
    **{"binary_sensor": ("Motion",), "scene": ("Evening",), "vacuum": ("Robot",)},
    "todo": ("Chores",),
}
FREE_WORDS = ("apples", "green tea", "pizza", "yellow submarine")


def home(devices, seed=0):
    """Lists for `Grammar.from_intents`, of (text, value, context)."""
    names = [
        (f"{area} {thing}", f"{area} {thing}", {"domain": domain})
        for area in AREAS
        for domain, things in THINGS.items()
        for thing in things
    ]
    places = {"area": [(a, a) for a in AREAS], "floor": [(f, f) for f in FLOORS]}
    return {"name": random.Random(seed).sample(names, devices), **places}


def sample_sentences(intents, lists, count, seed):
    """Every block is as likely as another, unless its lists have nothing that it admits."""
    pick = random.Random(seed)
    blocks = [block for intent in intents.intents.values() for block in intent.data]

    def say(node, block):
        if isinstance(node, TextChunk):
            return node.text
        if isinstance(node, Alternative):
            return say(pick.choice(node.items), block)
        if isinstance(node, Group):
            items = node.items
            items = pick.sample(items, len(items)) if isinstance(node, Permutation) else items
            return "".join(say(item, block) for item in items)
        if isinstance(node, RuleReference):
            rules = intents.expansion_rules | block.expansion_rules
            return say(rules[node.rule_name].expression, block)
        found = (intents.slot_lists | lists | block.slot_lists).get(node.list_name)
        found = found or RangeSlotList(None, *node.get_inline_range())
        if isinstance(found, TextSlotList):
            wanted = block.requires_context
            values = [v for v in found.values if check_required_context(wanted, v.context, True)]
            return say(pick.choice(values).text_in, block)
        if isinstance(found, RangeSlotList):
            return str(pick.choice(list(found.get_numbers())))
        return pick.choice(FREE_WORDS)

    sentences = []
    while len(sentences) < count:
        block = pick.choice(blocks)
        try:
            sentences.append(" ".join(say(pick.choice(block.sentences).expression, block).split()))
        except IndexError:
            continue
    return sentences


def hears(grammar, text):
    """Whether G has the text, in which a sign after a number may stand for a word or for none."""
    words, arcs, start, finals = _arcs(grammar)

    def closure(states):
        for state in (pending := list(states)):
            pending += set(arcs.get((state, 0), ())) - set(pending)
        return pending

    states = closure([start])
    for word in re.sub(r"(?<=\d)(-|(?=[^\d\s./]))", " ", text.lower()).split():
        labels = [words.get(word), words.get(DICTATION)]
        after = {target for s in states for label in labels for target in arcs.get((s, label), ())}
        after.update(state for state in states if (state, labels[1]) in arcs)
        if word[0] in "%°":
            after.update(t for (s, _), ends in arcs.items() if s in states for t in ends)
        states = closure(after)
    return bool((finals[states] < np.inf).any())


@cache
def _arcs(grammar):
    acceptor, arcs = grammar.acceptor(), {}
    fst = acceptor.fst
    for source, (label, _, _, target) in zip(
        fst.sources().tolist(), fst.arcs.tolist(), strict=True
    ):
        arcs.setdefault((source, label), []).append(target)
    return {word: label for label, word in enumerate(acceptor.words)}, arcs, fst.start, fst.finals
