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
