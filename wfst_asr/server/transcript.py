"""The text that Home Assistant's matcher is given."""

from wfst_asr.grammar import Grammar
from wfst_asr.recognition import Recognizer, Result


def transcript(recognizer: Recognizer, result: Result) -> str:
    """With names as the grammar or its lists have them. Empty unless the result is accepted."""
    language = recognizer.language
    if result.text and result.mode == "voice" and isinstance(language, Grammar):
        return language.as_written(result.text)
    return result.text
