"""JSGF for strings of a given length: <afterN> is what may follow once N symbols have been said.

Each function defines <string>, from the rules of pin.gram, spelling.gram or dtmf/digits.gram.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

_RARE = 1000  # The odds against a pair, which digits said one by one can pass for.


@dataclass(frozen=True)
class Lengths:
    least: int
    most: int | None

    def rules(self, write: Callable[[int], dict[str, str]]) -> str:
        """The rules that `write` gives for each count. Without a bound, the last count repeats."""
        lines = ["<string> = <after0>;"]
        for said in range((self.most or self.least) + 1):
            lines += [f"<{name}{said}> = {body};" for name, body in write(said).items()]
        return "\n".join(lines)

    def at(self, name: str, more: int = 0, *, said: int) -> str:
        said += more
        if self.most is None:
            return f"<{name}{min(said, self.least)}>"
        return f"<{name}{said}>" if said <= self.most else "<VOID>"

    def end(self, said: int, words: str = "<NULL>") -> str:
        """Words that are the last, if they bring the string to a length that is allowed."""
        return words if self.least <= said <= (self.most or said) else "<VOID>"


def symbols(lengths: Lengths, groups: dict[str, int]) -> str:
    """`groups` gives the number of symbols that each rule stands for."""
    if lengths == Lengths(1, None):
        return f"<string> = ({' | '.join(f'<{group}>' for group in groups)})+;"

    def write(said: int) -> dict[str, str]:
        ways = [
            f"<{group}> {lengths.at('after', size, said=said)}" for group, size in groups.items()
        ]
        return {"after": " | ".join([*ways, lengths.end(said)])}

    return lengths.rules(write)


def digits(lengths: Lengths) -> str:
    """Digits one by one, doubled or tripled, and perhaps pairs or a round number at the end.

    "Eight two four" sounds much like "eighty four", which would hide a digit too many. So only
    pairs follow such a pair, and "twenty one" is never 201.
    """

    def write(said: int) -> dict[str, str]:
        on = partial(lengths.at, said=said)
        rounded = (
            f"{lengths.end(said + 2, '<hundred>')} | "
            f"{lengths.end(said + 3, '(<thousand> | <thousand_and>)')}"
        )
        return {
            **_single_digits(lengths, said),
            "after": f"/{_RARE}/ ({on('unit', 1)} | {on('plain')}) | "
            f"/1/ (<teen> {on('scaled', 2)} | {on('tens', 2)})",
            "scaled": f"/{_RARE}/ {on('after')} | /1/ ({rounded})",
            "tens": f"<tens> (<1_to_9> | <no_units>) {on('pairs')}",
            "pairs": f"{on('tens', 2)} | <other_pair> {on('pairs', 2)} | {lengths.end(said)} | "
            + rounded,
        }

    return lengths.rules(write)


def phone_digits(lengths: Lengths) -> str:
    """As `digits`, but in groups: digits go on after a pair, and after "hundred"."""

    def write(said: int) -> dict[str, str]:
        on = partial(lengths.at, said=said)
        pair = f"<teen> {on('scaled', 2)} | <tens> ({on('unit', 2)} | <no_units> {on('other', 2)})"
        return {
            **_single_digits(lengths, said),
            "after": f"{on('unit', 1)} | {on('other')}",
            "other": f"/{_RARE}/ {on('plain')} | /1/ ({pair})",
            "scaled": f"/100/ {on('after')} | /10/ <hundred> ({on('unit', 3)} | {on('plain', 2)}) "
            f"| /1/ {lengths.end(said + 3, '<thousand>')}",
        }

    return lengths.rules(write)


def _single_digits(lengths: Lengths, said: int) -> dict[str, str]:
    """<plainN> does not begin with 1 to 9. The others say the digit that brings the count to N."""
    on = partial(lengths.at, said=said)
    repeated = f"<double> {on('digit', 2)} | <triple> {on('digit', 3)}"
    return {
        "plain": f"{on('zero', 1)} | {repeated} | {lengths.end(said)}",
        "digit": f"{on('zero')} | {on('unit')}",
        "zero": f"<zero> {on('after')}",
        "unit": f"<1_to_9> {on('scaled')}",
    }
