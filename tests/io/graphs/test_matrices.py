import numpy as np
import pytest
import scipy.io
from scipy import sparse

import graphtide as gt
from graphtide.data.convert import read_either

MATRIX = np.array([[0, 2.0, 0], [2, 0, 0], [0, 0, 0]])


@pytest.mark.parametrize("symmetry", ["general", "symmetric"])
@pytest.mark.parametrize("form", [np.array, sparse.coo_array])
def test_matrix_market(tmp_path, form, symmetry):
    scipy.io.mmwrite(tmp_path / "g.mtx", form(MATRIX), symmetry=symmetry)
    graph = gt.read_graph(tmp_path / "g.mtx")
    assert graph.ids.tolist() == ["1", "2", "3"]
    assert np.array_equal(graph.adjacency.toarray(), MATRIX)


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "dia", "bsr"])
def test_scipy_npz(tmp_path, form):
    sparse.save_npz(tmp_path / "g.npz", sparse.coo_array(MATRIX).asformat(form))
    assert np.array_equal(read_either(tmp_path / "g.npz").adjacency.toarray(), MATRIX)


def test_saved_edge_index(tmp_path, rows):
    np.save(tmp_path / "g.npy", np.array([[0, 1, 1], [1, 0, 2]]))
    assert rows(tmp_path / "g.npy") == [("0", "1"), ("1", "2")]
