"""A word that a gensim model lacks gets a vector from a few sentences that use it.

The word is a newcomer. Its features are the mean vector of the words around it. The fit learns
from the known words, which have such features too, and edges to the words of their context.
"""

import random
from collections import Counter, defaultdict

import numpy as np

import graphtide as gt

COMMON = 1e-3  # A word more frequent than this says little about its neighbours.
N_EDGES = 3
MOST_SENTENCES = 60
STRETCH = 1.5


def describe(vectors, sentences_of):
    """Return the edges and the features of words, given some sentences for each."""
    shares = vectors.expandos["count"] / vectors.expandos["count"].sum()
    rarity, center = COMMON / (COMMON + shares), vectors.vectors.mean(axis=0)
    edges, features, index = [], {}, vectors.key_to_index
    for word, sentences in sentences_of.items():
        counts = Counter(index[w] for words in sentences for w in words if w in index and w != word)
        if rows := list(counts):
            mean = (rarity[rows] * list(counts.values())) @ (vectors.vectors[rows] - center)
            features[word] = mean / np.linalg.norm(mean)
            nearest = np.argsort(-(vectors.vectors[rows] - center) @ mean)[:N_EDGES]
            edges += [(word, vectors.index_to_key[rows[k]]) for k in nearest]
    return edges, features


def fit_words(vectors, sentences):
    """Learn how each known word's vector follows from its sentences."""
    rng, found = random.Random(0), defaultdict(list)
    for words in sentences:
        for word in dict.fromkeys(words):
            found[word].append(words)
    some = {
        word: rng.sample(found[word], min(MOST_SENTENCES, len(found[word])))
        for word in vectors.index_to_key
    }
    edges, features = describe(vectors, some)
    return gt.DepthLGP().fit(edges, vectors, features)


def place_words(model, vectors, sentences_of):
    """Return the words that could be placed, and their vectors.

    An estimate from little evidence stays near the centre of the space, where the same vague
    words are nearest to everything. For search by cosine it is moved outwards.
    """
    placed = model.predict(features=describe(vectors, sentences_of)[1])
    center = vectors.vectors.mean(axis=0)
    offsets = placed.vectors - center
    radius = STRETCH * np.linalg.norm(vectors.vectors - center, axis=1).mean()
    return placed.ids.tolist(), center + radius * offsets / np.linalg.norm(offsets, axis=1)[:, None]


if __name__ == "__main__":
    from gensim.models import Word2Vec

    TOPICS = (
        "pour boil drink sip cup mug kettle tea coffee cocoa",
        "bark purr feed stroke fur paw tail dog cat rabbit",
        "drive park steer brake road wheel engine car van bus",
    )
    rng = random.Random(0)
    sentences = [rng.sample(rng.choice(TOPICS).split(), 5) for _ in range(3000)]
    vectors = Word2Vec(sentences, vector_size=16, sg=1, sample=0, workers=1).wv

    model = fit_words(vectors, sentences)
    uses = {"rooibos": [["boil", "the", "kettle", "and", "sip", "a", "mug", "of", "rooibos"]]}
    vectors.add_vectors(*place_words(model, vectors, uses))
    print(vectors.most_similar("rooibos", topn=3))
