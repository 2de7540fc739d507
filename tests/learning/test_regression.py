"""Fitting continuous variables, against least squares and a general optimiser."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats
from sklearn.datasets import load_iris
from sklearn.mixture import GaussianMixture
from sklearn.naive_bayes import GaussianNB

import priory as pr
from priory.data import examples

GRAPH = pr.Graph([("Kind", "X"), ("Kind", "Y"), ("X", "Y")])
BOTH = {"X": pr.Gaussian, "Y": pr.Gaussian}
GIVEN = pr.BayesNet(
    {
        "Kind": {"a": 0.5, "b": 0.3, "c": 0.2},
        "X | Kind": pr.Gaussian(mean={"a": 0, "b": 2, "c": 9}, sd=1),
        "Y | Kind, X": pr.Gaussian(mean={"a": 1, "b": 1, "c": 7}, slopes={"X": 3}, sd=2),
    }
)


def cases(rows=300, seed=0, blank=0.0):
    rng = np.random.default_rng(seed)
    is_b = rng.random(rows) < 0.4
    x = rng.normal(2.0 * is_b, 1 + is_b)
    y = rng.normal(1 + np.where(is_b, -1, 2) * x, 0.5 + is_b)
    frame = pd.DataFrame({"Kind": np.where(is_b, "b", "a"), "X": x, "Y": y})
    return frame.mask(rng.random(frame.shape) < blank)


def flat(net):
    return np.concatenate([p for table in net.tables for p in table.parameters], axis=None)


@pytest.mark.parametrize("offset", [0, 1e9])
def test_each_cell_gets_its_least_squares_line(offset):
    frame = cases()
    net = pr.fit(GRAPH, frame.assign(X=frame.X + offset))
    table, total = net.table("Y"), 0
    for cell, (_, own) in enumerate(frame.groupby("Kind")):
        slope, intercept = np.polyfit(own.X, own.Y, 1)
        misses = own.Y - intercept - slope * own.X
        assert table.slopes[cell, 0] == pytest.approx(slope)
        assert table.intercepts[cell] == pytest.approx(intercept - slope * offset)
        assert table.variances[cell] == pytest.approx(misses.var(ddof=0))
        total += len(own) * np.log(len(own) / len(frame))
        total += sum(stats.norm(x.mean(), x.std(ddof=0)).logpdf(x).sum() for x in (own.X, misses))
    assert net.fit_report.log_likelihood == pytest.approx(total)
    assert net.counts("Y").tolist() == frame.Kind.value_counts()[["a", "b"]].tolist()
    assert str(net.fit_report.columns["X"]) == "continuous"


@pytest.mark.parametrize("blank", [0, 0.2])
def test_a_weight_is_a_repeat(blank):
    frame = cases(100, blank=blank)
    weights = np.random.default_rng(0).integers(0, 4, len(frame))
    repeated = pr.fit(GRAPH, frame.loc[frame.index.repeat(weights)], states=BOTH)
    weighed = pr.fit(GRAPH, frame, weights=weights, states=BOTH)
    np.testing.assert_allclose(flat(weighed), flat(repeated), rtol=1e-6)


@pytest.mark.parametrize("blank", [0, 0.1])
@pytest.mark.parametrize("learner", [lambda rows: pr.fit(GRAPH, rows), pr.learn])
def test_order_and_source_change_no_bit(learner, blank, tmp_path):
    frame = cases(blank=blank)
    frame.sample(frac=1, random_state=1).to_csv(tmp_path / "rows.csv", index=False)
    assert learner(frame) == learner(tmp_path / "rows.csv")


@pytest.mark.parametrize("blank", [0, 0.1])
def test_partitions_add_up_to_the_whole(blank, monkeypatch):
    dd = pytest.importorskip("dask.dataframe")
    frame = cases(blank=blank).sort_values("Kind")
    whole = pr.fit(GRAPH, frame)
    assert pr.fit(GRAPH, dd.from_pandas(frame, 4, sort=False)) == whole
    monkeypatch.setattr(examples, "_MOST_SORTED", 0)
    streamed = pr.fit(GRAPH, dd.from_pandas(frame, 4, sort=False), max_iterations=40)
    np.testing.assert_allclose(flat(streamed), flat(whole), rtol=1e-5)


def test_a_row_with_no_data_is_kept_or_pooled():
    frame = cases()
    kept = pr.fit(GIVEN, frame)
    assert [array[2].item() for array in kept.table("Y").parameters] == [7, 3, 4]
    assert sum("c" in row for row in kept.fit_report.empty_rows) == 2
    pooled = pr.fit(GRAPH, frame, states={"Kind": ["a", "b", "c"]}).table("Y")
    assert (pooled.slopes[2, 0], pooled.intercepts[2]) == pytest.approx(
        np.polyfit(frame.X, frame.Y, 1)
    )


def test_a_lone_case_does_not_make_its_value_certain():
    frame = pd.concat([cases(), pd.DataFrame({"Kind": ["c"], "X": [5.0], "Y": [1.0]})])
    net = pr.fit(GRAPH, frame)
    assert net.table("X").intercepts[2] == 5
    assert min(net.table(name).variances[2] for name in "XY") > 0.5


@pytest.mark.parametrize("blank", [0, 0.2])
def test_fixed_nodes_are_kept_and_a_prior_weight_draws_towards_them(blank):
    frame = cases(blank=blank)
    net = pr.fit(GIVEN, frame, fixed=["X", "Kind"])
    assert [net.table(v) == GIVEN.table(v) for v in GIVEN.variables] == [True, True, False]
    np.testing.assert_allclose(flat(pr.fit(GIVEN, frame, prior_weight=1e9)), flat(GIVEN), atol=1e-4)


def test_a_prior_weight_counts_as_cases():
    net = pr.BayesNet({"X": pr.Gaussian(mean=0, sd=1)})
    table = pr.fit(net, {"X": [3, 5]}, prior_weight=2).table("X")
    assert (table.intercepts, table.variances) == pytest.approx((2, np.var([-1, 1, 3, 5])))


@pytest.mark.parametrize("blank", [0, 0.1])
@pytest.mark.parametrize("pseudo_count", [0, 1])
def test_constant_and_collinear_columns_are_fitted_exactly(pseudo_count, blank):
    a, b = np.random.default_rng(0).normal(size=(2, 200))
    whole = pd.DataFrame({"A": a, "Twin": 2 * a, "B": b, "Same": 0.1, "Sum": a + b})
    frame = whole.mask(np.random.default_rng(1).random(whole.shape) < blank)
    graph = pr.Graph([("A", "Twin"), *((v, "Sum") for v in ("A", "Twin", "B", "Same"))])
    states = {"Same": pr.Gaussian}
    for net in (
        pr.fit(graph, frame, pseudo_count, states=states),
        pr.learn(frame, pseudo_count=pseudo_count, states=states),
    ):
        assert np.isfinite([*flat(net), net.fit_report.log_likelihood]).all()
        assert net.given(A=1, B=2).query("Sum").mean == pytest.approx(3, abs=1e-4)
        assert net.query("Same").mean == pytest.approx(0.1)


def log_likelihood(parameters, frame):
    """By the joint normal of X and Y in each class, with the blanks left out."""
    share, rest = parameters[0], parameters[1:].reshape(5, 2)
    total = np.zeros(len(frame))
    for kind, chance, (m, v, a, b, w) in zip("ab", (share, 1 - share), rest.T, strict=True):
        x, y = stats.norm(m, v**0.5).pdf(frame.X), stats.norm(a + b * frame.X, w**0.5).pdf(frame.Y)
        alone = stats.norm(a + b * m, (w + b * b * v) ** 0.5).pdf(frame.Y)
        density = np.nan_to_num(x, nan=1) * np.nan_to_num(np.where(np.isnan(x), alone, y), nan=1)
        total += chance * density * (frame.Kind.isna() | (frame.Kind == kind))
    return np.log(total).sum()


@pytest.mark.parametrize("seed", range(3))
def test_em_climbs_to_the_top_of_the_likelihood(seed):
    frame = cases(150, seed, blank=0.25)
    net = pr.fit(GRAPH, frame, states=BOTH)
    found, report = np.delete(flat(net), 1), net.fit_report
    assert report.converged
    assert all(later >= earlier - 1e-9 for earlier, later in pairwise(report.history))
    assert report.log_likelihood == pytest.approx(log_likelihood(found, frame))
    assert np.abs(optimize.approx_fprime(found, log_likelihood, 1e-7, frame)).max() < 0.01


def test_em_with_priors_never_falls():
    history = pr.fit(GIVEN, cases(60, blank=0.3), 1, 2).fit_report.history
    assert all(later >= earlier - 1e-9 for earlier, later in pairwise(history))


def mixture_rows():
    rng = np.random.default_rng(0)
    return np.concatenate((rng.normal(0, 1, 200), rng.normal(6, 2, 100)))


def test_a_hidden_class_gives_a_gaussian_mixture():
    x = mixture_rows()
    net = pr.fit(pr.Graph([("Kind", "X")]), {"X": x}, states={"Kind": 2}, restarts=3)
    theirs = GaussianMixture(2, tol=1e-10, reg_covar=0, random_state=0).fit(x[:, None])
    assert net.fit_report.log_likelihood == pytest.approx(len(x) * theirs.score(x[:, None]))


@pytest.mark.filterwarnings("ignore:The fit has not converged")
@pytest.mark.parametrize("seed", range(4))
def test_a_restart_does_not_swap_hidden_states(seed):
    means = {"low": 1.999, "high": 2.001}
    given = {"Kind": {"low": 0.5, "high": 0.5}, "X | Kind": pr.Gaussian(mean=means, sd=3)}
    net = pr.fit(pr.BayesNet(given), {"X": mixture_rows()}, max_iterations=8, seed=seed)
    low, high = net.table("X").intercepts
    assert low + 2 < high


def test_a_hidden_continuous_variable_gives_factor_analysis():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(400, 1)) * [1, 2, -1] + rng.normal(size=(400, 3)))
    frame.columns = ["A", "B", "C"]
    graph = pr.Graph([("Z", name) for name in frame])
    net = pr.fit(graph, frame, states={"Z": pr.Gaussian}, restarts=1, tolerance=1e-6)
    saturated = stats.multivariate_normal(frame.mean(), frame.cov(ddof=0)).logpdf(frame).sum()
    assert net.fit_report.log_likelihood == pytest.approx(saturated, abs=1e-3)


def test_a_noisy_table_is_fitted_beside_a_regression():
    truth = pr.BayesNet(
        {
            "Cause": 0.5,
            "Effect | Cause": pr.NoisyOr({"Cause": 0.7}, leak=0.1),
            "X | Effect": pr.Gaussian(mean={True: 3, False: 0}, sd=1),
        }
    )
    frame = truth.sample(2000, seed=0, backend="pandas").astype({"Effect": object})
    frame.loc[::3, "Effect"] = None
    net = pr.fit(truth, frame)
    assert net.given(Cause=True).query("Effect")[True] == pytest.approx(0.73, abs=0.04)
    assert net.table("X").intercepts == pytest.approx([3, 0], abs=0.1)


def test_naive_bayes_with_no_smoothing_is_scikit_learns():
    frame = load_iris(as_frame=True).frame
    net, features = pr.NaiveBayes.fit(frame, "target", 0), frame.drop(columns="target")
    expected = GaussianNB(var_smoothing=0).fit(features, frame.target).predict_proba(features)
    np.testing.assert_allclose(net.predict(features).iloc[:, :3], expected, atol=1e-9)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda: pr.fit(pr.Graph([("X", "Kind")], ["Y"]), cases(), states=BOTH),
            "Kind is discrete",
        ),
        (lambda: pr.learn(cases(), required=[("X", "Kind")], states=BOTH), "Kind is discrete"),
        (lambda: pr.NaiveBayes.fit(cases(), "X", states=BOTH), "X is the target"),
        (lambda: pr.fit(GRAPH, cases(), states={"Kind": pr.Gaussian}), "finite number"),
        (lambda: pr.fit(GIVEN, {"Kind": ["a"], "X": [1e200], "Y": [0]}), "Rescale"),
        (lambda: pr.fit(GRAPH, cases()).explain_counts(), "continuous"),
    ],
)
def test_what_cannot_be_fitted_is_refused(call, message):
    with pytest.raises(pr.PrioryError, match=message):
        call()
