"""Home Assistant's sentence templates. hassil parses them and gives meaning; here they become G."""

from wfst_asr.errors import needing_extra

with needing_extra("intents", "reading sentence templates"):
    import hassil  # noqa: F401
