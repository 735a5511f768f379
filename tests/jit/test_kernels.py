import copy
from typing import NamedTuple

import numpy as np
import pytest

from wfst_asr.jit import Packed, bind, inline, kernel, lanes
from wfst_asr.jit.lanes import WIDTH


class Parts(NamedTuple):
    cube: np.ndarray
    numbers: tuple[int, float]


@inline
def _corner(cube):
    return cube[1, 2, 3]


@kernel
def _gather(parts, flag) -> float:
    return _corner(parts.cube) * parts.numbers[0] + parts.numbers[1] + flag


@kernel
def _add_to(array, step) -> None:
    array[0] += step


@kernel
def _twice(closure) -> None:
    lanes.run(closure)
    lanes.run(closure)


@kernel
def _apply(a, b, out, totals) -> None:
    size = len(a)
    for i in range(0, size, WIDTH):
        x, y = lanes.load(a, i), lanes.load(b, i)
        results = (
            lanes.add(x, y),
            lanes.sub(1, x),
            lanes.mul(x, lanes.broadcast(b, 5)),
            lanes.div(x, y),
            lanes.fma(x, y, lanes.splat(2)),
            lanes.maximum(x, y),
            lanes.minimum(x, 0),
            lanes.exp2(x),
            lanes.log2(y),
        )
        for row in range(len(results)):
            lanes.store(out, row * size + i, results[row])
        totals[i // WIDTH] = lanes.total(x)


def test_lanes_agree_with_numpy():
    random = np.random.default_rng(0)
    a = random.uniform(-125, 125, 4097).astype(np.float32)[1:]  # Not on a vector's boundary.
    b = np.exp2(random.uniform(-100, 100, 4096)).astype(np.float32)
    out, totals = lanes.empty(9, 4096), np.empty(4096 // WIDTH)
    _apply(a, b, out, totals)
    x, y = a.astype(float), b.astype(float)
    expected = [x + y, 1 - x, x * y[5], x / y, x * y + 2, np.maximum(x, y), np.minimum(x, 0)]
    np.testing.assert_allclose(out[:8], [*expected, np.exp2(x)], rtol=1e-5)
    np.testing.assert_allclose(out[8], np.log2(y), atol=1e-5)
    np.testing.assert_allclose(totals, x.reshape(-1, WIDTH).sum(axis=1), atol=1e-3)
    assert out.ctypes.data % 64 == 0


@kernel
def _sum_pairs(small, pair, out) -> None:
    for i in range(0, len(out), WIDTH):
        lanes.store(out, i, lanes.floats(lanes.add_pairs(lanes.no_sums(), small, 2 * i, pair, 0)))


def test_bytes_keep_their_sign():
    small, pair = np.arange(-129, 128).astype(np.int8)[1:], np.array([-32768, 4095], np.int16)
    _sum_pairs(small, pair, out := lanes.empty(128))
    assert out.tolist() == (small.reshape(-1, 2) @ pair.astype(int)).tolist()


@pytest.mark.parametrize("dtype", [np.uint8, np.float64])
def test_arguments_arrive(dtype):
    parts = Parts(np.arange(60, dtype=dtype).reshape(3, 4, 5), (-(2**40), 0.25))
    expected = 33 * -(2**40) + 1.25
    assert _gather(parts, True) == _gather(Packed(parts), True) == expected
    packed = copy.deepcopy(Packed(parts))
    parts.cube.fill(0)
    assert _gather(packed, True) == expected


def test_a_kernel_runs_a_bound_kernel():
    array = np.zeros(1)
    _twice(bind(_add_to, array, 1.5))
    assert array[0] == 3


@pytest.mark.parametrize("argument", [np.zeros(4)[::2], [1.0], None])
def test_other_arguments_are_refused(argument):
    with pytest.raises(TypeError, match="a kernel"):
        _add_to(argument, 1.5)


def test_a_failure_inside_is_reported():
    @kernel
    def last(step) -> float:
        found = 0
        for found in range(0, 10, step):  # noqa: B007
            pass
        return -0.0 * found

    assert str(last(3)) == "-0.0"
    with pytest.raises(RuntimeError, match="last failed"):
        last(0)
    _twice(bind(last, 3))
    with pytest.raises(RuntimeError, match="_twice failed"):
        _twice(bind(last, 0))


@inline
def _scaled(x, by=2, plus=0):
    return x * by + plus


@kernel
def _exercise(table, counts, pair) -> float:
    a, b, earlier, total = 1, 2, 0, 0
    for count in counts:
        a, b = b, a  # Each is read after the other is assigned.
        earlier, total = total, total + a * count
        if count > 4:
            continue
        for row in range(-1, -len(table) - 1, -1):
            table[row, count] += _scaled(table[row][-count], plus=b) / 8
            if table[row, -1] > 3:
                break
        if count == 3:
            found = total
    table[1, 1:3] = 0.5
    return min(a, pair[1], 7) + max(earlier, pair[0]) ** 2 + _scaled(found, 0.5) + table[-2, -3]


@pytest.mark.parametrize("seed", range(5))
def test_a_kernel_computes_what_python_does(seed):
    random = np.random.default_rng(seed)
    table, counts = random.normal(size=(4, 5)), np.append(random.integers(0, 7, 9), 3)
    expected = table.copy()
    assert _exercise(table, counts, (5, 1.5)) == _exercise.function(expected, counts, (5, 1.5))
    np.testing.assert_array_equal(table, expected)
