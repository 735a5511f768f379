"""Times of day from English to German, by rule: the contrast to the learned transducer."""

from collections.abc import Iterable

import pynini

ENGLISH_HOURS = "one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
GERMAN_HOURS = "eins zwei drei vier fünf sechs sieben acht neun zehn elf zwölf".split()  # noqa: SIM905
MINUTES = {
    "five": "fünf",
    "ten": "zehn",
    "quarter": "viertel",
    "a quarter": "viertel",
    "twenty": "zwanzig",
}
PERIODS = {
    "in the morning": "morgens",
    "in the afternoon": "nachmittags",
    "in the evening": "abends",
    "at night": "nachts",
}


class Clock:
    """`fst` reads English words and writes German ones, both labelled by `symbols`."""

    def __init__(self) -> None:
        self.symbols = pynini.SymbolTable()
        self.symbols.add_symbol("<eps>")

        def one_of(pairs: Iterable[tuple[str, str]]) -> pynini.Fst:
            return pynini.union(*(pynini.cross(*map(self._words, pair)) for pair in pairs))

        def say(english: str, german: str) -> pynini.Fst:
            return one_of([(english, german)])

        hour = one_of(zip(ENGLISH_HOURS, GERMAN_HOURS, strict=True))
        # German counts half an hour toward the next: half past six is "half seven".
        next_hour = one_of(zip(ENGLISH_HOURS, GERMAN_HOURS[1:] + GERMAN_HOURS[:1], strict=True))
        full_hour = one_of(zip(ENGLISH_HOURS, ["ein", *GERMAN_HOURS[1:]], strict=True))
        time = pynini.union(
            full_hour + say("o'clock", "uhr"),
            one_of(MINUTES.items()) + (say("past", "nach") | say("to", "vor")) + hour,
            say("twenty five past", "fünf vor halb") + next_hour,
            say("half past", "halb") + next_hour,
            say("twenty five to", "fünf nach halb") + hour,
        )
        named = say("noon", "mittag") | say("midnight", "mitternacht")
        self.fst = (time + one_of(PERIODS.items()).ques | named).rmepsilon().arcsort("ilabel")

    def pairs(self) -> list[tuple[str, str]]:
        """Every time that the rules know, with its translation."""
        paths = self.fst.paths(input_token_type=self.symbols, output_token_type=self.symbols)
        return sorted((english, german) for english, german, _ in paths.items())

    def translate(self, english: str | pynini.Fst) -> str | None:
        """Text, or an acceptor with a symbol table such as a lattice. None if no rule applies."""
        if isinstance(english, str):
            if not all(map(self.symbols.member, english.split())):
                return None
            source = self._words(english)
        else:
            no_rule = self.symbols.available_key()
            labels = [
                (label, self.symbols.find(word) if self.symbols.member(word) else no_rule)
                for label, word in english.output_symbols()
            ]
            source = english.copy().relabel_pairs(opairs=labels).set_output_symbols(None)
        best = pynini.shortestpath(pynini.compose(source, self.fst))
        return best.project("output").string(self.symbols) if best.num_states() else None

    def _words(self, text: str) -> pynini.Fst:
        for word in text.split():
            self.symbols.add_symbol(word)
        return pynini.accep(text, token_type=self.symbols)
