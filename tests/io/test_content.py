import pytest

from graphtide.io.content import file_kind


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("2 2\n1 0.5 1.5\n2 1.5 0.5\n", "vectors"),
        ("a 0.5 1.5\nb 1.5 0.5\n", "vectors"),
        ("name,x1,x2\na,1,2\n", "vectors"),
        ("1 2 0.5\n2 3 1.5\n", "edges"),
        ("start,end\n0.1,0.2\n", "vectors"),
        ("source,target\n0704.0001,0704.0002\n", "edges"),
        ("2 2\n2 3\n3 4\n", "edges"),
        ("node_1,node_2\n1,2\n", "edges"),
        ("from,to,a,b,c\n1,2,3,4,5\n", "edges"),
    ],
)
def test_edges_are_told_from_vectors(file, text, kind):
    assert file_kind(file(text, "data")) == kind
