"""The LLVM instructions behind `lanes`. Numba's own vectoriser leaves such short loops scalar."""

from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from wfst_asr.jit.lanes import WIDTH

WORD = ir.IntType(64)
ENTRY = ir.FunctionType(WORD, [WORD.as_pointer()])  # From a kernel's arguments to its answer.
_FLOATS = ir.VectorType(ir.FloatType(), WIDTH)
_INTEGERS = ir.VectorType(ir.IntType(32), WIDTH)
_MANTISSA_BITS = 23

# Least-squares fits at Chebyshev nodes, lowest power first.
# 2**x on [-1/2, 1/2]:
_EXP2 = (0.99999919, 0.69312197, 0.24024981, 0.05591704, 0.00956051)
# log2(1 + x) / x on [sqrt(1/2) - 1, sqrt(2) - 1]:
_LOG2 = (1.44269643, -0.72136404, 0.48062915, -0.35935065, 0.29563360, -0.26950627, 0.17212873)


class _Vector(types.Type):  # type: ignore[misc]
    pass


vector = _Vector("lanes")
register_model(_Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def _spread(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if kind == vector:
        return value
    number = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(_FLOATS(None), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _INTEGERS(None))


def _lanewise(operation: Callable[..., Any], *kinds: Any, result: Any = vector) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(signature.args, values, strict=True)
        return operation(builder, *[_spread(context, builder, *pair) for pair in pairs])

    return result(*kinds), generate


def _binary(operation: Callable[..., Any]) -> Any:
    return intrinsic(lambda _typing, a, b: _lanewise(operation, a, b))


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
    """Good to a few parts in a million for x from -125 to 125."""
    # Adding this leaves the nearest integer in the low bits of the mantissa.
    rounder = _FLOATS(1.5 * 2**_MANTISSA_BITS)
    rounded = builder.fadd(x, rounder)
    power = _polynomial(builder, _EXP2, builder.fsub(x, builder.fsub(rounded, rounder)))
    exponent = builder.shl(builder.bitcast(rounded, _INTEGERS), _INTEGERS(_MANTISSA_BITS))
    return builder.bitcast(builder.add(builder.bitcast(power, _INTEGERS), exponent), _FLOATS)


def _log2(builder: Any, x: Any) -> Any:
    """Good to a few millionths for positive, normal x."""
    bits = builder.bitcast(x, _INTEGERS)
    root_half = _INTEGERS(0x3F3504F3)
    exponent = builder.ashr(builder.sub(bits, root_half), _INTEGERS(_MANTISSA_BITS))
    mantissa = builder.sub(bits, builder.shl(exponent, _INTEGERS(_MANTISSA_BITS)))
    offset = builder.fsub(builder.bitcast(mantissa, _FLOATS), _FLOATS(1.0))
    ratio = _polynomial(builder, _LOG2, offset)
    return _fma(builder, ratio, offset, builder.sitofp(exponent, _FLOATS))


def _total(builder: Any, x: Any) -> Any:
    step = WIDTH
    while step := step // 2:
        partners = _INTEGERS([lane ^ step for lane in range(WIDTH)])
        x = builder.fadd(x, builder.shuffle_vector(x, x, partners))
    return builder.extract_element(x, ir.IntType(32)(0))


add = _binary(ir.IRBuilder.fadd)
sub = _binary(ir.IRBuilder.fsub)
mul = _binary(ir.IRBuilder.fmul)
div = _binary(ir.IRBuilder.fdiv)
maximum = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
minimum = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
fma = intrinsic(lambda _typing, a, b, c: _lanewise(_fma, a, b, c))
splat = intrinsic(lambda _typing, x: _lanewise(lambda _builder, spread: spread, x))
exp2 = intrinsic(lambda _typing, x: _lanewise(_exp2, x))
log2 = intrinsic(lambda _typing, x: _lanewise(_log2, x))
total = intrinsic(lambda _typing, x: _lanewise(_total, x, result=types.float32))


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    return builder.gep(data, [values[1]], inbounds=True)


@intrinsic
def load(_typing: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, signature, values)
        return builder.load(builder.bitcast(address, _FLOATS.as_pointer()), align=4)

    return (vector(array, types.intp), generate) if array.dtype == types.float32 else None


@intrinsic
def broadcast(_typing: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        number = builder.load(_address(context, builder, signature, values))
        return _spread(context, builder, types.float32, number)

    return (vector(array, types.intp), generate) if array.dtype == types.float32 else None


@intrinsic
def store(_typing: Any, array: Any, index: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _address(context, builder, signature, values)
        builder.store(values[2], builder.bitcast(address, _FLOATS.as_pointer()), align=4)

    signature = types.none(array, types.intp, vector)
    return (signature, generate) if array.dtype == types.float32 else None


@intrinsic
def run(_typing: Any, closure: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, values: Any) -> None:
        address, words = cgutils.unpack_tuple(builder, values[0])
        builder.call(
            builder.inttoptr(address, ENTRY.as_pointer()), [builder.inttoptr(words, *ENTRY.args)]
        )

    return types.none(closure), generate
