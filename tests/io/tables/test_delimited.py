import bz2
import gzip
import io
import lzma
import sys
import zipfile

import pyarrow as pa
import pytest

import graphtide as gt
from graphtide.data.convert import as_edges

CLEAN = "source,target,weight\nZoë,bob,1.5\nbob,cy,2\ncy,Zoë,1250.25\n"
EDGES = [("Zoë", "bob", 1.5), ("Zoë", "cy", 1250.25), ("bob", "cy", 2.0)]
BODY = CLEAN.partition("\n")[2]


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


SPELLINGS = {
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", "   "),
    "tabs and spaces": "Zoë\tbob 1.5\nbob cy\t2\n cy  Zoë 1250.25 \n",
    "padded": CLEAN.replace(",", " , "),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "decimal commas, no header": BODY.replace(",", ";").replace(".", ","),
    "decimal commas between spaces": BODY.replace(",", " ").replace(".", ","),
    "thousands": CLEAN.replace("1250.25", '"1,250.25"'),
    "German thousands": "from;to;weight\nZoë;bob;1,5\nbob;cy;2\ncy;Zoë;1.250,25\n",
    "quoted": '"source","target","weight"\n"Zoë","bob","1.5"\n"bob","cy",2\n"cy","Zoë",1250.25',
    "no header": BODY,
    "capitals": "SRC,DST,Weight\n" + BODY,
    "unusual names": "person,friend,weight\n" + BODY,
    "reordered": "weight,note,to,from\n1.5,x,bob,Zoë\n2,,cy,bob\n1250.25,y,Zoë,cy\n",
    "provenance": "source,src,dst,weight\n" + "".join(f"web,{row}\n" for row in BODY.split()),
    "spans": "from,to,user_a,user_b,weight\n"
    + "".join(f"2020-01-31,2021-01-31,{row}\n" for row in BODY.split()),
    "row ids": "id,person,mate,weight\n"
    + "".join(f"{k},{row}\n" for k, row in enumerate(BODY.split())),
    "adjacency matrix": ",Zoë,bob,cy\nZoë,0,1.5,1250.25\nbob,1.5,,2\ncy,1250.25,2,0\n",
    "R matrix": '"Zoë" "bob" "cy"\n"Zoë" 0 1.5 1250.25\n"bob" 0 0 2\n"cy" 0 0 0\n',
    "pandas index": ",source,target,weight\n0,Zoë,bob,1.5\n1,bob,cy,2\n2,cy,Zoë,1250.25\n",
    "R row names": '"from" "to" "weight"\n"1" "Zoë" "bob" 1.5\n"2" "bob" "cy" 2\n'
    '"3" "cy" "Zoë" 1250.25\n',
    "titles": "Friends of ours,,\nExported on Monday, by Kim\n\n" + CLEAN,
    "comments": "# one\n% two\n" + CLEAN.replace("bob,cy", "# a, b, c\nbob,cy") + "#end\n",
    "commented header": "#weight\tsrc\tdst\n1.5\tZoë\tbob\n2\tbob\tcy\n1250.25\tcy\tZoë\n",
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n,,\n"),
    "trailing delimiters": CLEAN.replace("\n", ",\n"),
    "joined files": CLEAN + CLEAN,
    "Excel hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "psql": " src | dst | weight\n-----+-----+---\n" + BODY.replace(",", " | ") + "(3 rows)\n",
    "NetworkX": "Zoë bob {'weight': 1.5}\nbob cy {'c': 'x y', 'weight': 2}\n"
    "cy Zoë {'weight': 1250.25}\n",
    "fenced": f"```csv\n{CLEAN}```\n",
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "UTF-32": CLEAN.encode("utf-32"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "zstd": pa.compress(CLEAN.encode(), "zstd", asbytes=True),
    "zip": zipped({"a/edges.csv": CLEAN, "__MACOSX/._edges.csv": "x", "README.txt": "x"}),
}


@pytest.mark.parametrize("name", ["edges.csv", "edges"])
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_same_graph(file, rows, spelling, name):
    assert rows(file(SPELLINGS[spelling], name)) == EDGES


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a b", [("a", "b")]),
        ("u v\nw x\n", [("u", "v"), ("w", "x")]),
        ("node1,node2\nnode3,node4\n", [("node1", "node2"), ("node3", "node4")]),
        ("node1,node2\nann,bob\n", [("ann", "bob")]),
        ("new 1\nnew 2\n", [("1", "new"), ("2", "new")]),
        ("new,1\n2,3\n", [("1", "new"), ("2", "3")]),
        ("red fox\troute 66\n", [("red fox", "route 66")]),
        ("Lee, Ann\tRoe, Bo\n", [("Lee, Ann", "Roe, Bo")]),
        ("New York,San Jose\n", [("New York", "San Jose")]),
        ("#ai #ml\n#ml #go\n", [("#ai", "#ml"), ("#go", "#ml")]),
        ('5" disk,"a ""b"", c"\n', [('5" disk', 'a "b", c')]),
        ('"Weird Al" Y\tb\n', [('"Weird Al" Y', "b")]),
        ('" a",b\n', [(" a", "b")]),
        ('a,"b\n# c"\n', [("a", "b\n# c")]),
        ("a b # met twice\n", [("a", "b")]),
        ("cat dog\nbook author\n", [("author", "book"), ("cat", "dog")]),
        ("from\tto\n1 2\t3 4\n", [("1 2", "3 4")]),
        ("user,friend\nann,bob\n", [("ann", "bob")]),
        ("user,item,from,to\nann,pen,2010,2012\n", [("ann", "pen")]),
        ("from,to,note1,note2\n1,2,x,y\n", [("1", "2")]),
        ("(a) (b)\n", [("(a)", "(b)")]),
        ('"Lee, Ann"  , "b" \n', [("Lee, Ann", "b")]),
        ('"say \\"hi\\", \\\\o",z\n', [('say "hi", \\o', "z")]),
        ('"C:\\dir\\",z\n', [("C:\\dir\\", "z")]),
        ("JOSÉ\u2019S;Zoë\n".encode("cp1252"), [("JOSÉ\u2019S", "Zoë")]),
        ("a b {}\n", [("a", "b")]),
        ("source,target\n", []),
        ("", []),
    ],
)
def test_data_is_not_mistaken_for_structure(file, rows, text, expected):
    assert rows(file(text, "edges.txt")) == expected


