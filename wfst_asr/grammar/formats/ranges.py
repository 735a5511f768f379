"""JSGF for a range of English numbers, in as many rules as the bounds have digits.

The rules are built from those of number.gram and ordinal.gram that hold one word each.
"""

LARGEST = 10**12 - 1

_SCALES = (10**9, 10**6, 1000, 100)
_IN_HUNDREDS = 1100, 9999  # From "eleven hundred" on.


def rules(least: int, most: int, *, ordinal: bool) -> str:
    """Defines <range>, and for cardinals <idiom>."""
    writer = _Writer(ordinal)
    ways = []
    if most > 0:
        ways.append(writer.whole(max(least, 1), most))
    if least <= 0 <= most:
        ways.append("<0>")
    if least < 0:
        ways.append(f"<minus> {writer.whole(max(-most, 1), -least)}")
    writer.rules["<range>"] = ways
    writer.rules["<idiom>"] = ([] if ordinal else writer.idioms(least, most)) or ["<VOID>"]
    return "\n".join(f"{name} = {' | '.join(ways)};" for name, ways in writer.rules.items())


def key_rules(least: int, most: int) -> str:
    """Defines <range> from the keys of dtmf/digits.gram. No number has a zero before it."""
    ways = [
        _keys(str(max(least, 10 ** (size - 1) * (size > 1))), str(min(most, 10**size - 1)))
        for size in range(len(str(least)), len(str(most)) + 1)
    ]
    return f"<range> = {' | '.join(ways)};"


def _keys(least: str, most: str) -> str:
    """The strings between two of one length."""
    if not least.strip("0") and not most.strip("9"):
        return " ".join(["<key>"] * len(least)) or "<NULL>"
    scale = 10 ** (len(least) - 1)
    ways = []
    for first, final, low, high in by_quotient(int(least), int(most), scale):
        heads = " | ".join(f"<{key}>" for key in range(first, final + 1))
        ways.append(f"({heads}) {_keys(str(scale + low)[1:], str(scale + high)[1:])}")
    return f"({' | '.join(ways)})"


def by_quotient(least: int, most: int, scale: int) -> list[tuple[int, int, int, int]]:
    """The range as at most three blocks: the bounds of a quotient, then of a remainder."""
    (first, low), (last, high) = divmod(least, scale), divmod(most, scale)
    if first == last:
        return [(first, last, low, high)]
    blocks = []
    if low > 0:
        blocks.append((first, first, low, scale - 1))
        first += 1
    if high < scale - 1:
        blocks.append((last, last, 0, high))
        last -= 1
    return blocks + [(first, last, 0, scale - 1)] * (first <= last)


class _Writer:
    """In an ordinal, only the last word differs: `last` says that a part ends the number."""

    def __init__(self, ordinal: bool) -> None:
        self.ordinal = ordinal
        self.rules: dict[str, list[str]] = {}

    def word(self, number: int, last: bool) -> str:
        return f"<{number}th>" if last and self.ordinal else f"<{number}>"

    def whole(self, least: int, most: int) -> str:
        ways = [self.between(least, most, True)]
        low, high = max(least, _IN_HUNDREDS[0]), min(most, _IN_HUNDREDS[1])
        if low <= high:
            ways += self.scaled(low, high, 100, True)
        return f"({' | '.join(ways)})"

    def idioms(self, least: int, most: int) -> list[str]:
        ways = [rule for rule, n in (("<none>", 0), ("<dozen>", 12)) if least <= n <= most]
        if least <= 999 and most > 100:
            for first, final, low, high in by_quotient(max(least, 100), min(most, 999), 100):
                hundreds = f"{self.between(first, final, False)} <unsaid_hundred>"
                if high >= 10:
                    ways.append(f"{hundreds} {self.between(max(low, 10), high, False)}")
                if high and low < 10:
                    ways.append(f"{hundreds} oh {self.between(max(low, 1), min(high, 9), False)}")
        return ways

    def between(self, least: int, most: int, last: bool) -> str:
        name = f"<{least}_to_{most}{'th' * (last and self.ordinal)}>"
        if name not in self.rules:
            scale = next((scale for scale in _SCALES if scale <= most), None)
            if scale is None:
                self.rules[name] = self.below_hundred(least, most, last)
            else:
                smaller = [self.between(least, scale - 1, last)] if least < scale else []
                self.rules[name] = smaller + self.scaled(max(least, scale), most, scale, last)
        return name

    def below_hundred(self, least: int, most: int, last: bool) -> list[str]:
        ways = [self.word(n, last) for n in range(least, most + 1) if n < 20 or n % 10 == 0]
        if most > 20:
            for first, final, low, high in by_quotient(max(least, 20), most, 10):
                tens = " | ".join(self.word(10 * n, False) for n in range(first, final + 1))
                if high:
                    ways.append(f"({tens}) {self.between(max(low, 1), high, last)}")
        return ways

    def scaled(self, least: int, most: int, scale: int, last: bool) -> list[str]:
        ways = []
        for first, final, low, high in by_quotient(least, most, scale):
            count = self.between(first, final, False)
            if first == 1:
                count = f"({count} | a {{add=1}})"
            endings = [self.word(scale, last)] if low == 0 else []
            if high:
                rest = self.between(max(low, 1), high, last)
                if low < 100:
                    rest += f" | and {self.between(max(low, 1), min(high, 99), last)}"
                endings.append(f"{self.word(scale, False)} ({rest})")
            if self.ordinal and last and first == 1 and low == 0:
                ways.append(self.word(scale, last))  # "The hundredth".
            ways.append(f"{count} ({' | '.join(endings)})")
        return ways
