"""A lexicon's phones in an acoustic model's spelling."""

from collections.abc import Iterable

ENGLISH_PHONES = (
    *("AA", "AE", "AH", "AO", "AW", "AY", "EH", "ER", "EY", "IH", "IY", "OW", "OY", "UH", "UW"),
    *("B", "CH", "D", "DH", "F", "G", "HH", "JH", "K", "L", "M", "N", "NG", "P", "R", "S", "SH"),
    *("T", "TH", "V", "W", "Y", "Z", "ZH"),
)
_STRESS = ("0", "1", "2")
# A model trained on a small English corpus lacks a few phones, and every model adds noises.
_ENGLISH_SHARE = 0.75


class PhoneSet(dict[str, str | None]):
    """Maps a phone as written to the model's name for it, or to None if the model lacks it."""

    def __init__(self, names: Iterable[str]) -> None:
        self.names = tuple(dict.fromkeys(names))
        super().__init__({name: name for name in self.names})
        self._by_lower: dict[str, str | None] = {}
        for name in self.names:
            self._by_lower[name.lower()] = None if name.lower() in self._by_lower else name
        self._has_stress = any(map(_is_stressed, self.names))

    def __missing__(self, phone: str) -> str | None:
        name = self._by_lower.get(phone.lower())
        if name is None and not self._has_stress and _is_stressed(phone):
            name = self[phone[:-1]]
        self[phone] = name
        return name

    def spell(self, phones: Iterable[str]) -> tuple[str, ...]:
        """The model's names for these phones, or nothing if it lacks one."""
        names = tuple([self[phone] or "" for phone in phones])
        return names if all(names) else ()

    def s_ending(self, last: str) -> tuple[str, ...]:
        """How the s of an English plural or possessive sounds after this phone."""
        if last.upper() in ("S", "Z", "SH", "ZH", "CH", "JH"):
            return self.spell(("IH0", "Z"))
        return self.spell("S" if last.upper() in ("P", "T", "K", "F", "TH") else "Z")

    def is_english(self) -> bool:
        """Whether these are, by and large, the phones of CMU's English dictionary."""
        shared = sum(self[phone] is not None for phone in ENGLISH_PHONES)
        spoken = sum(not name.startswith(("+", "<", "[")) for name in self.names)
        return shared >= _ENGLISH_SHARE * max(len(ENGLISH_PHONES), spoken)

    def suits_cmudict(self) -> bool:
        """True also of a model for a few words, all of whose phones are that dictionary's."""
        spoken = {name.upper() for name in self.names if name[0].isalpha()} - {"SIL"}
        return self.is_english() or (bool(spoken) and spoken.issubset(ENGLISH_PHONES))


def _is_stressed(phone: str) -> bool:
    return phone.endswith(_STRESS) and phone[:-1].isalpha()
