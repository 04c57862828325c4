"""New words: how near examples/new_words.py comes to the vector that gensim gives them.

gensim embeds the whole corpus. Some words are then taken out of its model, and each method must
find their vectors again from a few sentences. The score is the mean reciprocal rank of the true
vector among all words. The corpus has no full stops, so a sentence is a run of 24 words.
"""

import argparse
import lzma
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp
from figures import publish, table
from gensim.models import KeyedVectors, Word2Vec
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import normalize

EXAMPLE = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "new_words.py"))
LENGTH, HELD_OUT = 24, 1000


def embed(articles, cache, jobs):
    if cache and cache.exists():
        return KeyedVectors.load(str(cache))
    settings = {"vector_size": 100, "min_count": 10, "sample": 1e-4, "epochs": 3, "seed": 0}
    vectors = Word2Vec(articles, sg=1, workers=jobs, **settings).wv
    if cache:
        vectors.save(str(cache))
    return vectors


def cases(folder, vectors, sentences):
    """Return the sentences of each held-out word, for each test."""
    nonces = pd.concat(map(pd.read_parquet, sorted((folder / "definitional_nonce").iterdir())))
    defined = {w: [text.split()] for w, text in nonces.itertuples(index=False) if w in vectors}
    counts, rng = vectors.expandos["count"], np.random.default_rng(0)
    rare = [w for w, n in zip(vectors.index_to_key, counts, strict=True) if 20 <= n < 500]
    uses = {w: [] for w in rng.choice([w for w in rare if w not in defined], HELD_OUT, False)}
    for k in rng.permutation(len(sentences)):
        for word in uses.keys() & sentences[k]:
            uses[word].append(sentences[k])
    return {
        f"A definition ({len(defined)} words)": defined,
        "One sentence": {str(word): found[:1] for word, found in uses.items()},
        "Ten sentences": {str(word): found[:10] for word, found in uses.items()},
    }


def peers(known, sentences):
    """Return the methods that map the counts of a word's context to a vector."""
    counter = CountVectorizer(analyzer=list, vocabulary=known.index_to_key, dtype=np.float32)
    bags, vectors = sp.csr_array(counter.transform(sentences)), known.vectors
    uses = bags.sum(axis=0)[:, None]

    def sums(context):
        """Add up the contexts of each known word over the whole corpus."""
        return (bags > 0).T @ (bags @ context) - uses * context

    # A La Carte Embedding, by Khodak and others: a linear map of the mean context.
    carte = vectors @ np.linalg.lstsq(sums(vectors) / uses, vectors)[0]
    center, shares = vectors.mean(axis=0), uses / uses.sum()
    weighted = (vectors - center) * EXAMPLE["COMMON"] / (EXAMPLE["COMMON"] + shares)
    means = normalize(sums(weighted))
    mapping = np.linalg.lstsq(means - means.mean(axis=0), vectors - center)[0]
    radius = EXAMPLE["STRETCH"] * np.linalg.norm(vectors - center, axis=1).mean()

    def tuned(counts):
        offsets = (normalize(counts @ weighted) - means.mean(axis=0)) @ mapping
        return center + radius * normalize(offsets)

    return counter, {
        "Sum of the context": lambda counts: counts @ vectors,
        "À la carte": lambda counts: counts @ carte,
        "À la carte with the example's weights and stretch": tuned,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="folder with words/")
    parser.add_argument("--cache", type=Path, help="file that keeps gensim's vectors")
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    folder = options.data / "words"
    with lzma.open(folder / "wikipedia_schools" / "corpus.txt.xz", "rt", encoding="utf-8") as lines:
        articles = [line.split() for line in lines]
    sentences = [words[k : k + LENGTH] for words in articles for k in range(0, len(words), LENGTH)]
    vectors = embed(articles, options.cache, options.jobs)
    tests, everyone = cases(folder, vectors, sentences), vectors.get_normed_vectors()
    held = {word for uses in tests.values() for word in uses}
    known = vectors.vectors_for_all(
        [word for word in vectors.index_to_key if word not in held], copy_vecattrs=True
    )

    def score(words, found, count):
        cosines = np.float32(found) @ everyone.T
        true = cosines[np.arange(len(words)), [vectors.key_to_index[word] for word in words]]
        return f"{np.sum(1 / np.sum(cosines >= true[:, None], axis=1)) / count:.3f}"

    counter, methods = peers(known, sentences)
    rows = [[name] for name in (*methods, "graphtide")]
    model = EXAMPLE["fit_words"](known, sentences)
    for uses in tests.values():
        counts = counter.transform([w for words in each for w in words] for each in uses.values())
        for row, method in zip(rows, methods.values(), strict=False):
            row.append(score(list(uses), method(counts), len(uses)))
        rows[-1].append(score(*EXAMPLE["place_words"](model, known, uses), len(uses)))
    publish("words", table(["Method", *(f"{name}:" for name in tests)], rows))


if __name__ == "__main__":
    main()
