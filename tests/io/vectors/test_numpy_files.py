import numpy as np
import pandas as pd
import pytest

import graphtide as gt
from graphtide.io.read import read_points

IDS, VALUES = ["007", "7"], [[0.5, -1.0, 2.0], [1.25, 0.0, 3.0]]


def pairs(embedding):
    return embedding.ids.tolist(), embedding.vectors.tolist()


def test_a_matrix_without_ids_numbers_its_rows(tmp_path):
    np.savetxt(tmp_path / "v.txt", VALUES)
    np.save(tmp_path / "v.npy", np.asfortranarray(VALUES))
    pd.DataFrame(VALUES).to_csv(tmp_path / "v.csv", index=False)
    for name in ("v.txt", "v.npy", "v.csv"):
        assert pairs(gt.read_embedding(tmp_path / name)) == (["0", "1"], VALUES)


def test_npy_with_an_id_file(tmp_path, file):
    np.save(tmp_path / "v.npy", VALUES)
    assert pairs(gt.read_embedding(tmp_path / "v.npy", ids=file("007\r\n7\r\n"))) == (IDS, VALUES)
    with pytest.raises(gt.InputError, match="2 vectors but 1 id"):
        gt.read_embedding(tmp_path / "v.npy", ids=file("a\n"))


@pytest.mark.parametrize("name", ["v.tsv", "v.txt", "v.npz"])
def test_ids_from_another_file_name_the_rows_of_any_matrix(file, name):
    path, matrix = file("", name), np.arange(9).reshape(3, 3) / 8
    if name == "v.npz":
        np.savez(path, matrix)
    else:
        np.savetxt(path, matrix, delimiter="\t" if name == "v.tsv" else " ")
    listing = file("id\nred fox\nb\nc\n", "ids.txt")
    assert gt.read_embedding(path, ids=listing)["red fox"].tolist() == matrix[0].tolist()
    assert read_points(path, ids=listing).ids.to_pylist() == ["red fox", "b", "c"]
    with pytest.raises(gt.InputError, match="3 vectors but 2 ids"):
        gt.read_embedding(path, ids=file("a\nb\n", "ids.txt"))
