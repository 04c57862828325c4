import pytest

import graphtide as gt
from graphtide.data.convert import as_edges


@pytest.mark.parametrize("value", [1706659200, 1706659200123, 20240131])
def test_unix_times_are_not_weights(file, value):
    frame = gt.read_graph(file(f"a b {value}\nb c {value}\n")).to_frame()
    assert (list(frame), frame.time[0]) == (["source", "target", "time"], value)


@pytest.mark.parametrize(
    "date",
    [
        "2024-01-31",
        "2024/1/31",
        "2024-01-31 00:00:00",
        "2024-01-31T00:00:00Z",
        "2024-01-31T01:00:00+01:00",
        "31.01.2024",
        "31/01/2024",
        "1/31/2024 12:00 AM",
        "1/31/24",
        "31-Jan-2024",
        "January 31, 2024",
        "Wed, 31 Jan 2024 00:00:00 GMT",
        "Wed Jan 31 2024 01:00:00 GMT+0100 (Central European Time)",
        "2024-01-31 01:00:00 +0100 CET",
        "2024-01-31 00:00:00 UTC",
        "1706659200",
    ],
)
def test_dates_in_common_spellings(file, rows, date):
    assert rows(file(f'from,to,date\na,b,"{date}"\n')) == [("a", "b", 1706659200.0)]


def test_one_telling_date_or_an_option_settles_the_order(file, rows):
    february = 1706745600.0
    assert rows(file("from,to,date\na,b,01/02/2024\nb,c,13/02/2024\n"))[0][2] == february
    assert rows(file("from,to,date\na,b,02/01/2024\n"), date_order="mdy")[0][2] == february
    assert rows(file("from,to,date\na,b,2024/02/01\n"), date_order="dmy")[0][2] == february


def test_an_order_that_the_dates_showed_is_reported(file):
    for edges in (file("from,to,date\na,b,13/02/2024\n"), [("a", "b", "13/02/2024")]):
        assert as_edges(edges).chosen["date_order"] == "dmy"
    assert "date_order" not in as_edges([("a", "b", "02/02/2024")]).chosen
