"""L, the lexicon transducer."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import product
from math import inf

import numpy as np

from wfst_asr.acoustic import HmmTopology
from wfst_asr.fst import EPSILON, Fst
from wfst_asr.graph.alphabets import Role, first_auxiliary, phone_label
from wfst_asr.graph.homophones import disambiguate
from wfst_asr.graph.options import GraphCosts
from wfst_asr.lexicon import Pronunciations, Readings
from wfst_asr.words import OPEN_SPEECH, UNKNOWN, WORD_END, WORD_START, has_spellings

# "Uh", "ah", "er", "um" and "hmm", for models that have these phones.
_HESITATIONS = [
    *([(phone, Role.HESITATION_SINGLE)] for phone in ("AH", "AA", "ER")),
    *([(phone, Role.HESITATION_BEGIN), ("M", Role.HESITATION_END)] for phone in ("AH", "HH")),
]

# After a word, fillers may come; after one of G's disambiguation symbols, they no longer may.
_BETWEEN_WORDS, _BEFORE_WORD = 0, 1

# The cost of doing without a delimiter that is due, where there is no frame for it.
_UNMARKED = 150.0
_FEW_TOKENS = 100  # An arc for each pair of so many is faster to search than a hub.


def build_l(
    words: Sequence[str],
    pronunciations: Mapping[str, Pronunciations],
    topology: HmmTopology,
    costs: GraphCosts,
    num_grammar_auxiliaries: int,
) -> tuple[Fst, int]:
    """L from phones in their roles to words, and how many disambiguation symbols it reads.

    A word without pronunciations gets no path. G's symbols come first and pass through; the next
    end homophones, and the last begin the tokens that may be several spoken words.
    """
    auxiliary = first_auxiliary(topology)
    own = auxiliary + num_grammar_auxiliaries
    labels = {phone: phone_label(index, 0) for index, phone in enumerate(topology.phones)}
    paths, silence = _Paths(), labels[topology.fillers[0]] + Role.FILLER
    if topology.delimiter:
        after = paths.after_word = paths.new_state()
        paths.add(after, after, [silence], EPSILON, costs.silence)
        paths.add(after, _BETWEEN_WORDS, [labels[topology.delimiter] + Role.FILLER], EPSILON, 0.0)
        paths.ends.append(after)

    said = {label: pronunciations.get(word, ()) for label, word in enumerate(words)}
    tokens = {label: ways for label, ways in said.items() if isinstance(ways, Readings)}
    entries = [(label, way) for label, ways in said.items() if label not in tokens for way in ways]
    totals = Counter(entry.phones for _, entry in entries)
    unused = totals.copy()
    for word, entry in entries:
        path = [labels[phone] for phone in entry.phones]
        path[0] += Role.BEGIN
        path[-1] += Role.END  # Which, with BEGIN, makes SINGLE.
        if totals[entry.phones] > 1:
            unused[entry.phones] -= 1
            path.append(own + unused[entry.phones])
        paths.add_word(path, word, costs.word + costs.grammar_weight * entry.cost)

    fillers = [([silence], costs.silence)]
    fillers += [([labels[noise] + Role.FILLER], costs.noise) for noise in topology.fillers[1:]]
    for sound in _HESITATIONS:
        if all(phone in labels for phone, _ in sound):
            fillers.append(([labels[phone] + role for phone, role in sound], costs.hesitation))
    for path, cost in fillers:
        if cost < inf:
            paths.add(_BETWEEN_WORDS, _BETWEEN_WORDS, path, EPSILON, cost)

    for k in range(num_grammar_auxiliaries):
        for source in (_BETWEEN_WORDS, _BEFORE_WORD):
            paths.add(source, _BEFORE_WORD, [auxiliary + k], len(words) + k, 0.0)

    for k, token in enumerate(token for token in OPEN_SPEECH if token in words):
        # The symbol before each further phone leaves a hub, and so n arcs instead of n squared.
        inside, hub = paths.new_state(), paths.new_state()
        paths.add(inside, hub, [own], EPSILON, 0.0)
        paths.add(inside, paths.after_word, [own + 1], EPSILON, 0.0)
        for phone, label in labels.items():
            paths.add(hub, inside, [label + Role.ANY], EPSILON, costs.any_phone)
            if phone not in topology.fillers:
                cost = costs.word + costs.any_phone
                paths.add_word([label + Role.ANY_BEGIN, own + k], words.index(token), cost, inside)

    endings, numbers = max([2, *totals.values()]), disambiguate(tokens)
    states = _ReadingStates(paths, labels, costs, labels[topology.fillers[0]] + Role.PAUSE)
    for word, readings in tokens.items():
        # The symbol comes first, so that tokens which end alike can share their ends.
        paths.add_word([own + endings + numbers[word]], word, costs.word, states.first(readings))

    unused_symbol = own + endings + max(numbers.values(), default=-1) + 1
    if has_spellings(words):
        passed = [([auxiliary + k], len(words) + k) for k in range(num_grammar_auxiliaries)]
        cut_off = _add_spellings(paths, words, labels, unused_symbol, costs.word)
        if cut_off != paths.after_word:
            paths.ends.append(cut_off)
            for way in (*passed, ([silence], EPSILON)):
                paths.add(cut_off, cut_off, *way, 0.0)
        if topology.delimiter:  # None is due after the last word, though G's symbols may be.
            paths.ends.append(last := paths.new_state())
            for source, way in product((paths.after_word, last), passed):
                paths.add(source, last, *way, 0.0)
        if paths.start != _BETWEEN_WORDS:
            for way in (*passed, ([silence], EPSILON)):
                paths.add(paths.start, paths.start, *way, 0.0)
            paths.add(paths.start, _BETWEEN_WORDS, [own], EPSILON, 0.0)
    elif topology.delimiter:
        paths.add(paths.after_word, _BETWEEN_WORDS, [unused_symbol], EPSILON, _UNMARKED)
    is_used = has_spellings(words) or topology.delimiter is not None
    return paths.fst(), unused_symbol + is_used - auxiliary


def _add_spellings(
    paths: "_Paths", words: Sequence[str], labels: Mapping[str, int], symbol: int, cost: float
) -> int:
    """`<unk>` as any tokens, each of which writes a symbol of its own. Those end `words`.

    Speech may be clipped in the middle of a word. So if pieces mark a word's start, L gets a start
    of its own; and if they mark its end, the state that is returned follows a word without one.
    """
    unknown = words.index(UNKNOWN)
    tokens = [word.removeprefix(UNKNOWN) for word in words[unknown + 1 :]]
    first = clipped = paths.new_state()
    paths.add_word([symbol], unknown, cost, first)
    if any(token.startswith(WORD_START) for token in tokens):
        paths.start, clipped = paths.new_state(), paths.new_state()
        paths.add(paths.start, clipped, [symbol], unknown, cost)
    marks_ends = any(token.endswith(WORD_END) for token in tokens)
    cut_off = paths.new_state() if marks_ends else paths.after_word
    inside = hub = paths.new_state()
    if len(tokens) > _FEW_TOKENS:
        paths.add(inside, hub := paths.new_state(), [symbol], EPSILON, 0.0)
    for word, token in enumerate(tokens, unknown + 1):
        label, starts, ends = labels[token], token.startswith(WORD_START), token.endswith(WORD_END)
        source, target = first if starts else clipped, paths.after_word if ends else cut_off
        if not ends:
            paths.add(source, inside, [label + Role.BEGIN], word, 0.0)
        if token not in (WORD_START, WORD_END):
            paths.add(source, target, [label + Role.SINGLE], word, 0.0)
        if not (starts or ends):
            paths.add(hub, inside, [label + Role.INTERNAL], word, 0.0)
        if not starts:
            paths.add(hub, target, [label + Role.END], word, 0.0)
    return cut_off


class _ReadingStates:
    """L's states for those of `Readings`. A pause may come between any two spoken words."""

    def __init__(
        self, paths: "_Paths", labels: Mapping[str, int], costs: GraphCosts, pause: int
    ) -> None:
        self._paths, self._labels, self._costs, self._pause = paths, labels, costs, pause
        self._inner: dict[Readings, int] = {}
        self._spelled: dict[tuple[tuple[str, ...], bool], list[int]] = {}

    def first(self, readings: Readings) -> int:
        return self._add(readings, is_first=True)

    def _add(self, readings: Readings, is_first: bool) -> int:
        paths, weight = self._paths, self._costs.grammar_weight
        state = paths.new_state()
        if not is_first and self._costs.silence < inf:
            paths.add(state, state, [self._pause], EPSILON, self._costs.silence)
        for word, cost, after in readings.arcs:
            if after.arcs and after not in self._inner:
                self._inner[after] = self._add(after, is_first=False)
            for variant in word.variants:
                path, total = self._spell(variant.phones, is_first), weight * (cost + variant.cost)
                if after.arcs:
                    paths.add(state, self._inner[after], path, EPSILON, total)
                if after.is_final:
                    paths.add(state, paths.after_word, path, EPSILON, total)
        return state

    def _spell(self, phones: tuple[str, ...], is_first: bool) -> list[int]:
        path = self._spelled.get((phones, is_first))
        if path is None:
            path = self._spelled[phones, is_first] = [self._labels[phone] for phone in phones]
            if len(path) == 1:
                path[0] += Role.SINGLE if is_first else Role.PART_SINGLE
            else:
                path[0] += Role.BEGIN if is_first else Role.PART_BEGIN
                path[-1] += Role.END
        return path


