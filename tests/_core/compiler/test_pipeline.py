import sys

import numpy as np
import pytest

from graphtide._core.kernels import kernel


@kernel
def head(values):
    return values[:2]


@kernel
def total(values):
    found = 0.0
    for k, value in enumerate(values[1:]):
        found += k * value
    return found


def borrows(values, rows):
    return total(values) + total(values[1:])


def takes_a_view(values, rows):
    return total(head(values))


def computes(values, rows):
    return total(values * 2)


def picks(values, rows):
    return total(values[rows])


def shifts(values, rows):
    values[1:] = values[:-1]
    return values[3]


@pytest.mark.parametrize("function", [borrows, takes_a_view, computes, picks, shifts])
def test_references_are_counted_just_where_an_array_may_be_made(function):
    values, rows, compiled = np.arange(5.0), np.array([3, 1, 2]), kernel(function)
    compiled._cache.load_overload = lambda *_: None  # The cache does not see changes to tests.
    before = sys.getrefcount(values)
    assert compiled(values, rows) == function(np.arange(5.0), rows)
    assert sys.getrefcount(values) == before
    code = compiled.inspect_llvm(compiled.signatures[0])
    assert ("NRT_adapt_ndarray_from_python" in code) == (function is not borrows)
