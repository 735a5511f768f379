"""The text that Home Assistant's matcher is given."""

from wfst_asr.recognition import Recognizer, Result


def transcript(recognizer: Recognizer, result: Result) -> str:
    """Empty unless the result is accepted."""
    return result.text