class _Paths:
    """Chains of arcs between given states, with the output and the cost on the first."""

    def __init__(self) -> None:
        self._num_states, self.start, self.after_word = 2, _BETWEEN_WORDS, _BETWEEN_WORDS
        self.ends = [_BETWEEN_WORDS, _BEFORE_WORD]
        self._labels: list[int] = []
        self._paths: list[tuple[int, int, int, int, bool]] = []
        self._costs: list[float] = []

    def new_state(self) -> int:
        self._num_states += 1
        return self._num_states - 1

    def add(
        self,
        source: int,
        target: int,
        labels: list[int],
        output: int,
        cost: float,
        word: bool = False,
    ) -> None:
        self._labels += labels
        self._paths.append((source, target, len(labels), output, word))
        self._costs.append(cost)

    def add_word(
        self, labels: list[int], word: int, cost: float, target: int | None = None
    ) -> None:
        target = self.after_word if target is None else target
        self.add(_BETWEEN_WORDS, target, labels, word, cost, word=True)

    def fst(self) -> Fst:
        sources, targets, lengths, outputs, is_word = np.array(self._paths).reshape(-1, 5).T
        count = len(self._labels)
        first = np.cumsum(lengths) - lengths
        # Arc i of path p leads to state i - p among the new ones, unless it is the path's last.
        target = self._num_states + np.arange(count) - np.repeat(np.arange(len(first)), lengths)
        source = target - 1
        source[first], target[first + lengths - 1] = sources, targets
        output, cost = np.zeros(count, np.int64), np.zeros(count)
        output[first], cost[first] = outputs, self._costs
        again = first[is_word.astype(bool)]
        arcs = np.append(np.arange(count), again)
        finals = np.full(self._num_states + count - len(first), inf)
        finals[self.ends] = 0
        return Fst.from_arcs(
            self.start,
            finals,
            np.append(source, np.full(len(again), _BEFORE_WORD)),
            target[arcs],
            np.array(self._labels)[arcs],
            output[arcs],
            cost[arcs],
        )
