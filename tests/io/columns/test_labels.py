import pytest

from graphtide.io.read import read_labels


@pytest.mark.parametrize(
    "text", ["007 1\n007 2\n7 1\n", "Label,Node\n1,007\n2,007\n,8\n1,7\n", "a,b\n007,1\n007,2\n7,1"]
)
def test_labels(file, text):
    nodes, labels = read_labels(file(text))
    assert (nodes.tolist(), labels.tolist()) == (["007", "007", "7"], ["1", "2", "1"])


@pytest.mark.parametrize(
    "text",
    [
        "movie,label\n1,A|B\n2,B\n",
        'id,label\n1,"A, B"\n2,B\n',
        "id,label\n1,\"['A', 'B']\"\n2,['B']\n3,[]\n",
        '{"id": 1, "labels": ["A", "B"]}\n{"id": 2, "labels": ["B"]}\n',
    ],
)
def test_a_cell_may_hold_several_labels(file, text):
    assert list(zip(*read_labels(file(text)), strict=True)) == [("1", "A"), ("1", "B"), ("2", "B")]


def test_a_label_with_a_comma_or_a_space_stays_whole(file):
    labels = ["Law, Ethics", "deep learning", "learning"]
    text = "id\tlabel\n" + "".join(f"{k}\t{label}\n" for k, label in enumerate(labels))
    assert read_labels(file(text))[1].tolist() == labels


def test_a_hard_space_in_a_label_is_pointed_out(file, caplog):
    read_labels(file("node,label\na,deep learning\nb,deep\u00a0learning\n"))
    assert "line 3: the label 'deep\\xa0learning' has a hard" in caplog.text
