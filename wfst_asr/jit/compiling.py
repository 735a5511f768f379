"""From a Python function to a self-contained LLVM module. Imported only on a cache miss."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache, reduce
from itertools import count, islice
from typing import Any

import llvmlite.binding as llvm
import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload

from wfst_asr.jit.arguments import DATA_FIELD, FAILED, SHAPE_FIELD
from wfst_asr.jit.intrinsics import ENTRY, WORD

# Without numba's runtime there is no allocation, and so no reference counting in inner loops.
_OPTIONS = {"_nrt": False, "error_model": "numpy"}
# Numba optimizes and assembles every copy of a body, so none is made for a wrapper: helpers get no
# wrapper, and the entry is inlined into its own only by `_optimize`.
_HELPER_OPTIONS = _OPTIONS | {"forceinline": True, "no_cfunc_wrapper": True}


def compile_entry(
    kernel: Any, helpers: Iterable[Any], layout: Any, result: str | None, symbol: str, machine: Any
) -> Any:
    """A module whose one export, `symbol`, reads arguments from words and runs the kernel."""
    for helper in helpers:
        _register(helper)
    compiled = numba.cfunc(types.int64(types.CPointer(types.int64)), **_OPTIONS)(
        _entry(kernel, _numba_type(layout), result)
    )
    module = llvm.parse_assembly(compiled.inspect_llvm())
    module.get_function(compiled.native_name).name = symbol
    for value in [*module.functions, *module.global_variables]:
        if value.name != symbol and not value.is_declaration:
            value.linkage = "internal"
    _optimize(module, machine)
    for value in module.functions:
        if value.is_declaration and value.name.startswith(("numba_", "NRT_", "Py", "_Py")):
            raise TypeError(f"the kernel {kernel.__name__} needs the runtime's {value.name}")
    return module


def checks_bounds() -> bool:
    return bool(numba.config.BOUNDSCHECK)


@cache
def _register(helper: Any) -> None:
    overload(helper, jit_options=_HELPER_OPTIONS, strict=False)(lambda *_a, **_k: helper.function)


def _entry(kernel: Any, arguments: Any, result: str | None) -> Callable[[Any], int]:
    @intrinsic
    def read(_typing: Any, words: Any) -> Any:
        def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
            return _read(context, builder, arguments, _words(builder, values[0]))

        return arguments(words), generate

    @intrinsic
    def as_word(_typing: Any, answer: Any) -> Any:
        def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
            if not result:
                return WORD(0)
            kind = types.float64 if result == "float" else types.int64
            return builder.bitcast(context.cast(builder, values[0], answer, kind), WORD)

        return types.int64(answer), generate

    def entry(words: Any) -> int:
        try:
            return as_word(kernel(*read(words)))
        except Exception:
            return FAILED

    return entry


def _words(builder: Any, first: Any) -> Iterator[Any]:
    return (builder.load(builder.gep(first, [WORD(i)])) for i in count())


def _optimize(module: Any, machine: Any) -> None:
    tuning = llvm.create_pipeline_tuning_options(speed_level=3)
    tuning.loop_vectorization, tuning.slp_vectorization = True, False
    builder = llvm.create_pass_builder(machine, tuning)
    builder.getModulePassManager().run(module, builder)


def _numba_type(layout: Any) -> Any:
    if layout is int:
        return types.int64
    if layout is float:
        return types.float64
    kind, *items = layout
    if kind is np.ndarray:
        return types.Array(numba.from_dtype(items[0]), items[1], "C")
    members = [_numba_type(item) for item in items]
    return types.BaseTuple.from_types(members, None if kind is tuple else kind)


def _read(context: Any, builder: Any, kind: Any, words: Iterator[Any]) -> Any:
    if kind == types.int64:
        return next(words)
    if kind == types.float64:
        return builder.bitcast(next(words), ir.DoubleType())
    if isinstance(kind, types.BaseTuple):
        members = [_read(context, builder, member, words) for member in kind]
        return context.make_tuple(builder, kind, members)
    element = context.get_data_type(kind.dtype)
    fields = list(islice(_words(builder, builder.inttoptr(next(words), *ENTRY.args)), 3))
    data = builder.inttoptr(fields[DATA_FIELD], element.as_pointer())
    sizes = _words(builder, builder.inttoptr(fields[SHAPE_FIELD], *ENTRY.args))
    shape = list(islice(sizes, kind.ndim))
    strides = [WORD(context.get_abi_sizeof(element))]
    for size in reversed(shape):
        strides.insert(0, builder.mul(strides[0], size))
    array = cgutils.create_struct_proxy(kind)(context, builder)
    array.data, array.nitems, array.itemsize = (
        data,
        reduce(builder.mul, shape, WORD(1)),
        strides[-1],
    )
    array.shape = cgutils.pack_array(builder, shape, WORD)
    array.strides = cgutils.pack_array(builder, strides[1:], WORD)
    return array._getvalue()
