import os
import subprocess
import sys
from functools import cache

import numpy as np
import pytest

import priory as pr
from priory.graphs.partly_directed import PartlyDirectedGraph
from tests.learning import oracle
from tests.learning.oracle import all_graphs, columns_of, graph_score, pattern, with_blanks

NAMES = tuple("ABCD")
GRAPHS = list(all_graphs(NAMES))
TIED = [
    (a, b, c) for a in (0, 1) for b in (0, 1) for c in (0, 1) for _ in range(10 + 30 * (a == b))
]
TIE = dict(zip(("alpha", "beta", "gamma"), zip(*TIED, strict=True), strict=True))


def random_cases(seed, rows=400):
    rng = np.random.default_rng(seed)
    graph = GRAPHS[rng.integers(len(GRAPHS))]
    sizes = dict(zip(NAMES, rng.integers(2, 4, 4).tolist(), strict=True))
    tables = []
    for name in NAMES:
        numbers = rng.dirichlet([0.7] * sizes[name], [sizes[p] for p in graph.parents(name)])
        tables.append(pr.Table(name, range(sizes[name]), graph.parents(name), numbers))
    return columns_of(pr.BayesNet(tables).sample(rows, seed=seed))


def best_score(cases, graphs, score):
    family = cache(lambda child, parents: oracle.family_score(cases, child, parents, score, 4))
    return max(sum(family(v, graph.parents(v)) for v in NAMES) for graph in graphs)


@pytest.mark.parametrize("score", ["bic", "aic", "bdeu"])
@pytest.mark.parametrize("seed", range(5))
def test_the_search_finds_the_best_of_all_graphs(seed, score, both_kernels):
    cases = random_cases(seed)
    net = pr.learn(cases, score, equivalent_sample_size=4)
    assert net.score == pytest.approx(graph_score(cases, net.graph, score, 4))
    assert net.score == pytest.approx(best_score(cases, GRAPHS, score))


@pytest.mark.parametrize("seed", range(10))
def test_constraints_hold_and_the_result_is_the_best_under_them(seed):
    def is_allowed(graph):
        arcs = set(graph.edges)
        is_narrow = all(len(graph.parents(name)) <= 1 + seed % 2 for name in NAMES)
        return ("D", "A") in arcs and arcs.isdisjoint([("B", "C"), ("C", "D")]) and is_narrow

    cases = random_cases(seed)
    net = pr.learn(cases, "bic", [("D", "A")], [("B", "C"), ("C", "D")], 1 + seed % 2)
    assert is_allowed(net.graph)
    assert ("D", "A") not in net.undirected_edges
    assert net.score == pytest.approx(best_score(cases, filter(is_allowed, GRAPHS), "bic"))


@pytest.mark.parametrize("seed", range(6))
def test_constraints_hold_among_many_variables(seed):
    cases = random_cases(seed) | {name.lower(): c for name, c in random_cases(seed + 1).items()}
    required, forbidden = {("D", "a"), ("a", "B"), ("C", "A")}, {("A", "D"), ("b", "c"), ("c", "b")}
    net = pr.learn(cases, "aic", required, forbidden, max_parents=2, seed=seed)
    assert required <= set(net.graph.edges)
    assert forbidden.isdisjoint(net.graph.edges)
    assert max(len(net.parents(name)) for name in cases) <= 2
    assert net.score == pytest.approx(graph_score(cases, net.graph, "aic"))


def test_a_tie_is_shown_and_settled_alike_everywhere():
    net = pr.learn(TIE)
    assert net.variables == ("alpha", "beta", "gamma")
    assert net.score == pytest.approx(-387.9359916647118)
    assert net.graph.edges == net.undirected_edges == (("alpha", "beta"),)
    assert "cannot orient: alpha - beta" in str(net)
    assert pr.learn({name: TIE[name][::-1] for name in reversed(TIE)}).graph == net.graph
    for hash_seed in "12":
        program = f"import priory; print(priory.learn({TIE}).graph.edges)"
        environment = os.environ | {"PYTHONHASHSEED": hash_seed}
        printed = subprocess.check_output([sys.executable, "-c", program], env=environment)
        assert printed.decode().strip() == str(net.graph.edges)


def test_unoriented_arcs_are_those_that_equivalent_graphs_disagree_on():
    classes = {}
    for graph in GRAPHS:
        classes.setdefault(pattern(graph), []).append(graph)
    for graphs in classes.values():
        for graph in graphs:
            for known in ((), *([arc] for arc in graph.edges)):
                seen = {arc for g in graphs if set(known) <= set(g.edges) for arc in g.edges}
                pairs = [tuple(map(NAMES.index, arc)) for arc in known]
                found = PartlyDirectedGraph.equivalence_class(graph, pairs)
                expected = {frozenset(arc) for arc in graph.edges if arc[::-1] in seen}
                assert {frozenset((NAMES[a], NAMES[b])) for a, b in found.edges} == expected
                directed = {(NAMES[a], NAMES[b]) for a, b in found.arcs}
                assert directed == {arc for arc in graph.edges if arc[::-1] not in seen}


