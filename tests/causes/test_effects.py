import json
from contextlib import suppress
from fractions import Fraction
from itertools import chain, combinations, product

import numpy as np
import pytest
from click.testing import CliRunner

import priory as pr
from priory.cli.effect import effect as effect_command
from priory.cli.query import query as query_command

STONES = {
    "Size": ["small"] * 4 + ["large"] * 4,
    "Treatment": ["A", "A", "B", "B"] * 2,
    "Cured": [True, False] * 4,
    "n": [81, 6, 234, 36, 192, 71, 55, 25],
}
SURGERY = pr.Graph([("Size", "Treatment"), ("Size", "Cured"), ("Treatment", "Cured")])
CONFOUNDED = pr.Graph([("Z", "X"), ("Z", "Y"), ("X", "Y")])


def graph_of(arcs, hidden=""):
    return pr.Graph([tuple(arc) for arc in arcs.split()], hidden=list(hidden))


NAPKIN = graph_of("WZ ZX XY uW uX vW vY", "uv")


def random_graph(seed, size=6):
    """Observed variables A, B, ..., with hidden common causes and one hidden link of a chain."""
    random, names = np.random.default_rng(seed), "ABCDEFG"[:size]
    arcs = [pair for pair in combinations(names, 2) if random.random() < 0.4]
    hidden = list("uvwx"[: random.integers(5)])
    for cause in hidden:
        arcs += [(cause, v) for v in random.choice(list(names), random.choice([2, 2, 3]), False)]
    if random.random() < 0.3:
        arcs, hidden = [*arcs, ("A", "h"), ("h", "C"), ("h", names[-1])], [*hidden, "h"]
    return pr.Graph(arcs, random.permutation(list(names)).tolist(), hidden=hidden), random


def random_network(graph, random):
    sizes = {v: 2 + (random.random() < 0.2) for v in graph.variables}
    return pr.BayesNet(
        pr.Table(
            v,
            range(sizes[v]),
            graph.parents(v),
            random.dirichlet(np.ones(sizes[v]), [sizes[p] for p in graph.parents(v)]),
        )
        for v in graph.variables
    )


def exact_cases(net, graph):
    observed = [v for v in graph.variables if v not in graph.hidden]
    joint = net.query(*observed)
    return dict(zip(observed, zip(*joint, strict=True), strict=True)) | {"n": list(joint.values())}


def subsets(items):
    return chain.from_iterable(combinations(items, size) for size in range(len(items) + 1))


def has_hedge(graph, x, y):
    """By brute force: two nested sets of variables that hidden causes link, with the same roots."""
    observed = [v for v in graph.variables if v not in graph.hidden]

    def below(v):
        return {w for c in graph.children(v) for w in (below(c) if c in graph.hidden else [c])}

    def grown(start, step):
        while more := {w for v in start for w in step(v)} - start:
            start = start | more
        return start

    def ancestors(start, within):
        return grown(start, lambda v: [p for p in within if v in below(p)])

    def is_linked(part):
        groups = [below(u) & part for u in graph.hidden]
        return grown({min(part)}, lambda v: chain(*(g for g in groups if v in g))) == part

    free = ancestors(set(y), set(observed) - set(x))
    return any(
        set(x) & whole and ancestors(inner, whole) == whole and is_linked(whole)
        for inner in map(set, subsets(sorted(free)))
        if inner and is_linked(inner)
        for whole in (inner | set(more) for more in subsets(sorted(set(observed) - inner)))
    )


@pytest.mark.parametrize(
    "batch", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in range(1, 12))]
)
def test_every_formula_gives_the_answer_of_the_cut_network(batch):
    methods = set()
    for seed in range(50 * batch, 50 * batch + 50):
        graph, random = random_graph(seed)
        graph = NAPKIN if seed % 50 == 0 else graph
        net, observed = (
            random_network(graph, random),
            sorted(set(graph.variables) - set(graph.hidden)),
        )
        order = ["X", "Y"] if graph is NAPKIN else random.permutation(observed).tolist()
        counts = (
            [1, 1, 0]
            if graph is NAPKIN
            else [random.choice([1, 1, 2]), random.choice([1, 1, 2]), seed % 3]
        )
        x, y, z = ([order.pop(0) for _ in range(count)] for count in counts)
        do, given = dict.fromkeys(x, 1), dict.fromkeys(z, 0)
        try:
            found = pr.effect(graph, exact_cases(net, graph), y, do, "n", given=given, resamples=2)
        except pr.NotIdentified:
            assert has_hedge(graph, x, y + z)
            continue
        assert z or not has_hedge(graph, x, y)
        expected = net.do(do).given(given).query(*found.variables)
        np.testing.assert_allclose(found, expected, atol=1e-10, err_msg=f"{seed}: {found.formula}")
        methods.add(found.formula.method)
        with suppress(pr.TooLarge):
            np.testing.assert_allclose(found.explain().answer, expected, atol=1e-9)
    assert {"adjustment", "general"} <= methods


