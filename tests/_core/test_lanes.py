"""Lanes rest on Numba's internals, so each operation is compared with NumPy's."""

import platform
import re

import llvmlite.binding as llvm
import numba
import numpy as np
import pytest

from graphtide._core.lanes import (
    LANES,
    aligned_zeros,
    doubles,
    fma,
    load,
    maximum,
    padded,
    prefetch,
    prefetch_to_write,
    singles,
    store,
    total,
    totals,
)


def rows(dtype, count=3):
    return np.random.default_rng(0).uniform(1, 2, (count, 2 * LANES)).astype(dtype)


@numba.njit
def arithmetic(given, column, out):
    a, b, c = load(given, 0, column), load(given, 1, column), load(given, 2, column)
    prefetch(given, 2, column)
    prefetch_to_write(out, 0, 0)
    store(out, 0, 0, a + b)
    store(out, 1, 0, 3 - a)
    store(out, 2, 0, a * 0.5)
    store(out, 3, 0, a / b)
    store(out, 4, 0, fma(a, b, c))
    store(out, 5, 0, maximum(a, b))
    store(out, 6, 0, total(c))
    a *= c
    store(out, 7, 0, a)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_each_operation_equals_numpy_s_at_any_column(dtype):
    given = rows(dtype)
    for column in (0, 5, LANES):
        out = np.zeros((8, LANES + 1), dtype)
        arithmetic(given, column, out)
        a, b, c = given[:, column : column + LANES]
        sums = np.full(LANES, c.sum())
        expected = [a + b, 3 - a, a * 0.5, a / b, a * b + c, np.maximum(a, b), sums, a * c]
        np.testing.assert_allclose(out[:, :LANES], expected, rtol=4 * np.finfo(dtype).eps)
        assert not out[:, LANES].any()


def test_totals_are_the_sums_in_order_and_then_zeros():
    @numba.njit
    def sums(given, out):
        a, b, c = load(given, 0, 0), load(given, 1, 0), load(given, 2, 0)
        store(out, 0, 0, totals((a, b, c)))
        store(out, 1, 0, totals((a, b, c, c, b, a, a, c)))

    given, out = rows(np.float32), np.ones((2, LANES), np.float32)
    sums(given, out)
    a, b, c = given[:, :LANES].sum(axis=1)
    expected = [[a, b, c] + [0] * 13, [a, b, c, c, b, a, a, c] + [0] * 8]
    np.testing.assert_allclose(out, expected, rtol=1e-6)


def test_the_widest_lanes_set_the_precision_and_a_scalar_does_not():
    @numba.njit
    def nudge(ones, out):
        store(out, 0, 0, load(ones, 0, 0) + 1e-12)
        store(out, 1, 0, load(ones, 0, 0) + doubles(1e-12))
        store(out, 2, 0, singles(doubles(1 + 1e-12)))

    out = np.zeros((3, LANES))
    nudge(np.ones((1, LANES), np.float32), out)
    assert out.T.tolist() == [[1, 1 + 1e-12, 1]] * LANES


def test_a_bounds_check_sees_the_last_lane():
    first_sum = numba.njit(boundscheck=True)(lambda given, column: total(load(given, 0, column)))
    assert first_sum(np.ones((1, LANES + 1)), 1) == LANES
    with pytest.raises(IndexError):
        first_sum(np.ones((1, LANES + 1)), 2)


def test_a_bounds_check_lets_a_prefetch_look_past_the_end():
    @numba.njit(boundscheck=True)
    def first_sum(given):
        prefetch(given, 5, 0)
        return total(load(given, 0, 0))

    assert first_sum(np.ones((1, LANES))) == LANES


def test_an_array_with_gaps_is_refused():
    with pytest.raises(TypeError, match="C-ordered"):
        numba.njit(lambda given: total(load(given, 0, 0)))(rows(np.float32)[:, ::2])


def test_rows_are_padded_and_start_on_a_cache_line():
    assert [padded(width) for width in (0, 1, 16, 17)] == [0, 16, 16, 32]
    for count in range(1, 9):
        zeros = aligned_zeros(count, LANES)
        assert (zeros.ctypes.data % 64, zeros.shape, zeros.any()) == (0, (count, LANES), False)


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="x86 registers")
@pytest.mark.parametrize(
    ("processor", "register"),
    [("x86-64", "xmm"), ("haswell", "ymm"), ("skylake-avx512", "zmm"), ("icelake-server", "zmm")],
)
def test_lanes_fill_the_widest_registers_of_each_processor(processor, register):
    # LLVM keeps the loops that it vectorises itself to 256 bits on Intel's processors.
    arithmetic(rows(np.float32), 0, np.zeros((8, LANES), np.float32))
    code = llvm.parse_assembly(arithmetic.inspect_llvm(arithmetic.signatures[0]))
    machine = llvm.Target.from_default_triple().create_target_machine(cpu=processor)
    assert set(re.findall(r"(?:mul|fmadd\d+)ps\s.*%(.mm)", machine.emit_assembly(code))) == {
        register
    }
