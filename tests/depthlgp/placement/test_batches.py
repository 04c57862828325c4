"""A batch is read as the fit's edges were."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

import graphtide as gt
from graphtide.depthlgp.placement.batches import load_batch, read_batch, with_final_ids

RING = [(k, (k + 1) % 6) for k in range(6)]


def fit(edges, **options):
    graph = edges if isinstance(edges, gt.Graph) else gt.Graph(edges, **options)
    vectors = gt.Embedding(graph.ids, np.random.default_rng(0).normal(size=(graph.n_nodes, 2)))
    return gt.DepthLGP(n_steps=0).fit(graph, vectors)


def read(model, edges, **options):
    state = model.state_
    columns = with_final_ids(state, load_batch(edges, state.reading, **options)).columns()
    return list(zip(*(column.to_pylist() for column in columns.values()), strict=True))


def test_the_columns_of_the_fit_are_used_where_a_batch_has_them():
    frame = pd.DataFrame([(9, v, u, 3, 7, 1) for u, v in RING], columns=list("nbaswt"))
    model = fit(frame, source="a", target="b", weight="s", time="t")
    assert read(model, frame[:1]) == [("0", "1", 3, 1)]
    assert read(model, frame[:1], weight="w") == [("0", "1", 7, 1)]
    assert read(model, [{"source": "x", "target": 1, "weight": 2}]) == [("x", "1", 2)]
    assert read(model, [("x", 1, 2, 5)]) == [("x", "1", 2, 5)]


def test_positions_in_a_file_do_not_apply_to_tuples(tmp_path):
    (path := tmp_path / "edges.txt").write_text("".join(f"{u} {v} 2020\n" for u, v in RING))
    from_file, from_tuples = fit(path, time=3), fit([(*edge, 2020) for edge in RING], time=3)
    assert read_batch(from_file.state_, path).weight is None
    assert read(from_file, [("x", 1, 2, 2021)]) == [("x", "1", 2, 2021)]
    assert read_batch(from_tuples.state_, [("x", 1, 2021)]).weight is None


def test_a_column_that_the_fit_ignored_stays_ignored():
    model = fit(pd.DataFrame(RING, columns=["source", "target"]).assign(weight=-1), weight=False)
    assert read(model, [{"source": "x", "target": 1, "weight": -1}]) == [("x", "1")]
    weighted, plain = model.predict([("x", "1", 9), ("x", "4", 1)]), [("x", "1"), ("x", "4")]
    np.testing.assert_array_equal(weighted.vectors, model.predict(plain).vectors)


@pytest.mark.parametrize(("day", "order"), [("03", "dmy"), ("25", None)])
def test_the_order_of_day_and_month_is_remembered(tmp_path, day, order):
    (path := tmp_path / "edges.csv").write_text(f"source,target,date\na,b,{day}/01/1970\n")
    model = fit(gt.read_graph(path, date_order=order))
    path.write_text("source,target,date\na,b,01/02/1970\n")
    assert read(model, path) == [("a", "b", 31 * 86_400)]


@pytest.mark.parametrize("prefixes", [("user:", "item:"), ("u", "i"), ("", "item")])
def test_edges_get_their_prefixes_once_in_every_form(prefixes):
    model, (user, item) = fit(RING, bipartite=prefixes), prefixes
    rows, final = [("new", "1"), ("new", "4")], [(user + "new", item + k) for k in "14"]
    expected = model.predict(rows)
    assert expected.ids.tolist() == [user + "new"]
    graphs = gt.Graph(rows), gt.Graph(rows, bipartite=prefixes), gt.Graph(final)
    for form in (
        final,
        pd.DataFrame(rows),
        pd.DataFrame(final),
        nx.DiGraph(rows),
        nx.Graph(final),
        *graphs,
    ):
        placed = model.predict(form)
        np.testing.assert_allclose(placed[user + "new"], expected.vectors[0], atol=1e-6)


def test_an_id_that_only_looks_prefixed_gets_its_prefix():
    model = fit([("uma", "ink"), ("uma", "3")], bipartite=("u", "i"))
    rows = [("ursula", "ink"), ("ursula", "ipad"), ("uuma", "7")]
    assert read(model, rows) == [("u" + user, "i" + item) for user, item in rows]
    assert read(fit(RING, bipartite=("u:", "i:")), [("new", "i:1")]) == [("u:new", "i:1")]


def test_a_graph_whose_sides_are_lost_is_refused():
    with pytest.raises(gt.InputError, match="bipartite="):
        fit(RING, bipartite=("u", "i")).predict(gt.Graph([(9, 1), (1, 2)]))


@pytest.mark.parametrize("old", [8, 40])
def test_a_matrix_of_newcomers_alone_does_not_land_on_known_rows(old):
    likes = sp.csr_array(np.random.default_rng(0).random((50, 20)) < 0.4, dtype=float)
    model = fit(likes[:old], bipartite=("u", "i"))
    with pytest.raises(gt.InputError, match="rows of a matrix are the nodes 'u0'"):
        model.predict(likes[old:])
    padded = sp.vstack([sp.csr_array((old, 20)), likes[old:]])
    assert len(model.predict(likes)) == len(model.predict(padded)) == 50 - old


TRIPLES = [(u, "likes" if u % 2 else "hates", v) for u, v in RING]


def test_a_relation_is_found_wherever_a_batch_has_it():
    frame = pd.DataFrame(TRIPLES, columns=["source", "kind", "target"])
    model = fit(frame, relation="kind", directed=True)
    row = {"source": "x", "target": 1}
    for edge in (
        ("x", "likes", 1),
        ("x", 1, "likes"),
        row | {"kind": "likes"},
        row | {"relation": "likes"},
    ):
        assert read(model, [edge]) == [("x", "1", "likes")]
    assert read(model, [("x", 1, 2.0, 5, "hates")]) == [("x", "1", "hates", 2, 5)]


@pytest.mark.parametrize(
    ("batch", "message"),
    [
        ([("x", "loves", 1)], "'loves' was not seen at the fit, which had hates, likes"),
        ([("x", 1)], "has several: hates, likes"),
        (gt.Graph([("x", 1)]), "directed=True"),
    ],
)
def test_a_batch_without_known_roles_is_refused(batch, message):
    with pytest.raises(gt.InputError, match=message):
        fit(TRIPLES, relation=2, directed=True).predict(batch)