@pytest.mark.parametrize("seed", range(30))
def test_adjustment_sets_against_linear_models(seed):
    """A set is valid if its regression gives the effect, and then has a known variance."""
    graph, random = random_graph(seed + 1000)
    names, (x, y) = list(graph.variables), sorted(random.choice(list("BCDEF"), 2, False))
    others = sorted(set("ABCDEF") - {x, y})
    variances, is_valid = {z: [] for z in subsets(others)}, dict.fromkeys(subsets(others), True)
    for _ in range(60):
        slopes = np.zeros((len(names),) * 2)
        for a, b in graph.edges:
            slopes[names.index(b), names.index(a)] = random.choice([-1, 1]) * random.uniform(0.2, 2)
        total = np.linalg.inv(np.eye(len(names)) - slopes)
        covariance = total * np.exp(random.normal(0, 2, len(names))) @ total.T
        for z in variances:
            kept = [names.index(v) for v in (y, x, *z)]
            precision = np.linalg.inv(covariance[np.ix_(kept, kept)])
            error = precision[0, 1] / precision[0, 0] + total[kept[0], kept[1]]
            is_valid[z] &= abs(error) < 1e-6
            of_cause = np.linalg.inv(covariance[np.ix_(kept[1:], kept[1:])])[0, 0]
            variances[z].append(of_cause / precision[0, 0])
    assert {z: bool(graph.check_adjustment(x, y, z)) for z in is_valid} == is_valid
    valid = [z for z in is_valid if is_valid[z]]
    if not valid:
        with pytest.raises(pr.NotIdentified, match="left open"):
            graph.adjustment_set(x, y)
        return
    optimal, minimal = (tuple(sorted(graph.adjustment_set(x, y, minimal=m))) for m in (False, True))
    assert is_valid[optimal]
    assert [z for z in valid if set(z) <= set(minimal)] == [minimal]
    least = np.min([variances[z] for z in valid], axis=0)
    has_effect = abs(total[names.index(y), names.index(x)]) > 1e-9
    if has_effect and any(np.allclose(variances[z], least) for z in valid):
        np.testing.assert_allclose(variances[optimal], least, rtol=1e-5)


def test_a_check_names_the_collider_that_is_opened():
    check = graph_of("uX uM vM vY XY MD", "uv").check_adjustment("X", "Y", ["D"])
    assert check.path == tuple("XuMvY")
    assert "M is a collider, and adjusting for its descendant D opens it" in check.reason
    assert "M is on a causal path" in graph_of("XM MY").check_adjustment("X", "Y", "M").reason


def test_a_refusal_names_what_stands_in_the_way():
    with pytest.raises(pr.NotIdentified, match="hidden u") as refusal:
        graph_of("ZX XY uX uY", "u").identify("Y", do="X")
    assert set(refusal.value.variables) == set("uXY")


def test_kidney_stones():
    results = [pr.effect(SURGERY, STONES, "Cured", {"Treatment": t}, "n") for t in "AB"]
    assert [round(result[True], 6) for result in results] == [0.832546, 0.778875]
    exact = Fraction(81, 87) * Fraction(357, 700) + Fraction(192, 263) * Fraction(343, 700)
    assert results[0].explain().answer[True] == exact
    assert "81 / 87" in str(results[0].explain())


def test_the_front_door():
    cancer = {(1, 1): 0.15, (1, 0): 0.10, (0, 1): 0.95, (0, 0): 0.90}
    rows = [
        {"S": s, "T": t, "C": c, "n": 4000 * (0.95 if s == t else 0.05) * abs(1 - c - cancer[s, t])}
        for s, t, c in product((0, 1), repeat=3)
    ]
    results = [pr.effect(graph_of("uS uC ST TC", "u"), rows, "C", {"S": s}, "n") for s in (1, 0)]
    assert [result[1] for result in results] == pytest.approx([0.5475, 0.5025])
    assert "front door" in str(results[0].explain())
    assert results[0].explain().answer[1] == Fraction(219, 400)
    assert r"\sum" in results[0].formula.latex()


def test_a_missing_stratum_is_refused_only_where_it_is_needed():
    cases = {name: cells[:6] for name, cells in STONES.items()}
    with pytest.raises(pr.DataError, match="Treatment=B, Size=large"):
        pr.effect(SURGERY, cases, "Cured", {"Treatment": "B"}, "n")
    states = {"Size": ["small", "large", "huge"]}
    assert pr.effect(SURGERY, cases, "Cured", {"Treatment": "A"}, "n", states=states)[True] < 0.9


def test_standard_errors_match_the_spread_over_samples():
    net = random_network(CONFOUNDED, np.random.default_rng(1))
    results = [
        pr.effect(CONFOUNDED, net.sample(3000, seed=seed), "Y", {"X": 0}, resamples=20)
        for seed in range(60)
    ]
    spread = np.std([result[0] for result in results])
    assert np.mean([result.standard_error[0] for result in results]) == pytest.approx(spread, 0.25)


