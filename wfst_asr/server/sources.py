"""What a client may ask to have compiled. None of it can name a file."""

from dataclasses import dataclass
from typing import Any, Literal

from wfst_asr.errors import UsageError
from wfst_asr.grammar import Grammar
from wfst_asr.grammar.formats.builtin import is_builtin, paths
from wfst_asr.recognition import Recognizer
from wfst_asr.recognition.model import Model
from wfst_asr.recognition.spotting.spotter import Spotter

# Vosk makes a bigram model of a list, which prefers its phrases and takes their words in any order.
_PHRASE_LIST = "#JSGF V1.0; grammar list; public <list> = /10/ <phrase> | /1/ <word>+;"
_UNKNOWN = "[unk]"  # Vosk's way to ask for rejection.


@dataclass(frozen=True)
class Source:
    """A name is that of a served recognizer, or else of a ready-made grammar."""

    kind: Literal["name", "text", "phrases", "keywords"]
    parts: tuple[str, ...]

    def check_ready_made(self, served: list[str]) -> None:
        if self.kind == "name" and not is_builtin(self.parts[0]):
            raise UsageError(
                f"there is no grammar {self.parts[0]!r:.60}; this server has {', '.join(served)}, "
                f"the ready-made ones are {', '.join(paths())}, and your own goes in grammar_text"
            )

    def build(self, keywords: dict[str, Any], model: Model) -> Recognizer | Spotter:
        """`keywords` are those of `Recognizer`."""
        if self.kind == "keywords":
            return Spotter(self.parts, model=model, lexicon=keywords.get("lexicon"))
        return Recognizer(self._grammar(), model=model, **keywords)

    def _grammar(self) -> Grammar:
        if self.kind == "text":
            return Grammar.from_text(self.parts[0])
        if self.kind == "name":
            self.check_ready_made([])
            return Grammar.load(self.parts[0])
        phrases = [kept for each in self.parts if (kept := each.replace(_UNKNOWN, " ").strip())]
        if not phrases:
            raise UsageError("the phrase_list has no words")
        words = sorted({word for each in phrases for word in each.split() if _is_word(word)})
        return Grammar.from_text(_PHRASE_LIST, lists={"phrase": phrases, "word": words})


def _is_word(token: str) -> bool:
    return any(map(str.isalnum, token))
