import datetime
import re
import zipfile

import openpyxl
import pytest

import graphtide as gt

EDGES = [["source", "target"], ["a", "b"]]


@pytest.fixture
def book(tmp_path):
    def book(formats=None, **sheets):
        workbook = openpyxl.Workbook()
        for title, rows in sheets.items():
            sheet = workbook.create_sheet(title)
            for row in rows:
                sheet.append(row)
            for cell, number_format in (formats or {}).items():
                sheet[cell].number_format = number_format
        workbook.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return book


def test_a_table_below_a_title_and_beside_a_margin(book, rows):
    header = [None, "From", "To", "Weight", "Date"]
    row = [None, 7, "a ", 1.5, datetime.date(2024, 1, 31)]
    path = book({"B4": "000"}, data=[["Our calls"], [], header, row], notes=[["Read me"]])
    assert rows(path) == [("007", "a", 1.5, 1706659200.0)]


def test_the_sheet_of_edges_is_told_from_the_sheet_of_nodes(book, rows):
    assert rows(book(nodes=[["Id", "Label"], ["a", "Ann"]], edges=EDGES)) == [("a", "b")]


def test_stored_numbers_beside_numbers_typed_as_text(book, rows):
    path = book(data=[["a", "b", "1,5"], ["b", "c", 1.125]])
    assert [weight for *_, weight in rows(path, decimal=",")] == [1.5, 1.125]


def test_several_tables_need_a_choice(book, rows):
    path = book(old=EDGES, new=[["c", "d"]])
    with pytest.raises(gt.InputError, match=r"'old', 'new'.*--sheet"):
        rows(path)
    assert rows(path, sheet="New") == rows(path, sheet=3) == [("c", "d")]
    with pytest.raises(gt.InputError, match="no sheet 'x'"):
        rows(path, sheet="x")


@pytest.mark.parametrize(
    ("value", "message"),
    [(datetime.date(2024, 3, 1), "the date 2024-03-01"), (1e17, "15 digits"), ("#REF!", "error")],
)
def test_an_id_that_the_spreadsheet_altered_is_an_error(book, value, message):
    with pytest.raises(gt.InputError, match=f"row 3: the id in 'target'.*{message}"):
        gt.read_graph(book(data=[*EDGES, ["a", value]]))


def test_ids_are_stored_as_text(tmp_path):
    ids = ["=1+1", "007", "1-2"]
    gt.Embedding(ids, [[1], [2], [3]]).save(tmp_path / "v.xlsx")
    cells = openpyxl.load_workbook(tmp_path / "v.xlsx").active["A"][1:]
    assert [(cell.value, cell.data_type) for cell in cells] == [(node, "s") for node in ids]


@pytest.mark.parametrize(("result", "weight"), [("", None), ("0", None), ("6", 6)])
def test_a_formula_needs_a_result_that_a_spreadsheet_worked_out(book, rows, result, weight):
    path = book(data=[["from", "to", "weight", "note"], ["a", "b", "=2*3", "x"]])
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in members.items():
            archive.writestr(
                name, re.sub(rb"</f><v.*?</c>", f"</f><v>{result}</v></c>".encode(), data)
            )
    assert rows(path, weight=False) == [("a", "b")]
    if weight is None:
        with pytest.raises(gt.InputError, match="cell C2: the formula has no stored result"):
            rows(path)
    else:
        assert rows(path) == [("a", "b", weight)]
