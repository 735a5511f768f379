"""The LLVM instructions behind `lanes`. Numba's own vectoriser leaves such short loops scalar."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from wfst_asr.jit import lanes
from wfst_asr.jit.arguments import CHECKS_BOUNDS, FAILED
from wfst_asr.jit.lanes import WIDTH

WORD = ir.IntType(64)
ENTRY = ir.FunctionType(WORD, [WORD.as_pointer()])  # From a kernel's arguments to its answer.
_FLOATS = ir.VectorType(ir.FloatType(), WIDTH)
_INTEGERS = ir.VectorType(ir.IntType(32), WIDTH)
_SHORTS = ir.VectorType(ir.IntType(16), WIDTH)
_MANTISSA_BITS = 23
# Adding this leaves the nearest integer in the low bits of the mantissa.
_ROUNDER = _FLOATS(1.5 * 2**_MANTISSA_BITS)

# Least-squares fits at Chebyshev nodes, lowest power first.
# 2**x on [-1/2, 1/2]:
_EXP2 = (0.99999919, 0.69312197, 0.24024981, 0.05591704, 0.00956051)
# log2(1 + x) / x on [sqrt(1/2) - 1, sqrt(2) - 1]:
_LOG2 = (1.44269643, -0.72136404, 0.48062915, -0.35935065, 0.29563360, -0.26950627, 0.17212873)


class _Vector(types.Type):  # type: ignore[misc]
    pass


vector, sums = _Vector("lanes"), _Vector("sums")
register_model(_Vector)(
    lambda manager, kind: models.PrimitiveModel(
        manager, kind, _INTEGERS if kind == sums else _FLOATS
    )
)


def _spread(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if kind == vector:
        return value
    number = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(_FLOATS(None), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _INTEGERS(None))


def _fma(builder: Any, a: Any, b: Any, c: Any) -> Any:
    kind = ir.FunctionType(_FLOATS, [_FLOATS] * 3)
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{WIDTH}f32")
    return builder.call(function, [a, b, c])


def _polynomial(builder: Any, coefficients: Sequence[float], x: Any) -> Any:
    result = _FLOATS(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        result = _fma(builder, result, x, _FLOATS(coefficient))
    return result


def _exp2(builder: Any, x: Any) -> Any:
    rounded = builder.fadd(x, _ROUNDER)
    power = _polynomial(builder, _EXP2, builder.fsub(x, builder.fsub(rounded, _ROUNDER)))
    exponent = builder.shl(builder.bitcast(rounded, _INTEGERS), _INTEGERS(_MANTISSA_BITS))
    return builder.bitcast(builder.add(builder.bitcast(power, _INTEGERS), exponent), _FLOATS)


def _log2(builder: Any, x: Any) -> Any:
    bits = builder.bitcast(x, _INTEGERS)
    root_half = _INTEGERS(0x3F3504F3)
    exponent = builder.ashr(builder.sub(bits, root_half), _INTEGERS(_MANTISSA_BITS))
    mantissa = builder.sub(bits, builder.shl(exponent, _INTEGERS(_MANTISSA_BITS)))
    offset = builder.fsub(builder.bitcast(mantissa, _FLOATS), _FLOATS(1.0))
    ratio = _polynomial(builder, _LOG2, offset)
    return _fma(builder, ratio, offset, builder.sitofp(exponent, _FLOATS))


def _maximum(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _reduce(operation: Callable[..., Any], builder: Any, x: Any) -> Any:
    step = WIDTH
    while step := step // 2:
        partners = _INTEGERS([lane ^ step for lane in range(WIDTH)])
        x = operation(builder, x, builder.shuffle_vector(x, x, partners))
    return builder.extract_element(x, ir.IntType(32)(0))


def _define(function: Any, typer: Callable[..., Any], generate: Callable[..., Any]) -> None:
    type_callable(function)(lambda _context: typer)
    lower_builtin(function, types.VarArg(types.Any))(generate)


def _lanewise(function: Any, operation: Callable[..., Any], result: Any = vector) -> None:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(signature.args, values, strict=True)
        return operation(builder, *[_spread(context, builder, *pair) for pair in pairs])

    typers = (lambda a: result, lambda a, b: result, lambda a, b, c: result)
    _define(function, typers[function.__code__.co_argcount - 1], generate)


_lanewise(lanes.splat, lambda _builder, x: x)
_lanewise(lanes.add, ir.IRBuilder.fadd)
_lanewise(lanes.sub, ir.IRBuilder.fsub)
_lanewise(lanes.mul, ir.IRBuilder.fmul)
_lanewise(lanes.div, ir.IRBuilder.fdiv)
_lanewise(lanes.fma, _fma)
_lanewise(lanes.maximum, _maximum)
_lanewise(lanes.minimum, lambda build, a, b: build.select(build.fcmp_ordered("<", a, b), a, b))
_lanewise(lanes.total, partial(_reduce, ir.IRBuilder.fadd), types.float32)
_lanewise(lanes.largest, partial(_reduce, _maximum), types.float32)
_lanewise(lanes.exp2, _exp2)
_lanewise(lanes.log2, _log2)


def _fail_if(context: Any, builder: Any, condition: Any) -> None:
    with builder.if_then(condition, likely=False):
        context.call_conv.return_user_exc(builder, RuntimeError, ())


def _address(
    context: Any, builder: Any, signature: Any, values: Any, count: int, at: int = 0
) -> Any:
    """Of the array that is argument number `at`, and the index after it."""
    array = cgutils.create_struct_proxy(signature.args[at])(context, builder, value=values[at])
    index = context.cast(builder, values[at + 1], signature.args[at + 1], types.int64)
    if CHECKS_BOUNDS:
        beyond = builder.icmp_signed(">", index, builder.sub(array.nitems, WORD(count)))
        _fail_if(context, builder, builder.or_(beyond, builder.icmp_signed("<", index, WORD(0))))
    return builder.gep(array.data, [index], inbounds=True)


def _load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    address = _address(context, builder, signature, values, WIDTH)
    return builder.load(builder.bitcast(address, _FLOATS.as_pointer()), align=4)


def _broadcast(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    number = builder.load(_address(context, builder, signature, values, 1))
    return _spread(context, builder, types.float32, number)


def _store(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    address = _address(context, builder, signature, values, WIDTH)
    value = values[2]
    if signature.args[0].dtype == types.int16:
        rounded = builder.bitcast(builder.fadd(value, _ROUNDER), _INTEGERS)
        value = builder.trunc(rounded, _SHORTS)
    builder.store(value, builder.bitcast(address, value.type.as_pointer()), align=2)
    return context.get_dummy_value()


def _add_pairs(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """In the form that LLVM turns into one multiply-and-add of 16-bit pairs, where there is one."""
    narrow, short, wide = (ir.VectorType(ir.IntType(bits), 2 * WIDTH) for bits in (8, 16, 32))
    address = _address(context, builder, signature, values, 2 * WIDTH, 1)
    weights = builder.load(builder.bitcast(address, narrow.as_pointer()), align=1)
    address = _address(context, builder, signature, values, 2, 3)
    pair = builder.load(builder.bitcast(address, ir.IntType(32).as_pointer()), align=2)
    pairs = builder.insert_element(_INTEGERS(None), pair, ir.IntType(32)(0))
    pairs = builder.bitcast(builder.shuffle_vector(pairs, pairs, _INTEGERS(None)), short)
    products = builder.mul(builder.sext(weights, wide), builder.sext(pairs, wide))
    even, odd = (
        builder.shuffle_vector(products, products, _INTEGERS(list(range(first, 2 * WIDTH, 2))))
        for first in (0, 1)
    )
    return builder.add(values[0], builder.add(even, odd))


def _run(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
    address, words = cgutils.unpack_tuple(builder, values[0])
    entry = builder.inttoptr(address, ENTRY.as_pointer())
    answer = builder.call(entry, [builder.inttoptr(words, *ENTRY.args)])
    _fail_if(context, builder, builder.icmp_signed("==", answer, WORD(FAILED)))
    return context.get_dummy_value()


def _access(result: Any, array: Any, index: Any, *dtypes: Any) -> Any:
    """The result's type, or None to have numba refuse the call."""
    fits = isinstance(array, types.Array) and array.layout == "C" and array.dtype in dtypes
    return result if fits and isinstance(index, types.Integer) else None


_define(lanes.load, lambda a, i: _access(vector, a, i, types.float32), _load)
_define(lanes.broadcast, lambda a, i: _access(vector, a, i, types.float32), _broadcast)
_define(lanes.store, lambda a, i, x: _access(types.none, a, i, types.float32, types.int16), _store)
_define(lanes.no_sums, lambda: sums, lambda *_: _INTEGERS(None))
_define(
    lanes.add_pairs,
    lambda _s, w, i, x, j: _access(_access(sums, x, j, types.int16), w, i, types.int8),
    _add_pairs,
)
_define(lanes.floats, lambda _s: vector, lambda _c, build, _s, x: build.sitofp(x[0], _FLOATS))
_define(lanes.run, lambda closure: types.none, _run)
