"""Home Assistant's sentence templates. hassil parses them and gives meaning; here they become G."""

from wfst_asr.errors import MissingDependencyError

try:
    import hassil  # noqa: F401
except ImportError as error:
    raise MissingDependencyError(
        'sentence templates need hassil; install the extra intents: pip install ".[intents]"'
    ) from error
