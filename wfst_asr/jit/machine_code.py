"""The cache of compiled kernels, and loading them into the process."""

import hashlib
import logging
import os
import sys
from collections.abc import Hashable, Iterable
from contextlib import suppress
from functools import cache
from glob import glob
from pathlib import Path
from types import ModuleType
from typing import Any

import llvmlite
import numpy as np

from wfst_asr.errors import Error, FileError
from wfst_asr.jit.arguments import CHECKS_BOUNDS
from wfst_asr.storage import atomic_write, cache_folder

log = logging.getLogger(__name__)

_DIGEST_SIZE = hashlib.sha256().digest_size
_addresses: dict[str, int] = {}


def load(
    kernel: Any,
    helpers: Iterable[Any],
    layout: Hashable,
    result: str | None,
    ingredients: Iterable[str],
) -> int:
    """The address of the kernel's entry for these argument types; compiled if it is not cached."""
    key = repr((_compiler(), _processor(), describe(layout), result, *ingredients))
    symbol = f"{kernel.__name__.strip('_')}_{hashlib.sha256(key.encode()).hexdigest()[:24]}"
    if symbol in _addresses:
        return _addresses[symbol]
    path = cache_folder() / "kernels" / symbol
    code = _read_whole(path)
    if code is None:
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
        _announce(path.parent)
        from wfst_asr.jit.compiling import checks_bounds, compile_entry

        machine = _target_machine()
        code = machine.emit_object(compile_entry(kernel, helpers, layout, result, symbol, machine))
        if checks_bounds() == CHECKS_BOUNDS:  # Numba can be switched after the key has been read.
            with suppress(FileError), atomic_write(path) as file:
                file.write(_digest(symbol, code) + code)

    import llvmlite.binding as llvm

    engine = _engine()
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    _addresses[symbol] = engine.get_function_address(symbol)
    return _addresses[symbol]


def describe(value: Any) -> str:
    """All of a layout or constant that shapes machine code, the same in every process."""
    if isinstance(value, tuple):
        return f"{describe(type(value))}({', '.join(map(describe, value))})"
    if isinstance(value, np.ndarray):
        return f"{value.dtype} {value.shape} {hashlib.sha256(value.tobytes()).hexdigest()}"
    if callable(value) or isinstance(value, ModuleType):
        return f"{getattr(value, '__name__', '')}{getattr(value, '_fields', '')}"
    # Anything else merely shares its name with an attribute: numba could not compile it in.
    return repr(value) if isinstance(value, (int, float, str, np.generic, np.dtype)) else ""


def _digest(symbol: str, code: bytes) -> bytes:
    return hashlib.sha256(symbol.encode() + code).digest()


def _read_whole(path: Path) -> bytes | None:
    try:
        data = path.read_bytes()
    except OSError:
        return None
    digest, code = data[:_DIGEST_SIZE], data[_DIGEST_SIZE:]
    return code if _digest(path.name, code) == digest else None


@cache
def _announce(folder: Path) -> None:
    if os.access(folder, os.W_OK):
        log.info("compiling kernels for this processor; later runs take them from %s", folder)
    else:
        log.warning(
            "compiling kernels on every run, because %s is not writable; "
            "set WFST_ASR_CACHE to a folder that is",
            folder,
        )


@cache
def _compiler() -> str:
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    # An installed package's record has the version in its name. Reading that through
    # importlib.metadata would take a twentieth of a whole command's time.
    records = {name for folder in sys.path for name in glob("numba-*-info", root_dir=folder or ".")}  # noqa: PTH207
    versions = sorted(records), llvmlite.__version__
    return f"{versions} {CHECKS_BOUNDS} {hashlib.sha256(sources).hexdigest()}"


@cache
def _processor() -> tuple[str, str, str]:
    import llvmlite.binding as llvm

    if sys.maxsize < 2**32:  # Addresses and sizes are read as 64-bit words.
        raise Error("wfst-asr needs a 64-bit Python; on a Raspberry Pi, install the 64-bit system")
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    features = ""
    with suppress(RuntimeError):  # LLVM cannot list them on every platform.
        features = llvm.get_host_cpu_features().flatten()
    return llvm.get_process_triple(), llvm.get_host_cpu_name(), features


def _target_machine() -> Any:
    import llvmlite.binding as llvm

    triple, name, features = _processor()
    target = llvm.Target.from_triple(triple)
    # The relocation models are those that numba chooses for its own cached code.
    reloc = {"x86": "static", "ppc": "pic"}.get(target.name[:3], "default")
    return target.create_target_machine(name, features, opt=3, reloc=reloc, jit=True)


@cache
def _engine() -> Any:
    import llvmlite.binding as llvm

    return llvm.create_mcjit_compiler(llvm.parse_assembly(""), _target_machine())
