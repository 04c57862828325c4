import pytest

import graphtide as gt

FILES = [
    (gt.read_graph, "e.csv", "source,target\n{},b\nc,d!\n"),
    (gt.read_graph, "e.jsonl", '{{"source": "{}", "target": "b!"}}'),
    (gt.read_graph, "e.adjlist", "a b {}\nc! d\n"),
    (gt.read_graph, "e.net", "*Vertices 2\n1 {}\n2 b!\n*Edges\n1 2\n"),
    (gt.read_embedding, "v.txt", "2 2\n{} 1 2\nb!c 3 4\n"),
    (gt.read_embedding, "v.csv", "id,x0,x1\n{},1,2\nb!,3,4\n"),
]


@pytest.mark.parametrize("node", ["José", "voilà", "Łódź", "Киев", "東京", "it\u2019s"])
@pytest.mark.parametrize(("read", "name", "text"), FILES)
def test_one_bad_byte_does_not_garble_the_ids_of_utf8(file, read, name, text, node):
    path = file(text.format(node).encode().replace(b"!", b"\xff"), name)
    with pytest.raises(gt.InputError, match="not UTF-8"):
        read(path)


@pytest.mark.parametrize("node", ["IRMÃ\u2019S", "Tomáš\u2019s", "“AÑ”", "MAÇÃ®", "é…”", "Åse"])
def test_windows_text_that_resembles_utf8_is_read(file, notes, node):
    assert node in gt.read_graph(file(f"source;target\n{node};Zoë\n".encode("cp1252"))).ids
    assert "garbled" not in notes.text


@pytest.mark.parametrize(("node", "flaw"), [("a\u00a0b", "hard"), ("JosÃ©", "garbled")])
@pytest.mark.parametrize(("read", "name", "text"), FILES)
def test_an_id_with_an_unseen_flaw_is_kept_and_named(file, notes, read, name, text, node, flaw):
    assert node in read(file(text.format(node), name)).ids
    assert any(flaw in note.message and note.levelname == "WARNING" for note in notes.records)


def test_a_cut_accent_among_ascii_is_no_windows_text(file):
    assert gt.read_embedding(file(b"2 2\na 1 2\ncaf\xc3 3 4\n", "v.txt")).ids[1] == r"caf\xc3"


def test_a_cut_id_does_not_block_vectors_with_no_header(file):
    path = file("é 1.5 2\n".encode() + "東".encode()[:2] + b" 3 4\n", "v.txt")
    assert gt.read_embedding(path).ids.tolist() == ["é", r"\xe6\x9d"]
