"""The quick way for one newcomer gives the general path's answers, errors and messages."""

import logging
import random
import uuid
from collections import namedtuple
from datetime import UTC, date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import graphtide as gt
from graphtide.io.cells.ids import column_from_values
from graphtide.models import predicting
from graphtide.store.writes import adding

PAIRS = [(k, (k + step) % 40) for k in range(40) for step in (1, 7)]
ODD_IDS = [None, "", 5.0, 5.5, True, b"5", "9\x009", "\ud800", "é", "cafÃ©", "a\u00a0b", np.nan]
ODD_IDS += [2**70, -1, (1, 2), [1], "u:5", "i:5", "99", 5, "other", uuid.UUID(int=1), Decimal(5)]
ODD_NUMBERS = [None, 0, -1, np.nan, np.inf, -np.inf, 1e13, 1e-310, 1e8, 10**400, "2", "", "x", True]
ODD_NUMBERS += [np.float32(0.1), 1_700_000_000, 2000, Decimal(2), {}, {"weight": 2}]
ODD_TIMES = ["2024-02-30", "2024-01-01T24:00", "1/2/2024", "2024-01-01T10:00+01:00", "2024-01-01"]
ODD_TIMES += [pd.NaT, np.datetime64("NaT", "s"), datetime(2024, 1, 1, tzinfo=UTC), *ODD_NUMBERS]
IDS = [str, int, np.int64, np.uint8, np.str_, float]
WEIGHTS = [float, np.float32, np.float64, round, np.int32, lambda w: 2000.0, lambda w: None]
TIMES = [
    int,
    float,
    lambda day: np.int64(1_700_000_000 + day),
    lambda day: date(2024, 1, day),
    lambda day: datetime(2024, 1, day, 9),
    lambda day: pd.Timestamp(2024, 1, day, tz="UTC"),
    lambda day: np.datetime64(f"2024-01-{day:02}T09:00:00"),
    lambda day: f"2024-01-{day:02}",
    lambda day: f"2024-01-{day:02}T09:00:00Z",
]
ENDS = [("source", "target")] * 4 + [("to", "from"), ("user", "item"), ("a", "b"), ("0", "1")]
ENDS += [("id", "size")]


def fit(edges, features=None, **reading):
    graph = gt.Graph(edges, **reading)
    vectors = gt.Embedding(graph.ids, np.random.default_rng(0).normal(size=(graph.n_nodes, 20)))
    return gt.DepthLGP(n_steps=3).fit(graph, vectors, features=features)


MODELS = {
    "plain": lambda: fit(PAIRS),
    "weights and numbers": lambda: fit([(u, v, 2.5, u) for u, v in PAIRS]),
    "sums and dates": lambda: fit([(u, v, 3, date(2023, 1, 1)) for u, v in PAIRS], repeats="sum"),
    "two kinds": lambda: fit(PAIRS, bipartite=("u:", "i:")),
    "no weights": lambda: fit([(u, v, 2.5) for u, v in PAIRS], weight=False),
    "time third": lambda: fit([(u, v, u) for u, v in PAIRS], time=3),
    "own names": lambda: fit(
        pd.DataFrame(PAIRS, columns=["b", "a"]).assign(n=2), source="b", target="a", weight="n"
    ),
    "features": lambda: fit(PAIRS, pd.DataFrame({"id": range(40), "size": np.arange(40) % 7.5})),
    "directed": lambda: fit(PAIRS, directed=True),
}


def arrow(records):
    return pa.table({n: column_from_values([row.get(n) for row in records]) for n in records[0]})


