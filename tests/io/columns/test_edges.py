"""Relations, direction, and the columns that a later table is read by."""

import json

import igraph
import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import graphtide as gt
from graphtide.data.convert import as_edges

TRIPLES = [("ann", "born_in", "oslo"), ("bob", "born_in", "rome"), ("bob", "knows", "ann")]
EDGES = sorted((head, tail, relation) for head, relation, tail in TRIPLES)
FRAME = pd.DataFrame(TRIPLES, columns=["subject", "type", "object"])
TYPED = nx.MultiDiGraph([(head, tail, {"type": relation}) for head, tail, relation in EDGES])


def listed(edges):
    return sorted(zip(*(column.to_pylist() for column in edges.columns().values()), strict=True))


@pytest.mark.parametrize(
    ("edges", "relation"),
    [
        (TRIPLES, 2),
        (EDGES, 3),
        (np.array(TRIPLES), 2),
        (FRAME, "type"),
        (FRAME.astype("category"), "Type"),
        (pl.DataFrame(FRAME.to_dict("list")), 2),
        (FRAME.to_dict("records"), "type"),
        (TYPED, "type"),
        (TYPED.edges(data=True), "type"),
        (nx.MultiDiGraph([(*edge, {}) for edge in EDGES]), "key"),
        (igraph.Graph.from_networkx(TYPED), "type"),
    ],
)
def test_relations_and_direction_from_objects(edges, relation):
    assert listed(as_edges(edges, relation=relation, directed=True)) == EDGES


@pytest.mark.parametrize("name", ["graphml", "gml", "json", "tsv", "net"])
def test_relations_and_direction_from_files(tmp_path, name):
    path, relation = tmp_path / f"g.{name}", {"tsv": 2, "net": "relation"}.get(name, "type")
    if name == "json":
        path.write_text(json.dumps(nx.node_link_data(TYPED, edges="edges")))
    elif name == "tsv":
        FRAME.to_csv(path, sep="\t", header=False, index=False)
    elif name == "net":
        nodes = "*Vertices 4\n1 ann\n2 bob\n3 oslo\n4 rome\n"
        path.write_text(nodes + '*Arcs :1 "born_in"\n1 3\n2 4\n*Arcs :2 "knows"\n2 1\n')
    else:
        getattr(nx, f"write_{name}")(TYPED, path)
    assert listed(as_edges(path, relation=relation, directed=True)) == EDGES


@pytest.mark.parametrize("place", [1, 2, 3, 4])
def test_a_relation_may_stand_anywhere_among_weight_and_time(place):
    row = ["a", "b", 2.0, 5]
    row.insert(place, "r")
    assert listed(as_edges([tuple(row)], relation=place + 1)) == [("a", "b", "r", 2.0, 5.0)]


@pytest.mark.parametrize("suffix", ["csv", "tsv", "parquet", "jsonl", "xlsx"])
def test_relations_direction_and_dates_are_written_back(tmp_path, suffix):
    rows = [("b", "a", "007", 2.0, "2024-01-31"), ("a", "b", "-1", 1.0, None), ("z", "z", "-1")]
    graph = gt.Graph(rows, relation=3, directed=True)
    graph.save(tmp_path / f"g.{suffix}")
    back = gt.read_graph(tmp_path / f"g.{suffix}", relation="relation", directed=True)
    pd.testing.assert_frame_equal(back.to_frame(), graph.to_frame())
    assert (back.ids.tolist(), back.reading.time_kind) == (["a", "b", "z"], "dates")


@pytest.mark.parametrize(
    "edges", [nx.Graph([(0, 1)]), igraph.Graph([(0, 1)]), sparse.csr_array([[0, 1], [1, 0]])]
)
def test_what_is_undirected_goes_both_ways_in_a_directed_graph(edges):
    assert listed(as_edges(edges, directed=True)) == [("0", "1"), ("1", "0")]


