"""What `fit`, `learn` and `do` give where the data says nothing."""

from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from sklearn import datasets
from sklearn.model_selection import StratifiedKFold

import priory as pr

GATE = pr.BayesNet(
    {
        **dict.fromkeys("ABC", 0.02),
        "All | A, B, C": {row: float(all(row)) for row in product([True, False], repeat=3)},
        "Lamp | All": {True: "9/10", False: "1/10"},
    }
)


@pytest.mark.parametrize("blank", [None, "A", "All"])
def test_a_row_with_no_data_keeps_the_experts_numbers(blank):
    cases = GATE.sample(5000, seed=0).to_dict(as_series=False)
    assert not any(cases["All"])
    if blank:
        cases[blank] = [None if i % 5 == 0 else cell for i, cell in enumerate(cases[blank])]
    assert pr.fit(GATE, cases).table("All")[True, True, True, True] == 1


def test_a_row_with_no_data_takes_the_estimate_from_fewer_parents():
    random = np.random.default_rng(0)
    cases = {f"p{i}": random.integers(3, size=1566) for i in range(10)}
    cases["y"] = random.random(1566) < np.where(cases["p3"] == 0, 0.45, 0.05)
    net = pr.fit(pr.Graph([(f"p{i}", "y") for i in range(10)]), cases)
    assert net.query("y")[True] == pytest.approx(cases["y"].mean(), abs=0.02)
    assert net.given(p3=0).query("y")[True] == pytest.approx(0.45, abs=0.05)


def test_the_worked_counts_agree_on_rows_with_no_data():
    cases = {"A": [0, 0, 0, 0], "B": ["x", "x", "x", "y"]}
    net = pr.fit(pr.Graph([("A", "B")]), cases, states={"A": 2})
    assert net.table("B")[1, "x"] == 0.75
    assert "from fewer parents" in str(net.explain_counts())
    assert net.explain_counts().answer == net


@pytest.mark.parametrize("hidden", [(), ("All",)])
def test_fixed_tables_are_kept(hidden):
    cases = GATE.do(A=True, B=True).sample(2000, seed=0).drop(hidden)
    net = pr.fit(GATE, cases, pseudo_count=1, fixed=["All", "lamp"])
    assert net.table("All") == GATE.table("All")
    assert net.table("Lamp").exact()[0, 0] == Fraction(9, 10)
    assert net.query("A")[True] == pytest.approx(2001 / 2002)
    assert net.fit_report.log_likelihood == pytest.approx(
        net.predict(cases)["log_likelihood"].sum()
    )


def test_rows_that_a_fixed_table_rules_out_are_not_passed_over():
    cases = {"A": [False, None], "B": [False] * 2, "C": [False] * 2, "All": [True] * 2}
    with pytest.raises(pr.DataError, match="impossible"):
        pr.fit(GATE, cases, fixed="All")


def test_learning_is_smoothed_unless_that_is_turned_off():
    cases = {"A": [0, 1] * 50, "B": [0, 1] * 50}
    assert 0 < pr.learn(cases).given(A=0).query("B")[1] < 0.02
    assert pr.learn(cases, pseudo_count=0).given(A=0).query("B")[1] == 0


def test_an_unknown_value_is_refused_or_read_as_blank():
    net = pr.NaiveBayes.fit({"y": [0, 0, 1], "x": ["a", "a", "b"], "z": [1, 1, 2]}, "y")
    cases, blanked = {"x": ["new", "b"], "z": [2, 7]}, {"x": [None, "b"], "z": [2, None]}
    with pytest.raises(pr.DataError, match='unknown="blank"'):
        net.predict(cases)
    assert net.predict(cases, unknown="blank").equals(net.predict(blanked))
    assert net.classify(cases, unknown="blank").equals(net.classify(blanked))


@pytest.mark.parametrize("suffix", [".toml", ".json", ".bif", ".bifxml", ".net", ".xdsl"])
def test_an_intervention_needs_its_arcs_oriented(tmp_path, suffix):
    truth = pr.BayesNet(
        {
            "A": 0.5,
            "B": 0.5,
            "Z | A": {True: 0.9, False: 0.2},
            "C | A, B": {(a, b): 0.1 + 0.4 * (a + b) for a in (True, False) for b in (True, False)},
        }
    )
    cases = truth.sample(5000, seed=0)
    learned = pr.learn(cases)
    pr.save(learned, path := tmp_path / f"net{suffix}")
    for net in (learned, pr.load(path), pr.fit(learned, cases), learned.do(B=True)):
        assert [set(edge) for edge in net.undirected_edges] == [{"A", "Z"}]
        with pytest.raises(pr.NotIdentified, match="cause or an effect of A"):
            net.do(Z=True)
        assert net.oriented().do(Z=True).query("Z")[True] == 1
    for net in (pr.learn(cases, required=[("A", "Z")]), pr.fit(truth.graph, cases)):
        assert net.do(Z=True).query("A")[True] == pytest.approx(0.5, abs=0.03)
    assert learned.draw().dot().count("dir=none") == 1
    assert learned.draw().svg().count('Z" stroke="none"') == 2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "method", "most"),
    [
        ("breast_cancer", "search", 0.12),
        ("wine", "search", 0.063),
        ("iris", "search", 0.1),
        ("breast_cancer", "tan", 0.2),
    ],
)
def test_every_held_out_row_is_answered_well(name, method, most):
    frame, losses = getattr(datasets, f"load_{name}")(as_frame=True).frame, []
    options = {"method": method, "target": "target"} if method == "tan" else {}
    for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(frame, frame.target):
        net = pr.learn(frame.iloc[train], **options)
        answers = net.predict(frame.iloc[test], "target").to_numpy()[:, :-1]
        assert ((answers > 0) & (answers < 1)).all()
        losses += list(-np.log(answers[np.arange(len(test)), frame.target.iloc[test]]))
    assert np.mean(losses) < most


@pytest.mark.slow
def test_smoothing_does_not_blur_what_one_measurement_alone_says():
    net = pr.learn(datasets.load_breast_cancer(as_frame=True).frame)
    small, large = (net.given({"mean radius": r}).query("target")[0] for r in (9, 19.5))
    assert small < 0.15 < 0.8 < large  # In the table, none and all of those are malignant.
