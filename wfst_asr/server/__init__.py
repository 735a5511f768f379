"""The server: Vosk's WebSocket protocol, Wyoming, HTTP and the workbench."""

from importlib.util import find_spec

from wfst_asr.errors import MissingDependencyError

_LIBRARIES = "prometheus_client python_multipart starlette uvicorn websockets wyoming"

if _missing := [name for name in _LIBRARIES.split() if find_spec(name) is None]:
    raise MissingDependencyError(
        f"the server needs {', '.join(_missing)}; install that with: pip install 'wfst-asr[server]'"
    )
