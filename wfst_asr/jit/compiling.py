"""From a Python function to a self-contained LLVM module. Imported only on a cache miss."""

from collections.abc import Callable, Iterator
from copy import copy
from itertools import count, islice
from typing import Any

import llvmlite.binding as llvm
import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

from wfst_asr.jit.arguments import DATA_FIELD, FAILED, SHAPE_FIELD
from wfst_asr.jit.intrinsics import ENTRY, WORD


class _PlainLibrary(JITCodeLibrary):  # type: ignore[misc]
    """Only links. Numba would optimise and assemble each helper, and again within each caller."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _PlainCompiler(Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Callable[..., Any]) -> Any:
        codegen = copy(self.state.targetctx.codegen())
        codegen.set_env = lambda *_: None  # It would write into machine code, and there is none.
        self.state.library = _PlainLibrary(codegen, function.__qualname__)
        return super().compile_extra(function)


# Without numba's runtime there is no allocation, and so no reference counting in inner loops.
_OPTIONS = {
    "_nrt": False,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "no_cpython_wrapper": True,
    "pipeline_class": _PlainCompiler,
}


def function_type(function: Callable[..., Any]) -> Any:
    dispatcher = numba.njit(forceinline=True, **_OPTIONS)(function)
    _dispatchers.append(dispatcher)  # The type holds only a weak reference.
    return types.Dispatcher(dispatcher)


_dispatchers: list[Any] = []


def compile_entry(
    function: Callable[..., Any], layout: Any, result: str | None, symbol: str, machine: Any
) -> Any:
    """A module whose one export, `symbol`, reads arguments from words and runs the function."""
    arguments = tuple(_numba_type(layout))
    body = numba.njit(arguments, forceinline=True, **_OPTIONS)(function).overloads[arguments]
    module = llvm.parse_assembly(str(_entry(body, result, symbol)))
    module.link_in(body.library._get_module_for_linking(), preserve=True)
    for value in [*module.functions, *module.global_variables]:
        if value.name != symbol and not value.is_declaration:
            value.linkage = "internal"
    _optimize(module, machine)
    for value in module.functions:
        if value.is_declaration and value.name.startswith(("numba_", "NRT_", "Py", "_Py")):
            raise TypeError(f"the kernel {function.__name__} needs the runtime's {value.name}")
    return module


def _entry(body: Any, result: str | None, symbol: str) -> Any:
    context, signature = body.target_context, body.signature
    module = context.create_module(symbol)
    module.data_layout = str(context.target_data)
    entry = ir.Function(module, ENTRY, symbol)
    builder = ir.IRBuilder(entry.append_basic_block())
    words = _words(builder, entry.args[0])
    values = [_read(context, builder, kind, words) for kind in signature.args]
    status, answer = context.call_conv.call_function(
        builder,
        context.declare_function(module, body.fndesc),
        signature.return_type,
        signature.args,
        values,
    )
    if result:
        kind = types.float64 if result == "float" else types.int64
        answer = builder.bitcast(context.cast(builder, answer, signature.return_type, kind), WORD)
    builder.ret(builder.select(status.is_error, WORD(FAILED), answer if result else WORD(0)))
    return module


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
    array = context.make_array(kind)(context, builder)
    shape, steps = (cgutils.pack_array(builder, part, WORD) for part in (shape, strides[1:]))
    context.populate_array(
        array, data=data, shape=shape, strides=steps, itemsize=strides[-1], meminfo=None
    )
    return array._getvalue()