@pytest.mark.parametrize(
    "text",
    [
        "Source,Target,Type\n1,2,Directed\n2,3,Undirected\n",
        "*Vertices 3\n*Arcs\n1 2\n*Edges\n2 3\n",
        '<gexf><graph><edges><edge source="1" target="2" type="directed"/>'
        '<edge source="2" target="3"/></edges></graph></gexf>',
        '<graphml><graph edgedefault="directed"><edge source="1" target="2"/>'
        '<edge source="2" target="3" directed="false"/></graph></graphml>',
    ],
)
def test_a_file_may_mix_directions(file, notes, text):
    assert listed(as_edges(file(text), directed=True)) == [("1", "2"), ("2", "3"), ("3", "2")]
    assert "--directed" not in notes.text
    assert len(as_edges(file(text))) == 2
    assert "--directed" in notes.text


@pytest.mark.parametrize("edges", [FRAME, TYPED])
def test_types_that_are_not_used_get_a_note(notes, edges):
    assert as_edges(edges).relation is None
    assert "--relation type" in notes.text


@pytest.mark.parametrize(("rows", "place"), [(TRIPLES, 2), (EDGES, 3)])
def test_the_first_remedy_for_triples_is_their_relation(file, rows, place):
    for edges in (rows, file("".join("\t".join(row) + "\n" for row in rows))):
        with pytest.raises(gt.InputError, match=f"^[^;]*?, pass --relation {place}"):
            gt.Graph(edges)


def test_a_negative_weight_is_told_to_be_a_relation():
    with pytest.raises(gt.InputError, match=r"A sign is a relation.*--relation"):
        gt.Graph([("a", "b", -1)])


def test_formats_without_relations_refuse_the_option(file):
    for edges in (sparse.eye_array(2), file("a b c\n", "g.adjlist")):
        with pytest.raises(gt.InputError, match="no relations"):
            gt.Graph(edges, relation="type")


def test_a_later_table_is_read_by_the_columns_chosen(file):
    first = as_edges(
        file("Boss,Calls,Staff,Date\nann,2,bob,2024-01-31\n"), source=3, weight="calls"
    )
    assert first.chosen == {"source": "Staff", "target": "Boss", "weight": "Calls", "time": "Date"}
    assert first.time_kind == "dates"

    def later(text, **options):
        return as_edges(file(text), remembered=first.chosen, **options)

    assert listed(later("boss,staff\ncy,di\n")) == [("di", "cy")]
    assert listed(later("boss,staff\ncy,di\n", source="boss")) == [("cy", "di")]
    assert listed(later("from,to,calls\ncy,di,3\n")) == [("cy", "di", 3.0)]
    assert later("cy di 3 7\n").time_kind == "numbers"


def test_a_blank_time_stays_blank(file):
    for edges in (file("from,to,time\na,b,1\nb,c,\n"), [("a", "b", None, 1), ("b", "c")]):
        np.testing.assert_array_equal(as_edges(edges).time, [1, np.nan])


def test_the_spaces_of_neo4j_ids_are_kinds_of_node(file, rows):
    path = file(":END_ID(Film),role,:START_ID(Actor),:TYPE\n1,Lead,1,IN\n2,Extra,1,IN\n")
    with pytest.raises(gt.InputError, match="--bipartite Actor: Film:"):
        rows(path)
    assert rows(path, bipartite=("a", "f")) == [("a1", "f1"), ("a1", "f2")]
    assert rows(file(":START_ID(P),:END_ID(P),weight:float\n1,2,3\n2,3,4\n"))[0] == ("1", "2", 3)


def test_ignored_columns_that_could_serve_are_pointed_out(caplog):
    caplog.set_level("INFO")
    row = {"user": "ann", "item": "tea", "rating": 4, "note": "x", "InvoiceDate": "2024-03-01"}
    graph = gt.Graph(pd.DataFrame([row]))
    assert list(graph.to_frame()) == list(gt.Graph([("ann", "tea")]).to_frame())
    assert "--weight rating" in caplog.text
    assert "--time InvoiceDate" in caplog.text
    caplog.clear()
    gt.Graph(pd.DataFrame([row]), time=False)
    assert "--time" not in caplog.text
