"""Cross-validation and evaluation, against scikit-learn and against loops written out."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import metrics
from sklearn.calibration import calibration_curve

import priory as pr

TRUTH = pr.BayesNet(
    {
        "Kind": {"a": 0.5, "b": 0.3, "c": 0.2},
        "Fault | Kind": {"a": 0.1, "b": 0.4, "c": 0.7},
        "Noise | Kind": {"a": 0.8, "b": 0.3, "c": 0.5},
        "Alarm | Fault": {True: 0.8, False: 0.2},
    }
)


@pytest.fixture(scope="module")
def cases():
    return TRUTH.sample(400, seed=0, backend="pandas").astype({"Kind": str})


@pytest.mark.parametrize("target", ["Fault", "Kind"])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_the_figures_are_scikit_learns(cases, target, is_weighted):
    weights = np.random.default_rng(0).random(len(cases)) if is_weighted else None
    found = TRUTH.evaluate(cases, target, weights=weights)
    actual, classes = cases[target], sorted(TRUTH.states(target))
    given = TRUTH.predict(cases, target)[[f"{target}={state}" for state in classes]].to_numpy()
    chosen, scores = (
        np.array(classes)[given.argmax(axis=1)],
        given if len(classes) > 2 else given[:, 1],
    )
    by = {"sample_weight": weights}
    assert found.log_loss == pytest.approx(metrics.log_loss(actual, given, **by))
    assert found.accuracy == pytest.approx(metrics.accuracy_score(actual, chosen, **by))
    assert found.auc == pytest.approx(
        metrics.roc_auc_score(actual, scores, multi_class="ovr", **by)
    )
    assert found.brier == pytest.approx(metrics.brier_score_loss(actual, scores, **by))
    expected = metrics.confusion_matrix(actual, chosen, labels=list(TRUTH.states(target)), **by)
    np.testing.assert_allclose(found.confusion, expected)
    rows = TRUTH.predict(cases)["log_likelihood"]
    assert found.log_likelihood == pytest.approx(np.average(rows, weights=weights))


def test_the_calibration_is_scikit_learns(cases):
    found = TRUTH.evaluate(cases, "Fault")
    expected = calibration_curve(cases["Fault"], found.predictions["Fault=True"], n_bins=10)
    np.testing.assert_allclose(
        [(b.observed, b.predicted) for b in found.calibration], np.transpose(expected)
    )
    assert sum(b.cases for b in found.calibration) == found.cases == 400


@pytest.mark.parametrize("how", [TRUTH, TRUTH.graph, lambda rows: pr.fit(TRUTH.graph, rows, 0.5)])
def test_given_folds_match_a_loop(cases, how):
    gappy = cases.mask(np.random.default_rng(1).random(cases.shape) < 0.1)
    folds = np.arange(400) % 3 * 5
    found = pr.validate(how, gappy, "Fault", folds).predictions
    assert found["fold"].tolist() == folds.tolist()
    for fold in (0, 5, 10):
        net, held = pr.fit(TRUTH.graph, gappy[folds != fold], 0.5), gappy[folds == fold]
        for column, targets in (("Fault=True", "Fault"), ("log_likelihood", ())):
            expected = net.predict(held, targets)[column]
            np.testing.assert_allclose(found.loc[held.index, column], expected, atol=1e-4)


def test_folds_are_stratified_and_follow_the_seed(cases):
    def folds(seed):
        return pr.validate(TRUTH.graph, cases, "Kind", 7, seed).predictions["fold"]

    counts = pd.crosstab(folds(0), cases["Kind"])
    assert (counts.max() - counts.min()).max() <= 1
    assert np.ptp(counts.sum(axis=1).to_numpy()) <= 1
    assert folds(0).equals(folds(0))
    assert not folds(0).equals(folds(1))


def test_nothing_held_out_reaches_the_states_or_the_bins():
    rows = {"Y": [0, 1] * 20, "Tag": ["p", "q"] * 19 + ["p", "once"], "X": np.arange(40) + 0.5}
    nets = []

    def how(frame):
        nets.append(pr.learn(frame, bins=2))
        return nets[-1]

    found = pr.validate(how, rows, "Y", np.arange(40) // 20)
    assert sorted(len(net.states("Tag")) for net in nets) == [2, 3]
    assert nets[0].states("X") != nets[1].states("X")
    assert found.unknown_cells == {"Tag": 1}
    assert "1 in Tag" in repr(found)


def test_noise_is_not_predicted():
    noise = pd.DataFrame(np.random.default_rng(0).integers(2, size=(200, 30))).add_prefix("V")
    found = pr.validate(pr.learn, noise, "V0", 5, score="aic", max_parents=2, effort=0)
    assert found.auc < 0.6


def test_whole_weights_are_dealt_as_cases(cases):
    counted = cases.value_counts().reset_index(name="n")
    expected = pr.validate(TRUTH.graph, cases, "Fault")
    for how in (TRUTH.graph, lambda rows: pr.fit(TRUTH.graph, rows, 0.5, weights="n")):
        found = pr.validate(how, counted, "Fault", weights="n")
        assert [fold.cases for fold in found.folds] == [40] * 10
        assert found.log_likelihood == pytest.approx(expected.log_likelihood, abs=0.02)


def test_every_kind_of_table_gives_one_result(cases, tmp_path):
    dask = pytest.importorskip("dask.dataframe")
    cases.to_csv(tmp_path / "cases.csv", index=False)
    polars = pl.from_pandas(cases)
    tables = [polars, polars.to_arrow(), cases.to_dict("list"), dict(cases), tmp_path / "cases.csv"]
    expected = pr.validate(pr.learn, cases, "Kind", 3).to_dict()
    finished = TRUTH.evaluate(cases, "Kind").to_dict()
    for table in [*tables, dask.from_pandas(cases, 3)]:
        for how in (pr.learn, lambda rows: pr.learn(rows)):
            assert pr.validate(how, table, "Kind", 3).to_dict() == pytest.approx(expected)
        assert TRUTH.evaluate(table, "Kind").to_dict() == pytest.approx(finished)


def test_a_function_gets_a_files_numbers_as_numbers(tmp_path):
    (tmp_path / "t.csv").write_text("Code;Size;Skip\n" + "007;1,5;x\n7;NA;y\n" * 4)
    seen = []

    def how(frame):
        seen.append(dict(frame.schema))
        return pr.learn(frame)

    pr.validate(how, tmp_path / "t.csv", folds=2, exclude="Skip")
    assert seen == [{"Code": pl.String, "Size": pl.Float64}] * 2


def test_a_binned_target_is_scored_as_a_number():
    group = np.arange(300) % 2
    rows = {"G": group, "X": 10 * group + np.random.default_rng(0).normal(size=300)}
    found = pr.validate(pr.Graph([("G", "X")]), rows, "X", 5, bins=4)
    assert (found.accuracy, found.rmse) == (None, pytest.approx(1, abs=0.25))


def test_an_impossible_row_counts_against_the_network():
    net = pr.BayesNet({"A": 0.7, "B | A": {True: 1, False: 1}})
    found = net.evaluate({"A": [True, False], "B": [True, False]}, "A")
    assert (found.impossible_rows, found.log_likelihood, found.accuracy) == (1, -np.inf, 0.5)


def test_a_class_that_the_network_lacks_is_pointed_out():
    with pytest.warns(UserWarning, match="Kind the network lacks"):
        assert TRUTH.evaluate({"Kind": ["a", "z"]}, "Kind").unknown_cells == {"Kind": 1}


@pytest.mark.parametrize(
    ("classes", "folds", "message"),
    [
        (["a"] * 20, 10, "only the value 'a'"),
        (["a"] * 17 + ["b"] * 3, 10, "'b' has 3"),
        (["a"] * 10 + ["b"] * 10, [0] * 10 + [1] * 10, "'a' is in one"),
        (["a", "b"] * 10, [0] * 20, "all in one fold"),
        (["a", "b"] * 10, [0, 1], "2 fold numbers for 20 rows"),
        (["a", "b"] * 10, 21, "cannot fill 21 folds"),
        (["a", "b"] * 10, 1, "folds"),
    ],
)
def test_folds_that_cannot_work_are_refused(classes, folds, message):
    with pytest.raises(pr.PrioryError, match=message):
        pr.validate(pr.learn, {"Y": classes, "X": [0, 1] * 10}, "Y", folds)


def test_other_refusals(cases):
    with pytest.raises(pr.DataError, match="no column Fault"):
        TRUTH.evaluate(cases.drop(columns="Fault"), "Fault")
    with pytest.raises(pr.ModelError, match="must return a network"):
        pr.validate(len, cases)
    with pytest.raises(pr.ModelError, match="Name one with target"):
        TRUTH.evaluate(cases).plot()


def test_the_plots_show_the_figures(cases):
    pytest.importorskip("matplotlib").use("agg")
    found = TRUTH.evaluate(cases, "Fault")
    roc, _, confusion = found.plot()
    false, true = roc.lines[0].get_data()
    assert np.trapezoid(true, false) == pytest.approx(found.auc)
    assert [int(text.get_text()) for text in confusion.texts] == np.ravel(found.confusion).tolist()


def test_folds_may_be_names():
    rows = {"A": [0, 1] * 6, "B": [0, 1, 1] * 4, "Site": ["York", "Bath", "NA"] * 4}
    graph = pr.Graph([("A", "B")])
    numbered = pr.validate(graph, rows, folds=[2, 0, 1] * 4).predictions
    for folds in ("Site", rows["Site"]):
        assert pr.validate(graph, rows, folds=folds).predictions.equals(numbered)
    with pytest.raises(pr.DataError, match=r"row 11 .* needs a fold"):
        pr.validate(graph, rows, folds=[*rows["Site"][:-1], None])


def test_the_auc_does_not_rank_rounding_noise():
    random = np.random.default_rng(0)
    rows = {"Y": [0, 0, 1] * 40, "A": random.integers(5, size=120), "W": random.normal(size=120)}
    result = pr.validate(pr.Graph([("A", "W")], ["Y"]), rows, "Y", folds=2)
    assert [result.auc, *(fold.auc for fold in result.folds)] == pytest.approx([0.5] * 3)
