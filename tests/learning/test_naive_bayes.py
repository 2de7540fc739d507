import math
import pickle

import numpy as np
import pandas as pd
import pytest

import priory as pr

CASES = {
    "Class": ["A"] * 10 + ["B"] * 15,
    "O": [True] * 8 + [False] * 2 + [True] * 3 + [False] * 12,
}


def test_the_textbook_posterior():
    net = pr.NaiveBayes.fit(CASES, "Class", pseudo_count=0)
    assert net.predict({"O": [True]})["Class=A"][0] == pytest.approx(8 / 11)


def test_the_pseudo_count_leaves_the_class_alone():
    net = pr.NaiveBayes.fit(CASES, "class")
    assert (net.table("Class")["A"], net.table("O")["A", True]) == (0.4, 0.75)


@pytest.mark.parametrize("kind", [float, int])
@pytest.mark.parametrize("name", ["iris", "wine", "digits"])
def test_it_agrees_with_scikit_learn(name, kind):
    sklearn = pytest.importorskip("sklearn.naive_bayes")
    from sklearn import datasets
    from sklearn.preprocessing import OrdinalEncoder

    features, classes = getattr(datasets, f"load_{name}")(return_X_y=True)
    codes = OrdinalEncoder(dtype=kind).fit_transform(features)
    frame = pd.DataFrame(codes).assign(label=classes)
    net, peer = pr.NaiveBayes.fit(frame, "label"), sklearn.CategoricalNB().fit(codes, classes)
    np.testing.assert_allclose(
        net.predict(frame).iloc[:, :-1], peer.predict_proba(codes), atol=1e-12
    )
    np.testing.assert_array_equal(net.classify(frame), peer.predict(codes))


@pytest.mark.parametrize("costs", [{("B", "A"): 3}, {"B": {"A": 3}}, [[0, 1], [3, 0]]])
def test_costs_are_by_actual_and_then_chosen_class(costs):
    net = pr.NaiveBayes.fit(CASES, "Class", pseudo_count=0)
    cases = pd.DataFrame({"O": [True, False, None]}, index=[7, 8, 9])
    assert net.classify(cases).to_dict() == {7: "A", 8: "B", 9: "B"}
    assert net.classify(cases, costs).tolist() == ["B", "B", "B"]


@pytest.mark.parametrize("costs", [{"A": 1}, {("A", "Z"): 1}, [1, 2], {("A", "B"): math.nan}])
def test_bad_costs_are_refused(costs):
    with pytest.raises(pr.ModelError):
        pr.NaiveBayes.fit(CASES, "Class").classify(CASES, costs)


def test_blanks_lose_no_row():
    cases = {"C": [0, 0, 1, 1, 1, None], "X": [0, None, 1, 1, None, 1], "Y": [0, 0, 1, None, 1, 1]}
    net = pr.NaiveBayes.fit(cases, "C", pseudo_count=0)
    assert net.table("C")[1] == pytest.approx(4 / 6, abs=1e-4)


def test_an_impossible_row_has_no_class():
    net = pr.NaiveBayes.fit({"C": [0, 1], "X": [0, 1], "Y": [0, 1]}, "C", pseudo_count=0)
    with pytest.warns(UserWarning, match="impossible"):
        assert net.classify({"X": [0, 1], "Y": [1, 1]}).to_list() == [None, 1]


@pytest.mark.slow
def test_ten_thousand_features_do_not_underflow():
    net = pr.NaiveBayes.fit({f"F{i}": [0, 1] for i in range(10_001)} | {"C": [0, 1]}, "C")
    answer = net.predict({f"F{i}": [int(i >= 5000)] for i in range(10_001)})
    assert answer["C=1"][0] == pytest.approx(2 / 3)


def test_it_survives_a_file_and_a_pickle(tmp_path):
    net = pr.NaiveBayes.fit(CASES | {"id": range(25)}, "Class", features=["O"])
    pr.save(net, tmp_path / "net.json")
    for copy in (
        pr.NaiveBayes(pr.load(tmp_path / "net.json").tables),
        pickle.loads(pickle.dumps(net)),
    ):
        assert copy == net
        assert copy.classify(CASES).to_list() == net.classify(CASES).to_list()