def test_blanks_that_depend_on_the_outcome_do_not_bias_it():
    net = random_network(CONFOUNDED, np.random.default_rng(2))
    cases = exact_cases(net, CONFOUNDED)
    lost = np.where(np.array(cases["Y"]) == 0, 0.7, 0.1) * cases["n"]
    gappy = {name: [*cases[name]] * 2 for name in "XY"}
    gappy |= {"Z": [*cases["Z"], *[None] * len(lost)], "n": [*(cases["n"] - lost), *lost]}
    found = pr.effect(CONFOUNDED, gappy, "Y", {"X": 0}, "n", resamples=2)
    np.testing.assert_allclose(found, net.do(X=0).query("Y"), atol=1e-3)


@pytest.mark.parametrize("confounding", [lambda z: 2 * z, lambda z: 3 * np.abs(z) + z])
def test_measurements_are_adjusted_for(confounding):
    random = np.random.default_rng(0)
    z = random.normal(size=8000)
    x = random.random(8000) < 1 / (1 + np.exp(1 - confounding(z) / 2))
    noise = random.normal(size=8000)
    cases = {"Z": z, "X": x, "Y": 1.5 * x + confounding(z) + noise}
    mean = pr.effect(CONFOUNDED, cases, "Y", {"X": True}, resamples=30)
    assert mean.mean == pytest.approx(1.5 + confounding(z).mean(), abs=0.08)
    assert 0.01 < mean.standard_error < 0.06
    chance = pr.effect(CONFOUNDED, cases | {"Y": cases["Y"] > 3}, "Y", {"X": True}, resamples=5)
    assert chance[True] == pytest.approx((1.5 + confounding(z) + noise > 3).mean(), abs=0.02)


def test_a_dose_is_set_within_the_range_of_the_data():
    z, *noise = np.random.default_rng(0).normal(size=(3, 3000))
    cases = {"Z": z, "X": z + noise[0], "Y": 2 * (z + noise[0]) + 3 * z + noise[1]}
    assert pr.effect(CONFOUNDED, cases, "Y", {"X": 1}).mean == pytest.approx(2 + 3 * z.mean(), 0.03)
    with pytest.raises(pr.DataError, match="X from"):
        pr.effect(CONFOUNDED, cases, "Y", {"X": 50})


def test_ten_thousand_variables():
    arcs = [(f"v{i}", f"v{i + step}") for i in range(10_000) for step in (1, 7)]
    arcs += [(f"u{i}", f"v{i + step}") for i in range(0, 10_000, 10) for step in (0, 3)]
    graph = pr.Graph(arcs, hidden=[f"u{i}" for i in range(0, 10_000, 10)])
    assert graph.check_adjustment("v5001", "v9000", graph.adjustment_set("v5001", "v9000"))
    assert graph.identify("v9000", do=["v4", "v5001"], given="v9500").method == "general"


def test_the_command_line(tmp_path):
    rows = [STONES, *zip(*STONES.values(), strict=True)]
    (path := tmp_path / "stones.csv").write_text("\n".join(",".join(map(str, r)) for r in rows))
    words = ["Size->Treatment->Cured, Size->Cured", str(path), "Cured", "--do", "Treatment=A"]
    shown = CliRunner().invoke(effect_command, [*words, "--weights", "n", "--json"]).output
    assert json.loads(shown)["probabilities"]["True"] == pytest.approx(0.832546)
    shown = CliRunner().invoke(query_command, ["burglary", "Burglary", "--do", "Alarm=true"]).output
    assert "0.0010" in shown


def test_hidden_variables_are_dashed():
    picture = pr.draw(NAPKIN)
    assert picture.svg().count("stroke-dasharray") == 2 + 4
    assert picture.dot().count("dashed") == 2 + 4


def test_a_few_combinations_that_never_got_the_setting_are_filled_in_additively():
    random = np.random.default_rng(0)
    a, b, x = random.integers(3, size=400), random.integers(3, size=400), np.arange(400) % 2
    x[(a == 2) & (b == 2)] = 0
    w = random.normal(size=400)
    cases = {"A": a, "B": b, "W": w, "X": x, "Y": 2 * x + a**2 - b + w + random.normal(size=400)}
    graph = pr.Graph([("X", "Y"), *product("ABW", "XY")])
    design = np.column_stack([np.eye(3)[a], np.eye(3)[b][:, 1:], w])
    slopes = np.linalg.lstsq(design[x == 1], cases["Y"][x == 1])[0]
    found = pr.effect(graph, cases, "Y", {"X": 1}, resamples=2)
    assert found.mean == pytest.approx((design @ slopes).mean())
    x[a == 2] = 0
    with pytest.raises(pr.DataError, match="cases with X=1, A=2, and"):
        pr.effect(graph, cases, "Y", {"X": 1})


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("Y --do X=0 --do X=1", "only one state"),
        ("Y --do X", "NAME=STATE"),
        ("--do X=1", "Name the outcome"),
    ],
)
def test_the_command_refuses_half_a_question(words, message, tmp_path):
    (path := tmp_path / "cases.csv").write_text("X,Y\n0,1\n1,0\n")
    assert message in CliRunner().invoke(effect_command, ["X->Y", str(path), *words.split()]).output
