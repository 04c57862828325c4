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


@pytest.mark.parametrize("options", [{}, {"repeats": "sum"}, {"bipartite": ("u", "i")}])
@pytest.mark.parametrize("symmetry", ["general", "symmetric"])
def test_a_matrix_file_means_what_scipy_reads(tmp_path, symmetry, options):
    repeated = sparse.coo_array(([1, 2, 1, 2, 5], ([0, 0, 1, 1, 2], [1, 1, 0, 0, 2])))
    scipy.io.mmwrite(tmp_path / "g.mtx", repeated, symmetry=symmetry)
    expected = gt.Graph(scipy.io.mmread(tmp_path / "g.mtx"), **options).adjacency.toarray()
    assert np.array_equal(
        gt.read_graph(tmp_path / "g.mtx", **options).adjacency.toarray(), expected
    )


def test_a_number_is_never_cut_short(file, rows):
    text = "%%MatrixMarket matrix coordinate integer general\n% a, b\n2 2 1\n1 2 1.5\n"
    assert rows(file(text)) == [("1", "2", 1.5)]
    with pytest.raises(gt.InputError, match="line 4: found ','"):
        rows(file(text.replace(".", ",")))


def test_a_square_matrix_that_is_not_symmetric_may_be_two_sided(caplog):
    likes = sparse.csr_array([[1, 1, 0], [0, 0, 1], [1, 0, 0]])
    gt.Graph(sparse.triu(likes))
    gt.Graph(likes, directed=True)
    gt.Graph(likes, bipartite=("u", "i"))
    assert not caplog.text
    gt.Graph(likes)
    assert "--bipartite" in caplog.text