@pytest.mark.parametrize("delimiter", [" ", ",", "\t"])
def test_ids_are_text(file, delimiter, caplog):
    ids = ["nan", "NA", "null", "None", "007", "7", "C#", "F#", "p#a", "p#b", "9" * 22, "9" * 21]
    text = "".join(f"{a}{delimiter}{b}\n" for a, b in zip(ids[::2], ids[1::2], strict=True))
    graph = gt.read_graph(file(text))
    assert (graph.ids.tolist(), graph.n_edges) == (sorted(ids), 6)
    assert not [record for record in caplog.records if record.levelname == "WARNING"]


def test_a_weight_far_down_the_file_is_found(file):
    graph = gt.read_graph(file("".join(f"{i} {i + 1}\n" for i in range(500)) + "a b 7\n"))
    assert (graph.n_edges, graph.adjacency.max()) == (501, 7)


def test_a_long_column_of_weights_keeps_its_order_and_a_late_comment_is_seen(file):
    count = 1_000_001
    text = "from,to,weight\n" + "aaaa,bbbb,1.5\n" * (count - 1) + "# late, a, remark\nb,c,7\n"
    weights = as_edges(file(text)).weight
    assert (len(weights), weights[0], weights[-1]) == (count, 1.5, 7)


def test_columns_are_chosen_by_name_or_position(file, rows):
    path = file("p,q,r,s\n1,a,b,5\n")
    assert rows(path, source="Q", target="r", weight="s", time=1) == [("a", "b", 5.0, 1.0)]
    assert rows(file(CLEAN), weight="none")[0] == rows(file(CLEAN), weight=False)[0] == EDGES[0][:2]
    assert rows(file("a likes b\n"), source=1, target=3) == [("a", "b")]
    assert rows(file("x,y\na,b\n"), header=True) == [("a", "b")]
    assert rows(file("from,to\n"), header=False) == [("from", "to")]
    assert rows(file("a::b::2\n"), delimiter="::") == [("a", "b", 2.0)]
    assert rows(file("1 -> 2\n"), source=1, target=3) == [("1", "2")]
    assert rows(file("a: b\n"), header=False) == [("a:", "b")]
    assert rows(file("a: b, c\nb: a\n", "g.txt"), format="adjlist") == [("a", "b"), ("a", "c")]
    assert rows(file("a:b\n"), delimiter=":") == [("a", "b")]
    assert rows(file('a,b,"1,250"\n'), decimal=",") == [("a", "b", 1.25)]
    assert rows(file("да,b\n".encode("cp1251")), encoding="cp1251") == [("b", "да")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a b 1\na c -1\n", "line 2: weight is -1"),
        ("# c\n\nfrom,to,weight\na,b,1\n\nb,c,inf\n", "line 6: weight is inf"),
        ("from,to,weight\na,b,\nb,c,NaN\n", "line 3: weight is nan"),
        ('from,to,weight\n"a\nb",c,1\nb,c,heavy\n', "line 4: the weight is 'heavy'"),
        ("a,b\nc,\nd,e\n", "line 2: the target is missing"),
        ("a\nb c\nd e\n", "line 1: the target is missing"),
        ("from,to\na,b\nLee, Ann,c\n", "line 3: found 3 cells"),
        ('from,to\na,"b\nc,d\n', "line 2: a quote opens"),
        ("from,to,date\na,b,45322\n", "serial dates.*--time 3"),
        ("from,to,date\na,b,2024-01-31 09:00 EST\n", "names a zone"),
        ("from,to,date\na,b,2024-01-31T09:00:00 Europe/Paris\n", "names a zone"),
        ("from,to\na,b,1\nb,c,2\n", "give the header one name for each"),
        ("from,to,weight\n" + "a,b,3 kg\n" * 4, "nor are 4 of the 4.*--weight"),
        ("a\nb\n", "only one column.*--delimiter"),
        ("a likes b\nb likes c\n", "column 3 holds text.*--relation 2.*--weight none"),
        ("1 2 3 4 5 6\n2 1 3\n3 1 2 4 5 6\n", "--format adjlist"),
        ("id,name,boss_id\n1,Ann,2\n2,Bob,3\n", "--source and --target"),
        ("id,mate,since\n1,2,x\n1,3,y\n", "--source and --target"),
        ("gene1,gene2,start,end\na,b,100,220\n", "--source and --target"),
        ("1 -> 2\n2 -> 3\n", "line 1: '->' is an arrow"),
        ("(1, 2)\n(2, 3)\n", "opens a bracket"),
        ("1: 2 3\n2: 1 3\n", "colon.*--format adjlist"),
        ("0,1,0\n1,0,1\n0,1,0\n", "adjacency matrix"),
        ("12 11\n" + "".join(f"{k} {k + 1}\n" for k in range(11)), "numbers of nodes and edges"),
        ("digraph G {\n1 -> 2;\n}\n", "Graphviz"),
        ("node,label\n1,2\n", "holds labels"),
        ("id,x0,x1\na,1,2\n", "holds vectors"),
        ("p,q,r\n1,2,3\n", "--source and --target"),
        ('from,to,weight\na,b,"1,250"\n', "line 2.*--decimal"),
        ("from;to;weight\na;b;12\nb;c;1.250\n", "line 3.*--decimal"),
        ("from,to,date\na,b,01/02/2024\n", "line 2.*--date-order"),
        ("from,to,date\na,b,13/02/2024\nb,c,02/13/2024\n", "line 3.*no date"),
        ("from,to,date\na,b,2024-01-01\nb,c,soon\n", "line 3.*--time none"),
        ("userId,movieId\n1,1\n", "share 1 id.*--bipartite user: movie:"),
        ("% bip unweighted\n1 1\n", "--bipartite"),
        ("2 2\na 0.5 1\nb 1 0.5\n", "holds vectors"),
        (b"a,b\n\x81,c\n", "line 2: this is not UTF-8"),
        (BODY.encode("utf-16-le"), "NUL.*--encoding utf-16-le"),
        (gzip.compress(CLEAN.encode())[:-9], "cut short"),
        (zipped({"a.csv": CLEAN, "b.csv": CLEAN}), "holds 2 files"),
    ],
)
def test_bad_or_ambiguous_files_name_the_cause(file, text, message):
    with pytest.raises(gt.InputError, match=f"edges.csv.*{message}"):
        gt.read_graph(file(text))


def test_stdin(monkeypatch, rows):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(SPELLINGS["gzip"])))
    assert rows("-") == EDGES
