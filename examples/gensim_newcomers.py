"""An existing gensim model gains new nodes, and none of its vectors moves."""

import random

import networkx as nx
from gensim.models import Word2Vec

import graphtide as gt

graph = nx.relabel_nodes(nx.connected_caveman_graph(6, 12), str)


def walk(node, rng):
    return [node] + [node := rng.choice(list(graph[node])) for _ in range(20)]


rng = random.Random(0)
walks = [walk(node, rng) for _ in range(10) for node in graph]
vectors = Word2Vec(walks, vector_size=32, sg=1, min_count=0, workers=1).wv

model = gt.DepthLGP().fit(graph, vectors)
placed = model.predict([("newcomer", "3"), ("newcomer", "5"), ("friend", "newcomer")])
vectors.add_vectors(placed.ids.tolist(), placed.vectors)

print(vectors.most_similar("friend", topn=3))
