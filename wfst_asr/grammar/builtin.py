"""The ready-made grammars of `grammars/`, by name."""

import re
from functools import cache
from pathlib import Path

from wfst_asr import storage
from wfst_asr.errors import GrammarError

MAX_PIN_LENGTH = 100


@cache
def paths() -> dict[str, Path]:
    return {path.stem: path for path in sorted(storage.packaged("grammars").glob("*.gram"))}


def is_builtin(name: str) -> bool:
    return name.partition(":")[0].strip().lower() in paths()


def source(name: str) -> str:
    """The JSGF of a built-in grammar, with what follows the name's colon worked in."""
    stem, colon, argument = name.lower().replace(" ", "").partition(":")
    text = storage.read_text(paths()[stem.strip()])
    if not colon:
        return text
    if stem != "pin":
        raise GrammarError(f"the built-in grammar {stem} takes nothing after its name")
    return re.sub(r"(?m)^<digits> = .*$", _counted_digits(argument), text)


def _counted_digits(lengths: str) -> str:
    """Rules that count: <afterN> is what may follow once N digits have been said."""
    found = re.fullmatch(r"(\d{1,9})(?:-(\d{1,9}))?", lengths)
    least, most = (int(found[1]), int(found[2] or found[1])) if found else (0, 0)
    if not 1 <= least <= most <= MAX_PIN_LENGTH:
        raise GrammarError(
            f"pin:{lengths} is no length of a PIN; write pin:4, or pin:3-6 for a range, "
            f"with lengths from 1 to {MAX_PIN_LENGTH}"
        )
    rules = ["<digits> = <after0>;"]
    for said in range(most + 1):
        ways = [
            f"<{group}> <after{said + size}>"
            for size, group in enumerate(("digit", "double", "triple"), 1)
            if said + size <= most
        ]
        rules.append(f"<after{said}> = {' | '.join(ways + ['<NULL>'] * (said >= least))};")
    return "\n".join(rules)
