import math
import pickle
from collections import Counter

import numpy as np
import polars as pl
import pytest

import priory as pr
from tests.learning.oracle import assert_same_tables, columns_of

SHOP = pr.BayesNet(
    {
        "Size": {"small": 0.2, "medium": 0.3, "large": 0.5},
        "Sold | Size": {size: {"yes": 0.9, "no": 0.1} for size in ("small", "medium", "large")},
    },
    titles={"Size": "Pack size"},
)
SALES = {"Size": ["small"] * 3 + ["large"], "Sold": ["yes", "yes", "no", "no"]}
PAIR = pr.Graph([("A", "B")])


def test_machines_and_alarms(both_kernels):
    cases = {
        "Fault": [True] * 10 + [False] * 90,
        "Alarm": [True] * 8 + [False] * 2 + [True] * 18 + [False] * 72,
    }
    net = pr.fit(pr.Graph([("Fault", "Alarm")]), cases)
    assert net.table("Fault")[True] == 0.1
    assert net.table("Alarm").probabilities[:, 0].tolist() == [0.8, 0.2]
    assert net.counts("Alarm").tolist() == [[8, 2], [18, 72]]
    expected = sum(n * math.log(n / 100) for n in (8, 2, 18, 72))
    assert net.fit_report.log_likelihood == pytest.approx(expected)
    assert (net.fit_report.iterations, net.fit_report.converged) == (0, True)


def test_declared_states_stay_and_empty_rows_are_listed():
    smooth, plain = pr.fit(SHOP, SALES, pseudo_count=1), pr.fit(SHOP, SALES)
    np.testing.assert_allclose(smooth.table("Size"), [4 / 7, 1 / 7, 2 / 7])
    np.testing.assert_allclose(smooth.table("Sold").probabilities[:, 0], [3 / 5, 1 / 2, 1 / 3])
    assert plain.table("Sold")["medium", "yes"] == SHOP.table("Sold")["medium", "yes"]
    assert plain.fit_report.empty_rows == ("the row (medium) of Sold | Size",)
    assert plain.titles == SHOP.titles


def test_updating_keeps_the_order_of_parents():
    sail = [[[0.9, 0.1], [0.7, 0.3]], [[0.2, 0.8], [0.1, 0.9]]]
    net = pr.BayesNet(
        [
            pr.Table("Wind", ["calm", "gale"], [], [0.5, 0.5]),
            pr.Table("Tide", ["ebb", "flood"], [], [0.5, 0.5]),
            pr.Table("Sail", ["yes", "no"], ["Wind", "Tide"], sail),
        ]
    )
    new = pr.fit(net, {"Sail": ["no"], "Tide": ["ebb"], "Wind": ["calm"]}, prior_weight=10)
    np.testing.assert_allclose(new.table("Sail").probabilities[..., 0], [[9 / 11, 0.7], [0.2, 0.1]])


@pytest.mark.parametrize("states", [3, 40, 200])
def test_counts_equal_a_plain_count(states, both_kernels):
    rng = np.random.default_rng(states)
    cases = {name: rng.integers(states, size=4999) for name in "AB"}
    net = pr.fit(PAIR, cases, states={"A": states, "B": states})
    expected = np.zeros((states, states))
    for cell, count in Counter(zip(*cases.values(), strict=True)).items():
        expected[cell] = count
    np.testing.assert_array_equal(net.counts("B"), expected)


def test_weights_are_repeats(both_kernels):
    cases = {"A": list("xxyy"), "B": ["p", "q", "p", None], "n": [3, 1, 0, 2]}
    repeated = {name: np.repeat(cases[name], cases["n"]).tolist() for name in "AB"}
    expected = pr.fit(PAIR, repeated)
    assert pr.fit(PAIR, cases, weights="n") == expected
    assert pr.fit(PAIR, cases, weights=np.array(cases["n"]) / 4) == expected


@pytest.mark.parametrize("weights", [[1, -1], [1, None], [1], "count", "A"])
def test_bad_weights_are_refused(weights):
    with pytest.raises(pr.PrioryError, match="weight"):
        pr.fit(PAIR, {"A": [1, 2], "B": [1, 2]}, weights=weights)


def test_states_are_merged_and_sorted_whatever_the_row_order():
    cases = {"A": ["yes", " YES", "no ", "yes", "NA"], "B": [10, 2.0, "2", 2, 10]}
    net = pr.fit(PAIR, cases)
    assert (net.states("A"), net.states("B")) == (("no", "yes"), (2, 10))
    assert net == pr.fit(PAIR, {name: cells[::-1] for name, cells in cases.items()})


def test_every_source_gives_one_network(tmp_path, monkeypatch):
    frame = pl.DataFrame({"A": [True, False, None, True] * 50, "B": [1, 2, 3, None] * 50})
    frame = frame.with_columns(
        C=pl.Series(["use", "vat"] * 99 + ["use", "wet"]).cast(pl.Categorical)
    )
    graph = pr.Graph([("A", "B"), ("B", "C")])
    frame.write_csv(tmp_path / "cases.csv")
    frame.write_parquet(tmp_path / "cases.parquet")
    monkeypatch.setattr("priory.data.parquet.BLOCK_CELLS", 100)
    expected = pr.fit(graph, columns_of(frame))
    for source in (frame, frame.to_pandas(), frame.to_arrow(), *tmp_path.iterdir()):
        assert_same_tables(pr.fit(graph, source), expected, atol=1e-6)


def test_a_fitted_network_is_a_network(tmp_path):
    net = pr.fit(SHOP, SALES)
    pr.save(net, tmp_path / "shop.toml")
    assert pr.load(tmp_path / "shop.toml") == net == pr.BayesNet(net.tables)
    assert pickle.loads(pickle.dumps(net)).fit_report == net.fit_report


def test_an_oversized_table_is_refused_before_counting():
    names = [f"X{i}" for i in range(44)]
    cases = {name: [row % 2 for row in range(10)] for name in (*names, "Y")}
    with pytest.raises(pr.TooLarge, match=r"table of Y.*limit") as caught:
        pr.fit(pr.Graph([(name, "Y") for name in names]), cases)
    assert caught.value.needed >= 8 * 2**45


@pytest.mark.parametrize(
    ("model", "cases", "options", "message"),
    [
        (SHOP, {"Size": ["huge"]}, {}, "not a state of Size"),
        (SHOP, {"Size": []}, {}, "no rows"),
        (SHOP, SALES, {"pseudo_count": -1}, "pseudo_count"),
        (SHOP, SALES, {"bins": 3}, "keeps its states"),
        (PAIR, {"A": [1], "B": [1]}, {"prior_weight": 1}, "needs a network"),
        (PAIR, {"A": [1], "Bb": [1]}, {}, "B has no column.*'Bb'"),
        (PAIR, {"A": [1], "B": [None]}, {}, "B is blank in every row"),
        (PAIR, {"A": [1], "B": [[1]]}, {}, "one value"),
        (pr.Graph(variables=["A"]), {"A": [f"id{i}" for i in range(10_001)]}, {}, "too many"),
        (SALES, SHOP, {}, "Graph or a BayesNet"),
    ],
)
def test_refusals(model, cases, options, message):
    with pytest.raises(pr.PrioryError, match=message):
        pr.fit(model, cases, **options)
