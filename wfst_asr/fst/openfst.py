"""OpenFst's algorithms, through kaldifst. They may change the machines that they are given."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from math import inf
from pathlib import Path
from typing import Any

import kaldifst

from wfst_asr.errors import FileError
from wfst_asr.fst.arrays import Fst
from wfst_asr.fst.files import from_bytes, to_bytes

OpenFst = Any  # A kaldifst.StdVectorFst.

VERSION: str = kaldifst.__version__
DELTA = 2.0**-14  # In a decoding graph, costs closer than this count as equal.

_FINE = 1e-6  # OpenFst's own tolerance for shortest distances.
_UNROUNDED = 2.0**-26  # Finer than a cost's precision, yet 1e30 divided by it is a float32.
_ACCEPTOR = 1 << 16  # One of OpenFst's property bits.
_DESCRIPTORS = Path("/proc/self/fd")


def to_openfst(fst: Fst) -> OpenFst:
    with _scratch_file() as path:
        path.write_bytes(to_bytes(fst))
        if (machine := kaldifst.StdVectorFst.read(_native(path))) is None:
            raise OSError
        return machine


def from_openfst(machine: OpenFst) -> Fst:
    with _scratch_file() as path:
        # The "const" form is read with no loop over states.
        if not kaldifst.StdConstFst(machine).write(_native(path)):
            raise OSError
        return from_bytes(path.read_bytes())[0]


def trim(fst: Fst) -> Fst:
    """Only the states that lie on complete paths."""
    kaldifst.connect(machine := to_openfst(fst))
    return from_openfst(machine)


def try_determinize(
    acceptor: OpenFst, max_states: int, delta: float = _FINE, beam: float = inf
) -> OpenFst:
    """The acceptor as it is, if it has no deterministic form of under `max_states` states."""
    acceptor.properties(_ACCEPTOR, True)  # OpenFst stops at the limit only once it knows this.
    result = kaldifst.determinize(acceptor, delta=delta, nstate=max_states, weight=_weight(beam))
    return result if result.num_states < max_states else acceptor


def remove_epsilons(machine: OpenFst, delta: float = _FINE, beam: float = inf) -> OpenFst:
    kaldifst.rmepsilon(machine, delta=delta, weight=_weight(beam))
    return machine


def minimize(machine: OpenFst) -> OpenFst:
    """Merge equivalent states, leaving every cost and output label where it is."""
    kaldifst.minimize_encoded(machine, _UNROUNDED)
    return machine


def push_and_minimize(acceptor: OpenFst) -> OpenFst:
    """Move costs as near the start as they can be, and merge equivalent states."""
    kaldifst.connect(acceptor)
    kaldifst.minimize(acceptor, allow_nondet=True)
    return acceptor


def reverse(machine: OpenFst) -> OpenFst:
    return kaldifst.reverse(machine)


def _weight(beam: float) -> str:
    return "" if beam == inf else str(beam)


def _native(path: Path) -> bytes:
    """A name for C++'s file streams, which on Windows take the system's code page."""
    return str(path).encode("mbcs", "replace") if sys.platform == "win32" else os.fsencode(path)


@contextmanager
def _scratch_file() -> Iterator[Path]:
    """kaldifst takes only named files, and a machine may hold secrets such as a list of PINs.

    On Linux the file is in memory. Elsewhere it is in a private folder, for as long as the copy.
    """
    try:
        if hasattr(os, "memfd_create") and _DESCRIPTORS.is_dir():
            with os.fdopen(os.memfd_create("fst"), "rb", buffering=0) as file:
                yield _DESCRIPTORS / str(file.fileno())
        else:
            from tempfile import TemporaryDirectory

            with TemporaryDirectory(prefix="wfst-asr-") as folder:
                yield Path(folder) / "fst"
    except OSError as error:
        raise FileError(
            f"OpenFst cannot use a temporary file ({error.strerror or 'it failed'}); set TMPDIR "
            "to a writable folder with free space and a name in ASCII"
        ) from error
