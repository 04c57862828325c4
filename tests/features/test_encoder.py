import json
import logging

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp
from sklearn.feature_extraction.text import TfidfTransformer

import graphtide as gt
from graphtide.features import scaling
from graphtide.features.encoder import Encoder
from graphtide.features.table import as_features

TABLE = pd.DataFrame(
    {
        "id": ["a", "b", "c", "d"],
        "price": [1.5, None, 30.0, 4.0],
        "zip": ["007", "7", None, "007"],
        "title": ["Red shoe", "red hat, large", "", "東京 hat"],
    }
)
WORDS = sp.csr_array(np.random.default_rng(0).random((30, 50)) < 0.1, dtype=float)
IDS = [f"n{k:02}" for k in range(30)]


def encoded(features, like=None):
    encoder = Encoder.fit(as_features(features if like is None else like))
    table = as_features(features, text=encoder.text_columns)
    return encoder.encode(table).rows.matrix(encoder.n_columns).toarray()


def records(frame):
    rows = frame.set_index("id").to_dict("index")
    return {node: {k: v for k, v in row.items() if not pd.isna(v)} for node, row in rows.items()}


FORMS = {
    "index": lambda _: TABLE.set_index("id"),
    "other order": lambda _: TABLE[["title", "zip", "id", "price"]],
    "further column": lambda _: TABLE.assign(more=1),
    "categories": lambda _: TABLE.astype({"zip": "category"}),
    "capitals and spaces": lambda _: TABLE.assign(title=" " + TABLE.title.str.upper()),
    "polars": lambda _: pl.from_pandas(TABLE),
    "arrow": lambda _: pa.Table.from_pandas(TABLE),
    "records": lambda _: records(TABLE),
    "list of records": lambda _: [{"id": k} | row for k, row in records(TABLE).items()],
    "columns": lambda _: TABLE.to_dict("list"),
    "ids and frame": lambda _: (TABLE.id, TABLE.drop(columns="id")),
    "csv": lambda path: TABLE.to_csv(path / "f.csv", index=False) or path / "f.csv",
    "parquet": lambda path: TABLE.to_parquet(path / "f.parquet") or path / "f.parquet",
}


@pytest.mark.parametrize("form", FORMS)
def test_a_table_means_the_same_in_any_form(form, tmp_path):
    np.testing.assert_array_equal(encoded(FORMS[form](tmp_path), like=TABLE), encoded(TABLE))


@pytest.mark.parametrize(
    "matrix", [WORDS.toarray(), np.random.default_rng(0).normal(size=(30, 20))]
)
def test_a_matrix_means_the_same_in_any_form(matrix):
    matrix = matrix.astype(np.float32)
    forms = [
        (IDS, sp.coo_matrix(matrix)),
        (np.array(IDS), matrix.tolist()),
        dict(zip(IDS, matrix, strict=True)),
        gt.Embedding(IDS, matrix),
        pd.DataFrame(matrix, index=IDS),
        pd.DataFrame({"id": IDS, "vector": list(matrix)}),
    ]
    for form in forms:
        for fitted, given in ((form, form), (form, (IDS, matrix)), ((IDS, matrix), form)):
            np.testing.assert_allclose(encoded(given, fitted), encoded((IDS, matrix)), atol=1e-6)


def test_counts_are_weighed_by_tf_idf():
    counts = WORDS * np.random.default_rng(0).integers(1, 5, WORDS.shape)
    expected = TfidfTransformer(sublinear_tf=True).fit_transform(counts).toarray()
    np.testing.assert_allclose(encoded((IDS, counts))[:, 1:], expected, atol=1e-6)


def test_a_long_row_keeps_its_heaviest_terms_and_a_large_vocabulary_its_commonest(monkeypatch):
    row = np.arange(1.0, 51)[None]
    encoder = Encoder.fit(as_features((IDS, WORDS)))
    whole = TfidfTransformer(sublinear_tf=True).fit(WORDS).transform(row).toarray()[0]
    whole *= WORDS.sum(axis=0) > 0
    kept = encoder.encode(as_features((["x"], row))).rows.terms[0] - 1
    assert 8 <= len(kept) < 20
    assert set(kept) == set(np.argsort(-whole)[: len(kept)])
    monkeypatch.setattr(scaling, "MOST_TERMS", 5)
    uses = (encoded((IDS, WORDS))[:, 1:] > 0).sum(axis=0)
    assert sorted(uses) == sorted(WORDS.sum(axis=0))[-5:]


