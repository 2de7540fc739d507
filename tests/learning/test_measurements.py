"""Whether a measurement stays continuous, and structures with continuous variables."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

import priory as pr
from priory.learning.structure import learner as learning
from priory.learning.structure import methods
from tests.learning.oracle import all_graphs

ROWS = 1000


def kinds(net):
    return {name: column.kind for name, column in net.fit_report.columns.items()}


def gaussian_table(count, rows, seed, arcs=1.5):
    rng = np.random.default_rng(seed)
    slopes = np.triu(rng.random((count, count)) < 2 * arcs / count, 1) * rng.choice(
        [-0.8, -0.5, 0.5, 0.8], (count, count)
    )
    numbers = rng.normal(size=(rows, count)) @ np.linalg.inv(np.eye(count) - slopes)
    names = [f"V{number}" for number in rng.permutation(count)]
    graph = pr.Graph([(names[a], names[b]) for a, b in np.argwhere(slopes)], names)
    return pd.DataFrame(numbers * rng.lognormal(0, 3, count), columns=names), graph


def family_bic(frame, child, parents):
    discrete = [v for v in parents if frame[v].dtype == bool]
    measured = [v for v in parents if v not in discrete]
    cells, total = [own for _, own in frame.groupby(discrete)] if discrete else [frame], 0
    if frame[child].dtype == bool:
        counts = [own[child].value_counts() for own in cells]
        total = sum(n @ np.log(n / n.sum()) for n in counts)
        return -np.inf if measured else total - np.log(len(frame)) / 2 * 2 ** len(discrete)
    for own in cells:
        design = np.column_stack((np.ones(len(own)), own[measured] / frame[measured].std()))
        misses = own[child] - design @ np.linalg.lstsq(design, own[child])[0]
        total -= len(own) / 2 * np.log(2 * np.pi * np.e * misses.var(ddof=0))
    return total - np.log(len(frame)) / 2 * 2 ** len(discrete) * (2 + len(measured))


def bic(frame, graph):
    return sum(family_bic(frame, v, graph.parents(v)) for v in graph.variables)


@pytest.mark.parametrize("learner", [pr.learn, lambda rows: pr.fit(pr.Graph([], list(rows)), rows)])
def test_bins_are_for_what_a_gaussian_suits_badly(learner):
    rng = np.random.default_rng(0)
    rows = {
        "normal": rng.normal(size=ROWS),
        "uniform": rng.random(ROWS),
        "skewed": rng.lognormal(size=ROWS),
        "tied": np.maximum(rng.normal(size=ROWS), 0),
    }
    assert list(kinds(learner(rows)).values()) == ["continuous", "continuous", "bins", "bins"]


@pytest.mark.parametrize("is_given", [True, False])
def test_a_measurement_is_judged_with_its_family(is_given):
    rng = np.random.default_rng(0)
    is_rare, dose = rng.random(ROWS) < 0.1, rng.exponential(size=ROWS)
    rows = {
        "Rare": is_rare,
        "Size": rng.normal(20 * is_rare),
        "Stay": np.where(is_rare, rng.normal(5, size=ROWS), 0),
        "Dose": dose,
        "Level": rng.normal(3 * dose, 0.2),
    }
    graph = pr.Graph([("Rare", "Size"), ("Rare", "Stay"), ("Dose", "Level")])
    net = pr.fit(graph, rows) if is_given else pr.learn(rows)
    assert list(kinds(net).values()) == ["states", *["continuous"] * 4]


def test_whatever_a_discrete_variable_depends_on_is_cut():
    rng = np.random.default_rng(0)
    a, b, c = np.cumsum(rng.normal(size=(3, ROWS)), axis=0)
    rows = {"A": a, "B": b, "C": c, "High": b + rng.normal(size=ROWS) > 0}
    arcs = [("A", "B"), ("B", "High")]
    for net in (pr.fit(pr.Graph([*arcs, ("B", "C")]), rows), pr.learn(rows, required=arcs)):
        assert (kinds(net)["A"], kinds(net)["B"]) == ("bins", "bins")
    assert kinds(pr.fit(pr.Graph([*arcs, ("B", "C")]), rows))["C"] == "continuous"
    assert kinds(pr.learn(rows, tiers=[["A", "B", "C"], ["High"]]))["B"] == "bins"


def test_learn_cuts_only_what_bins_predict_a_class_better_from():
    x, y = np.random.default_rng(0).normal(size=(2, 2 * ROWS))
    net = pr.learn({"X": x, "Other": y, "Band": np.digitize(x, [-1.15, -0.32, 0.32, 1.15]) % 2})
    assert kinds(net) == {"X": "bins", "Other": "continuous", "Band": "states"}


def test_the_options_override_the_rule():
    rng = np.random.default_rng(0)
    rows = {"normal": rng.normal(size=ROWS), "die": rng.integers(1, 7, ROWS)}
    net = pr.learn(rows, bins=4, states={"die": pr.Gaussian})
    assert kinds(net) == {"normal": "bins", "die": "continuous"}
    assert net.query("die").mean == pytest.approx(rows["die"].mean())


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("kind", ["interpreted", "kernel", "mixed"])
def test_the_search_finds_the_best_of_all_graphs(kind, seed, monkeypatch):
    frame, truth = gaussian_table(4, 300, seed, arcs=1.2)
    monkeypatch.setattr(methods, "_WORTH_COMPILING", 0 if kind == "kernel" else 99)
    if kind == "mixed":
        frame[["V0", "V1"]] = frame[["V0", "V1"]] > 0
    states = {name: pr.Gaussian for name in frame if frame[name].dtype != bool}
    net = pr.learn(frame, states=states)
    family = cache(lambda child, parents: family_bic(frame, child, parents))
    graphs = all_graphs(truth.variables)
    best = max(sum(family(v, graph.parents(v)) for v in frame) for graph in graphs)
    assert net.score == pytest.approx(best) == bic(frame, net.graph)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_a_wide_gaussian_table_scores_as_well_as_the_truth_and_keeps_constraints(seed):
    frame, truth = gaussian_table(30, 2000, seed)
    net = pr.learn(frame)
    assert net.score == pytest.approx(bic(frame, net.graph))
    assert net.score >= bic(frame, truth) - 1e-6
    turned, tiers = [(b, a) for a, b in truth.edges[:3]], [frame.columns[20:], frame.columns[:5]]
    net = pr.learn(frame, required=turned, forbidden=truth.edges[3:9], max_parents=3)
    assert set(turned) <= set(net.graph.edges)
    assert set(truth.edges[3:9]).isdisjoint(net.graph.edges)
    assert max(len(net.parents(v)) for v in frame) <= 3
    arcs = pr.learn(frame, tiers=tiers).graph.edges
    assert not any(a in tiers[1] and b in tiers[0] for a, b in arcs)


@pytest.mark.slow
def test_a_wide_table_with_copies_and_few_rows_gives_finite_numbers():
    frame, _ = gaussian_table(40, 30, 0)
    frame = frame.assign(Copy=frame.V0, Sum=frame.V1 + frame.V2, Same=1.0)
    net = pr.learn(frame, states=dict.fromkeys(frame, pr.Gaussian))
    assert np.isfinite([net.score, net.fit_report.log_likelihood]).all()


@pytest.mark.slow
def test_a_long_gaussian_table_is_searched_without_holding_it(monkeypatch):
    frame, _ = gaussian_table(6, 3000, 0)
    held, gaps = pr.learn(frame), frame.mask(np.eye(3000, 6, dtype=bool))
    monkeypatch.setattr(learning, "_MOST_HELD", 0)
    assert pr.learn(gaps).fit_report.columns["V0"].blanks == 1
    monkeypatch.delattr(learning, "gather")
    streamed = pr.learn(frame)
    assert streamed.score == pytest.approx(held.score)
    assert streamed.fit_report.log_likelihood == pytest.approx(held.fit_report.log_likelihood)


def test_blanks_leave_a_mixed_structure_in_sight():
    rng = np.random.default_rng(0)
    kind, other = rng.random(ROWS) < 0.5, rng.normal(size=ROWS)
    x = rng.normal(2 * kind)
    frame = pd.DataFrame({"Kind": kind, "X": x, "Other": other, "Y": rng.normal(x + other)})
    net = pr.learn(frame.mask(rng.random(frame.shape) < 0.15))
    assert set(net.graph.edges) == {("Kind", "X"), ("X", "Y"), ("Other", "Y")}
    assert net.table("Y").slopes == pytest.approx([1, 1], abs=0.15)


def test_a_tree_joins_neighbours_and_gives_no_discrete_variable_a_continuous_parent():
    rng = np.random.default_rng(0)
    label, flag = rng.random((2, ROWS)) < 0.5
    a, b, c = np.cumsum(rng.normal(size=(3, ROWS)), axis=0) + label + 2 * flag
    rows = {"Class": label, "A": a, "B": b, "C": c, "Flag": flag}
    net = pr.learn(rows, method="tan", target="Class")
    arcs = {("Flag", "A"), ("A", "B"), ("B", "C")}
    assert set(net.graph.edges) == arcs | {("Class", name) for name in rows if name != "Class"}
    tree = pr.learn({"A": a, "B": b, "C": c}, method="chow-liu", target="C")
    assert set(tree.graph.edges) == {("C", "B"), ("B", "A")}
