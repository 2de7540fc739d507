"""Tests of independence, against SciPy and by their size; and the PC algorithm on them."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import priory as pr


@pytest.mark.parametrize("weighting", [None, "whole", "fractional"])
@pytest.mark.parametrize("size", [2, 9])
def test_g_squared_adds_up_scipys_strata(both_kernels, weighting, size):
    rng = np.random.default_rng(size)
    rows = pd.DataFrame(rng.integers(size, size=(300, 4)), columns=list("XYAB"))
    rows = rows.mask(rng.random(rows.shape) < 0.05)
    rows["n"] = {None: 1, "whole": rng.integers(1, 99, 300), "fractional": rng.random(300)}[
        weighting
    ]
    statistic = degrees = 0
    for _, some in rows.dropna().groupby(["A", "B"]):
        table = pd.crosstab(some["X"], some["Y"], some["n"], aggfunc="sum").fillna(0)
        own = stats.chi2_contingency(table, correction=False, lambda_="log-likelihood")
        statistic, degrees = statistic + own.statistic, degrees + own.dof
    found = pr.independence_test(rows, "X", "Y", ["A", "B"], weights="n")
    assert (found.statistic, found.degrees_of_freedom) == (pytest.approx(statistic), degrees)
    assert found.p_value == pytest.approx(stats.chi2.sf(statistic, degrees))


def test_fishers_z_is_that_of_the_residuals():
    rng = np.random.default_rng(0)
    x, y, a, b = rng.normal(size=(4, 4)) @ rng.normal(size=(4, 80)) + 1e6
    design = np.column_stack((np.ones(80), a - 1e6, b - 1e6))
    left = [v - design @ np.linalg.lstsq(design, v)[0] for v in (x, y)]
    z = np.arctanh(np.corrcoef(left)[0, 1]) * np.sqrt(80 - 2 - 3)
    found = pr.independence_test(
        {"x": x, "y": y, "a": a, "b": b, "c": a}, "x", "y", ["a", "b", "c"]
    )
    assert (found.statistic, found.degrees_of_freedom) == (pytest.approx(z), 75)
    assert found.p_value == pytest.approx(2 * stats.norm.sf(abs(z)))


def test_a_measurement_against_groups_is_the_analysis_of_variance():
    rng = np.random.default_rng(0)
    group = rng.integers(3, size=200)
    x = rng.normal(size=200) + 0.2 * group
    expected = stats.f_oneway(*(x[group == g] for g in range(3))).pvalue
    for pair in ("xg", "gx"):
        found = pr.independence_test({"x": x, "g": group}, *pair)
        assert found.p_value == pytest.approx(expected, rel=0.01)


@pytest.mark.slow
@pytest.mark.parametrize("kinds", ["ddc", "dcc", "dcd", "ccd"])
def test_mixed_tests_hold_their_level_and_have_power(kinds):
    def p_value(seed, link):
        rng = np.random.default_rng(seed)

        def column(kind, mean):
            numbers = mean + rng.normal(size=600)
            return numbers if kind == "c" else (numbers > 0).astype(int)

        z = column(kinds[2], 0)
        x = column(kinds[0], z)
        return pr.independence_test(
            {"x": x, "y": column(kinds[1], z + link * x), "z": z}, *"xyz"
        ).p_value

    assert 0.04 <= np.mean([p_value(seed, 0) < 0.1 for seed in range(200)]) <= 0.19
    assert p_value(0, 1) < 0.01


def test_refusals():
    rows = {"x": [0, 1, None], "y": [None, None, 1]}
    with pytest.raises(pr.ModelError, match="named twice"):
        pr.independence_test(rows, "x", "y", "x")
    with pytest.raises(pr.DataError, match="No row shows all"):
        pr.independence_test(rows, "x", "y")
    with pytest.raises(pr.ModelError, match='method="pc"'):
        pr.learn(rows, alpha=0.05)
    with pytest.raises(pr.ModelError, match="between 0 and 1"):
        pr.learn(rows, method="pc", alpha=5)


def exact_table(seed):
    """A random graph, and every case with its expected weight: as good as knowing the truth."""
    rng, names = np.random.default_rng(seed), list("ABCDEF")
    tables = []
    for place, name in enumerate(order := rng.permutation(names).tolist()):
        parents = [other for other in order[:place] if rng.random() < 0.4]
        rows = rng.dirichlet([1, 1], [2] * len(parents))
        tables.append(pr.Table(name, [0, 1], parents, rows))
    net = pr.BayesNet(tables)
    cases = dict(zip(names, np.indices([2] * 6).reshape(6, -1), strict=True))
    return net, cases | {"n": 1e11 * net.query(*names).probabilities.ravel()}


@pytest.mark.parametrize("seed", range(12))
def test_pc_finds_the_true_class_and_true_separating_sets(seed):
    truth, cases = exact_table(seed)
    net = pr.learn(cases, method="pc", weights="n")
    assert net.graph.compare(truth.graph).shd == 0
    for x, y in combinations(net.variables, 2):
        given = net.separating_set(x, y)
        is_linked = x in truth.parents(y) or y in truth.parents(x)
        assert given is None if is_linked else truth.d_separated(x, y, given)


@pytest.mark.parametrize("seed", range(4))
def test_pc_does_not_depend_on_the_columns_order_or_names(seed):
    cases = exact_table(seed)[0].sample(300, seed=seed, backend="pandas")
    names = dict(zip("ABCDEF", "ZYXWVU", strict=True))
    renamed = pr.learn(cases.rename(columns=names).iloc[:, ::-1], method="pc", alpha=0.1)
    net = pr.learn(cases, method="pc", alpha=0.1)
    assert {frozenset(map(names.get, arc)) for arc in net.graph.edges} == set(
        map(frozenset, renamed.graph.edges)
    )


def test_pc_obeys_constraints():
    cases = exact_table(1)[1]
    free = pr.learn(cases, method="pc", weights="n").graph.edges
    tiers = [list("FED"), list("CBA")]
    net = pr.learn(
        cases,
        "bic",
        [("F", "A")],
        [free[0], free[0][::-1]],
        2,
        method="pc",
        tiers=tiers,
        weights="n",
    )
    assert ("F", "A") in net.graph.edges
    assert {free[0], free[0][::-1]}.isdisjoint(net.graph.edges)
    assert not any(a in "ABC" and b in "DEF" for a, b in net.graph.edges)
    assert max(len(net.parents(v)) for v in net.variables) <= 2


def test_pc_does_not_try_every_subset_of_a_hubs_neighbours():
    rng = np.random.default_rng(0)
    hub = rng.normal(size=3000)
    cases = {"hub": hub} | {f"x{i}": hub + rng.normal(size=3000) for i in range(40)}
    net = pr.learn(cases, method="pc", alpha=1e-6)
    assert {frozenset(arc) for arc in net.graph.edges} == {
        frozenset(("hub", f"x{i}")) for i in range(40)
    }


@pytest.mark.parametrize(("name", "most"), [("alarm", 6), ("hepar2", 90)])
def test_pc_recovers_benchmark_networks(shared, name, most):
    truth = pr.load(shared / "networks" / f"{name}.bif.gz")
    assert pr.learn(truth.sample(20_000, seed=0), method="pc").graph.compare(truth).shd <= most