def test_the_units_of_numbers_do_not_matter_and_an_outlier_is_clipped():
    values = np.random.default_rng(0).normal(size=(30, 3))
    rescaled = values * [1e-9, 1, 1e9] + [0, 1e6, 0]
    np.testing.assert_allclose(encoded((IDS, rescaled)), encoded((IDS, values)), atol=1e-5)
    assert abs(encoded((["x"], [[1e300, 0, 0]]), like=(IDS, values))).max() < 3


def test_a_new_number_shares_the_range_of_the_nearest_seen_one():
    prices = {node: 5 + 40 * (k % 3) for k, node in enumerate(IDS)}
    ranges = encoded(dict(zip("abcdef", (5, 6, 44, 45, 85, 900), strict=True)), like=prices)[:, 2:]
    assert np.unique(ranges.argmax(axis=1), return_inverse=True)[1].tolist() == [0, 0, 1, 1, 2, 2]


def test_tags_dates_and_truth_values_are_features_in_any_spelling():
    frame = pd.DataFrame(
        {
            "id": ["a", "b", "c"],
            "tags": [["C++", "C#"], ["C#"], []],
            "since": pd.to_datetime(["2020-01-01", None, "2024-05-01"]),
            "paid": [True, False, True],
        }
    )
    rows = encoded(frame)
    assert len(np.unique(rows, axis=0)) == 3
    spelled = {"a": {"tags": ["c#", "c++"], "since": "2020-01-01", "paid": "True"}}
    np.testing.assert_allclose(encoded(spelled, like=frame), rows[:1], atol=1e-6)


def test_an_unseen_category_counts_as_blank(caplog):
    with caplog.at_level(logging.INFO, "graphtide"):
        unseen = encoded({"x": {"zip": "99", "price": 2}, "y": {"zip": "99"}}, like=TABLE)
    assert "'zip' of the features has 2 values that the fit did not see" in caplog.text
    np.testing.assert_array_equal(unseen[:1], encoded({"x": {"price": 2}}, like=TABLE))
    assert not unseen[1].any()


def test_the_encoder_is_plain_data_that_holds_no_text():
    encoder = Encoder.fit(as_features(TABLE))
    values, arrays = encoder.to_part()
    assert all(array.dtype.kind in "if" for array in arrays.values())
    assert "shoe" not in json.dumps(values)
    again = Encoder.from_part(json.loads(json.dumps(values)), arrays)
    first, second = (each.encode(as_features(TABLE)).rows for each in (encoder, again))
    assert not first.differs(second).any()


@pytest.mark.parametrize(
    ("features", "message"),
    [
        (TABLE.drop(columns="zip"), "lacks 'zip'"),
        (TABLE[["id"]], "ids and no other column"),
        ({"x": {"prize": 3}}, "lacks 'price'.*have 'prize'"),
        ([{"id": "x", "prize": 3}, {"id": "y"}], "lacks 'price'.*have 'prize'"),
        ({"x": {"price": "cheap"}}, "'price' of the features had numbers.*cheap"),
        ({"x": {"price": np.inf}}, "'price' of the features is infinite for 'x'"),
        ((["b", "b"], np.ones((2, 3))), "several rows for 'b'"),
        ((["x"], np.ones((1, 3))), "matrix of 3 columns, but the fit had 'price'"),
        ((["x"], np.ones((2, 3))), "1 id but 2 rows"),
        (np.ones((2, 3)), r"a pair \(ids, matrix\)"),
        ({"x": {"zip": [1]}, "y": {"zip": "a"}}, "mixes kinds"),
    ],
)
def test_bad_features_are_named(features, message):
    with pytest.raises(gt.InputError, match=message):
        encoded(features, like=TABLE)


def test_a_matrix_of_another_width_and_a_table_of_blanks_are_refused():
    with pytest.raises(gt.InputError, match="49 columns of numbers, but the fit had 50"):
        encoded((IDS, WORDS[:, 1:]), like=(IDS, WORDS))
    with pytest.raises(gt.InputError, match="nothing but ids and blanks"):
        encoded(TABLE.assign(price=np.nan, zip=None, title=""))
