"""The cache of compiled kernels, and loading them into the process."""

import hashlib
import logging
from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from wfst_asr.errors import FileError
from wfst_asr.storage import atomic_write, cache_folder

log = logging.getLogger(__name__)

_DIGEST_SIZE = hashlib.sha256().digest_size


def load(
    function: Callable[..., Any], layout: Hashable, result: str | None, ingredients: Iterable[str]
) -> int:
    """The address of the kernel's entry for these argument types; compiled if it is not cached."""
    import llvmlite.binding as llvm

    key = hashlib.sha256(repr((function.__qualname__, layout, _processor())).encode())
    for item in [*sorted(map(str, Path(__file__).parent.glob("*.py"))), *ingredients]:
        key.update(item.encode() if item.startswith("=") else _source(item))
    symbol = f"{function.__name__.strip('_')}_{key.hexdigest()[:24]}"
    path = cache_folder() / "kernels" / symbol
    code = _read_whole(path)
    if code is None:
        _announce()
        from wfst_asr.jit.compiling import compile_entry

        code = _target_machine().emit_object(compile_entry(function, layout, result, symbol))
        with suppress(OSError, FileError):  # Without a cache, every run compiles.
            path.parent.mkdir(parents=True, exist_ok=True)
            with atomic_write(path) as file:
                file.write(hashlib.sha256(code).digest() + code)
    engine = _engine()
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    return engine.get_function_address(symbol)


def _read_whole(path: Path) -> bytes | None:
    try:
        data = path.read_bytes()
    except OSError:
        return None
    digest, code = data[:_DIGEST_SIZE], data[_DIGEST_SIZE:]
    return code if hashlib.sha256(code).digest() == digest else None


@cache
def _announce() -> None:
    log.info("compiling kernels for this processor; later runs take them from %s", cache_folder())


@cache
def _source(path: str) -> bytes:
    return Path(path).read_bytes()


@cache
def _processor() -> tuple[str, str, str]:
    import llvmlite.binding as llvm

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