@pytest.mark.parametrize("seed", range(4))
def test_trees_are_the_likeliest_of_their_kind(seed):
    cases = random_cases(seed)
    trees = [g for g in GRAPHS if sorted(len(g.parents(v)) for v in NAMES) == [0, 1, 1, 1]]
    tree = pr.learn(cases, method="chow-liu", target="C", pseudo_count=0)
    assert tree.graph in trees
    assert not tree.parents("C")
    assert tree.fit_report.log_likelihood == pytest.approx(best_score(cases, trees, "fit"))
    augmented = [
        g
        for g in GRAPHS
        if len(g.children("B")) == 3 and sorted(len(g.parents(v)) for v in NAMES) == [0, 1, 2, 2]
    ]
    tan = pr.learn(cases, method="tan", target="B", pseudo_count=0)
    assert tan.fit_report.log_likelihood == pytest.approx(best_score(cases, augmented, "fit"))
    assert len(tan.classify(cases)) == 400


def test_weights_are_repeats():
    cases, weights = random_cases(1), np.arange(400) % 4
    net = pr.learn(cases | {"n": weights}, weights="n")
    assert net == pr.learn({name: np.repeat(cells, weights) for name, cells in cases.items()})
    halved = pr.learn(cases, "aic", weights=np.full(400, 0.3), pseudo_count=0)
    assert halved.score == pytest.approx(halved.fit_report.log_likelihood - halved.free_parameters)


def test_a_collider_is_found_though_no_row_is_complete():
    truth = pr.BayesNet(
        {
            "A": 0.4,
            "B": 0.5,
            "C": pr.NoisyOr({"A": 0.7, "B": 0.7}, leak=0.1),
            "D | C": {True: 0.8, False: 0.1},
            "E | D": {True: 0.8, False: 0.3},
        }
    )
    cases = columns_of(truth.sample(5000, seed=0))
    for place, cells in enumerate(cases.values()):
        cells[place::5] = [None] * 1000
    net = pr.learn(cases)
    assert net.graph == truth.graph
    assert net.counts("A").sum() >= 4000
    assert net.undirected_edges == ()


def test_child_is_recovered_with_a_quarter_blank(shared):
    truth = pr.load(shared / "networks" / "child.bif.gz")
    cases = with_blanks(columns_of(truth.sample(20_000, seed=0)), 0.25)
    assert len(pattern(pr.learn(cases).graph)[0] ^ pattern(truth.graph)[0]) <= 1


def test_alarm_scores_at_least_as_well_as_its_true_graph(shared):
    truth = pr.load(shared / "networks" / "alarm.bif.gz")
    cases = truth.sample(20_000, seed=0)
    net, fitted = pr.learn(cases, pseudo_count=0), pr.fit(truth, cases)
    price = np.log(20_000) / 2
    assert net.score == pytest.approx(net.fit_report.log_likelihood - price * net.free_parameters)
    assert net.score >= fitted.fit_report.log_likelihood - price * truth.free_parameters


def test_forgetting_cached_counts_changes_nothing(monkeypatch):
    expected = pr.learn(random_cases(2))
    monkeypatch.setattr("priory.learning.structure.search._FAMILIES_A_VARIABLE", 1)
    monkeypatch.setattr("priory.learning.structure.scores._LARGEST_STORE", 200)
    assert pr.learn(random_cases(2)) == expected


@pytest.mark.parametrize("cases", [{"A": [1]}, {"A": [1, 1], "B": [1, 2]}, {"A": [1, None]}])
def test_tiny_tables(cases):
    assert pr.learn(cases).graph.edges == ()
    assert len(pr.learn(cases, method="chow-liu").graph.edges) == len(cases) - 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"score": "bdue"}, "Did you mean 'bdeu'"),
        ({"required": [("alpha", "beta"), ("beta", "alpha")]}, "cycle"),
        ({"required": [("alpha", "beta")], "forbidden": [("alpha", "beta")]}, "both"),
        ({"required": [("alpha", "beta")], "max_parents": 0}, "max_parents"),
        ({"forbidden": [("alpha", "betta")]}, "Did you mean 'beta'"),
        ({"required": ("alpha", "beta")}, "list of pairs"),
        ({"method": "tan"}, "needs a target"),
        ({"method": "chow-liu", "max_parents": 2}, "takes no"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(pr.PrioryError, match=message):
        pr.learn(TIE, **options)
