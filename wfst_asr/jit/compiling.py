"""From a Python function to a self-contained LLVM module. Imported only on a cache miss."""

from collections.abc import Callable, Iterator
from functools import reduce
from itertools import count, islice
from typing import Any

import llvmlite.binding as llvm
import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from wfst_asr.jit.arguments import DATA_FIELD, FAILED, SHAPE_FIELD
from wfst_asr.jit.inference import infer, kernel_options
from wfst_asr.jit.intrinsics import ENTRY, WORD
from wfst_asr.jit.lowering import Unit


def compile_entry(
    function: Callable[..., Any], layout: Any, result: str | None, symbol: str, machine: Any
) -> Any:
    """A module whose one export, `symbol`, reads arguments from words and runs the function."""
    with kernel_options():
        unit = Unit()
        _define_entry(unit, function, tuple(_numba_type(layout)), result, symbol)
        module = unit.link()
    for value in [*module.functions, *module.global_variables]:
        if value.name != symbol and not value.is_declaration:
            value.linkage = "internal"
    _optimize(module, machine)
    for value in module.functions:
        if value.is_declaration and value.name.startswith(("numba_", "NRT_", "Py", "_Py")):
            raise TypeError(f"the kernel {function.__name__} needs the runtime's {value.name}")
    return module


def _define_entry(unit: Unit, function: Any, kinds: Any, result: str | None, symbol: str) -> None:
    entry = ir.Function(unit.module, ENTRY, symbol)
    builder = ir.IRBuilder(entry.append_basic_block())
    words = _words(builder, entry.args[0])
    values = [_read(unit.context, builder, kind, words) for kind in kinds]
    failed, answer = unit.call(builder, function, kinds, values)
    if result:
        kind = types.float64 if result == "float" else types.int64
        answer = unit.context.cast(builder, answer, infer(function, kinds).result, kind)
    builder.ret(
        builder.select(failed, WORD(FAILED), builder.bitcast(answer, WORD) if result else WORD(0))
    )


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
    model = context.data_model_manager[kind]
    array = model.get_value_type()(None)
    for name, value in {
        "nitems": reduce(builder.mul, shape, WORD(1)),
        "itemsize": strides[-1],
        "data": data,
        "shape": cgutils.pack_array(builder, shape, WORD),
        "strides": cgutils.pack_array(builder, strides[1:], WORD),
    }.items():
        array = model.set(builder, array, value, name)
    return array
