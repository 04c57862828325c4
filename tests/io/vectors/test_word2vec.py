import numpy as np
import pytest
from gensim.models import KeyedVectors

import graphtide as gt


def pairs(embedding):
    return embedding.ids.tolist(), embedding.vectors.tolist()


def test_words_that_look_like_syntax(file):
    words = [",", '"', "#", "%", "a\u00a0b", "1.5"]
    text = "".join(f"{word} 0.5 1.5\n" for word in words)
    for header in ("", "6 2\n"):
        assert gt.read_embedding(file(header + text, "v.txt")).ids.tolist() == words


@pytest.mark.parametrize("suffix", ["txt", "bin"])
def test_gensim_loads_ours_and_we_load_gensims(tmp_path, suffix):
    ours = gt.Embedding(["é", "#", "7"], np.random.default_rng(0).normal(size=(3, 5)))
    ours.save(tmp_path / f"ours.{suffix}")
    theirs = KeyedVectors.load_word2vec_format(tmp_path / f"ours.{suffix}", binary=suffix == "bin")
    assert (theirs.index_to_key, theirs.vectors.tolist()) == pairs(ours)
    theirs.save_word2vec_format(str(tmp_path / "theirs"), binary=suffix == "bin")
    assert pairs(gt.read_embedding(tmp_path / "theirs")) == pairs(ours)


def test_cleoras_counts_are_no_dimension(file):
    found = gt.read_embedding(file("2 2\n11 1 0.5 1.5\nab 70 0.25 2\n", "emb.out"))
    assert pairs(found) == (["11", "ab"], [[0.5, 1.5], [0.25, 2]])


@pytest.mark.parametrize("declared", [2, 4])
def test_a_wrong_first_line_is_not_blamed_on_the_second(file, declared):
    with pytest.raises(gt.InputError, match="rows have 3 values; correct the first line"):
        gt.read_embedding(file(f"2 {declared}\na 0.5 1.5 2.5\nb 0.5 1.5 2.5\n", "v.txt"))


@pytest.mark.parametrize("values", [b"0.5 1.5", np.float32([0.5, 1.5]).tobytes()])
def test_an_id_cut_inside_a_character_does_not_spoil_the_others(file, caplog, values):
    words = ["東京".encode(), "東京".encode()[:-1], "東京".encode()[:-2]]
    path = file(b"3 2\n" + b"".join(b"%s %s\n" % (word, values) for word in words), "vectors")
    assert gt.read_embedding(path).ids.tolist() == ["東京", r"東\xe4\xba", r"東\xe4"]
    assert "2 ids are cut" in caplog.text


def test_a_fasttext_model_is_named(file):
    with pytest.raises(gt.InputError, match=r"fastText.*\.vec"):
        gt.read_embedding(file(np.int32([793712314, 12, 100]).tobytes(), "model.bin"))
