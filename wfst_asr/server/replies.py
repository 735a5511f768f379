"""Results as Vosk's clients read them, with our own fields beside Vosk's."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from wfst_asr.recognition import Result
from wfst_asr.server.config import Config

Reply = dict[str, Any]

_OURS = ("status", "accepted", "slots", "value", "tags", "confidence", "slot_confidences", "mode")
_REFUSED = ("rejected", "incomplete", "too_long")


def final(results: Sequence[Result], config: Config) -> Reply:
    """One reply for all the utterances that a chunk ends, since clients read only one."""
    each = [_of(result, config) for result in results or [Result("no_speech")]]
    if len(each) == 1:
        return each[0]
    accepted = [reply for reply in each if reply["accepted"]]
    merged = {**(accepted or each)[-1], "utterances": each}
    if len(accepted) > 1:
        merged["text"] = " ".join(reply["text"] for reply in accepted)
        if words := [word for reply in accepted for word in reply.get("result", ())]:
            merged["result"] = words
        if "alternatives" in merged:
            merged["alternatives"] = [_best(merged)]
    return merged


def _of(result: Result, config: Config) -> Reply:
    reply: Reply = {"text": result.text}
    if result.status in _REFUSED:
        reply["text"] = config.get("rejected_text") or ""
    if config["words"] and result.words:
        reply["result"] = [
            {"conf": word.confidence, "end": word.end, "start": word.start, "word": word.word}
            for word in result.words
        ]
    reply |= {name: getattr(result, name) for name in (*_OURS, "start", "end")}
    if count := config.get("max_alternatives"):
        # Vosk's clients act on the first of these, so a rejection must list no sentence there.
        others = result.alternatives[1:count] if result.accepted else ()
        reply["alternatives"] = [_best(reply)] + [
            {"text": other.text, "confidence": other.probability * result.confidence}
            for other in others
            if other.text
        ]
        reply["nbest"] = [asdict(each) for each in result.alternatives[:count] if each.text]
    return reply


def _best(reply: Reply) -> Reply:
    return {name: reply[name] for name in ("text", "confidence", "result") if name in reply}