def request(rng, newcomer=99):
    """Return a newcomer's edges in some form. Half are spoiled, or at least odd, in one cell."""
    spell, weigh, stamp = rng.choice(IDS), rng.choice(WEIGHTS), rng.choice(TIMES)
    extras = rng.choice([[], [], ["weight"], ["weight"], ["time"], ["weight", "time"]])
    rows, turning = [], rng.random() < 0.3
    for _ in range(rng.choice([1, 2, 3, 4, 8, 30])):
        ends = [spell(newcomer), spell(rng.randrange(40))]
        cells = {"weight": weigh(rng.uniform(1, 9)), "time": stamp(rng.randint(1, 28))}
        rows.append(ends[:: rng.choice([1, -1]) if turning else 1] + [cells[e] for e in extras])
    if rng.random() < 0.5:
        row, at = rng.choice(rows), rng.randrange(len(rows[0]))
        odd = ODD_IDS if at < 2 else ODD_TIMES if extras[at - 2] == "time" else ODD_NUMBERS
        row[at : at + 1] = rng.choice([[rng.choice(odd)]] * 9 + [[], [1, 1]])
    names = [*rng.choice(ENDS), *(rng.choice([e, e, e, e, "n"]) for e in extras)]
    records = [dict(zip(names, row, strict=False)) for row in rows]
    forms = [
        lambda: rows,
        lambda: [tuple(row) for row in rows],
        lambda: tuple(
            namedtuple("Edge", "abcde"[: len(row)].replace("", " "))(*row) for row in rows
        ),
        lambda: [np.array(row) for row in rows],
        lambda: [(*row[:2], dict(zip(extras, row[2:], strict=False))) for row in rows],
        lambda: records,
        lambda: pd.DataFrame(map(dict, map(enumerate, rows))),
        lambda: pd.DataFrame(records),
        lambda: pd.DataFrame(records).convert_dtypes(),
        lambda: pd.DataFrame(records).astype({names[0]: "category"}),
        lambda: pd.DataFrame(records).set_index(names[0]),
        lambda: arrow(records),
        lambda: pl.from_arrow(arrow(records)),
    ]
    try:
        with np.errstate(invalid="ignore"):  # pandas 2 tries infinity as an integer.
            return rng.choice(forms)()
    except (ValueError, TypeError, OverflowError, pa.ArrowException):  # It cannot hold these cells.
        return rows


def outcome(call, edges, caplog):
    caplog.clear()
    try:
        placed = call(edges)
        found = placed.ids, placed.unplaced, placed.vectors, placed.confidence
        found = [part.tolist() for part in found], getattr(placed, "n_edges", None)
    except gt.InputError as error:
        found = str(error)
    return found, caplog.messages


def without_the_quick_way(call):
    def general(edges):
        with pytest.MonkeyPatch.context() as patch:
            for module in (predicting, adding):
                patch.setattr(module, "place_lone", lambda *_: None)
            return call(edges)

    return general


@pytest.mark.parametrize("kind", MODELS)
def test_any_form_gives_the_general_answer_error_and_messages(kind, caplog):
    model, rng = MODELS[kind](), random.Random(kind)
    for _ in range(400):
        caplog.set_level(rng.choice([logging.INFO, logging.WARNING, logging.WARNING]), "graphtide")
        edges = request(rng)
        expected = outcome(without_the_quick_way(model.predict), edges, caplog)
        assert outcome(model.predict, edges, caplog) == expected, edges


@pytest.mark.parametrize("kind", ["plain", "weights and numbers", "sums and dates", "features"])
def test_a_store_adds_and_predicts_as_by_the_general_path(kind, caplog, tmp_path):
    model, rng = MODELS[kind](), random.Random(kind)
    caplog.set_level(logging.WARNING, "graphtide")
    for name in "ab":
        model.save(tmp_path / name)
    with gt.Store(tmp_path / "a") as quick, gt.Store(tmp_path / "b") as general:
        for newcomer in range(100, 160):
            edges = request(rng, newcomer)
            expected = outcome(without_the_quick_way(general.add), edges, caplog)
            assert outcome(quick.add, edges, caplog) == expected, edges
            edges = [("x", newcomer), ("x", rng.randrange(40))]
            expected = outcome(without_the_quick_way(general.predict), edges, caplog)
            assert outcome(quick.predict, edges, caplog) == expected, edges
    first, second = (gt.load(tmp_path / name).state_.graph().edge_list() for name in "ab")
    assert pa.table(first.columns()) == pa.table(second.columns())


@pytest.mark.parametrize("kind", ["plain", "two kinds", "features"])
def test_the_usual_forms_need_no_general_reader(kind, caplog, monkeypatch):
    model = MODELS[kind]()
    caplog.set_level(logging.WARNING, "graphtide")
    monkeypatch.delattr(predicting, "read_batch")
    names, extras = ["source", "target", "weight", "time"], [(), (2,), (0.5, 7), (1, "2024-01-31")]
    for spell in (str, int, np.int64):
        for extra in extras:
            rows = [(spell(99), spell(node), *extra) for node in (3, 1, 3)]
            records = [dict(zip(names, row, strict=False)) for row in rows]
            frames = pd.DataFrame(records), pd.DataFrame(rows), pa.Table.from_pylist(records)
            for edges in (rows, [*map(list, rows)], records, *frames):
                assert model.predict(edges).ids[0].endswith("99")


@pytest.mark.parametrize("n_jobs", [0, 5000, 1.0, True, "2"])
def test_one_newcomer_is_not_placed_with_a_bad_number_of_threads(n_jobs):
    model = fit(PAIRS).set_params(n_jobs=n_jobs)
    with pytest.raises(gt.InputError, match=f"^n_jobs is {n_jobs!r}"):
        model.predict([(99, 1)])
