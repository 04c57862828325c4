import pytest

import graphtide as gt


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("donor_id,charity_id\n1,1\n", "--bipartite donor: charity:"),
        ("1.0,2.0\n", "saved as a float"),
        ("1,2\n" * 300 + "3,1.23E+17\n", "line 301"),
        ("from,to,weight\n" + "a,b,1706659200\n" * 3, "looks like Unix times"),
        ("a b 2019\nb c 2020\n", "--time 3"),
        ("a,b\n#c,d\ne,f\n", "'#c' was read as an id"),
        ("person,friend\n" + "ann,bob\nbob,cyd\n" * 6, "--header"),
        ("from,to,time\na,b,1\nb,c,\n", "line 3: the time is missing"),
        ("from,to,weight\na,b,1\nb,c,\n", "line 3: the weight is missing"),
        ("My list of edges\n1 2\n2 3\n", "as a title"),
        ("from,to\na,b\nb,\\N\nc,\\N\n", "line 3: '\\\\N' was read as an id (2 rows"),
        ("from,to\na,null\nb,null\n", "stands for a missing value"),
        ("a\tb,c\nb\ta\nc\ta\n", "lists several nodes"),
        ("'a','b'\n'b','c'\n", "keeps its quotes"),
        ("drug,target,source\na,x,lab\nb,y,lab\n", "--source 1"),
        ("".join(f"e {k} {k + 1}\n" for k in range(12)), "--source 2 --target 3"),
        ("".join(f"{k} likes {k + 1}\n" for k in range(12)), "--source 1 --target 3"),
        ("", "is empty"),
        ("Employee,Manager\nann,bob\ncat,dan\n", "--header"),
        ("who,whom\nann,bob\ncat,bob\nann,cat\n", "--header"),
        ("".join(f"{k % 4} {k % 7} {1 + k % 5}\n" for k in range(20)), "--bipartite"),
        ("from,to\nred fox,a\nred\u00a0fox,b\n", "line 3: the source 'red\\xa0fox' has a hard"),
        ("from,to,time\na,b,45322\n", "serial dates"),
        (",a,b,c,d\na,0,1,2,3\nb,1,0,1,2\nc,2,1,0,1\nd,3,2,1,0\n", "distances"),
    ],
)
def test_doubtful_readings_are_warned_of(file, caplog, text, message):
    gt.read_graph(file(text))
    assert any(message in r.getMessage() and r.levelname == "WARNING" for r in caplog.records)


def test_two_kinds_of_node_stay_apart(file, rows):
    path = file("item,user\n1,1\n2,1\n")
    assert rows(path, bipartite=("u:", "i:")) == [("u:1", "i:1"), ("u:1", "i:2")]
    assert rows(path, bipartite=("", "")) == [("1", "2")]
    assert rows(file("user,item\nann,1\n")) == [("1", "ann")]


@pytest.mark.parametrize(
    ("text", "remedy", "n_nodes"),
    [
        (
            "".join(f"{k % 9} {k % 31} {1 + k % 5}\n" for k in range(100)),
            {"bipartite": ("u", "i")},
            40,
        ),
        ("Mentor,Pupil\n" + "ann,bob\ncat,dan\n" * 50, {"header": True}, 4),
    ],
)
def test_a_reading_that_is_all_but_surely_wrong_needs_an_option(file, text, remedy, n_nodes):
    with pytest.raises(gt.InputError, match=f"--{next(iter(remedy))}.*--no-header"):
        gt.read_graph(file(text))
    assert gt.read_graph(file(text), **remedy).n_nodes == n_nodes
    assert gt.read_graph(file(text), header=False).n_nodes != n_nodes
