"""Every question and method, on random small networks, against the full joint."""

import math

import numpy as np
import pytest

import priory as pr
from priory.inference.exact import balance, maximum, plan, questions
from priory.inference.exact.batch import RowCounter, RowScorer
from tests.random_networks import brute_force, random_evidence, random_net, summed

pytestmark = pytest.mark.usefixtures("both_kernels")


@pytest.fixture(
    params=[
        "default",
        *(pytest.param(way, marks=pytest.mark.slow) for way in ("sliced", "halved", "logarithms")),
    ]
)
def route(request, monkeypatch):
    """Send small networks down the routes that large ones take."""
    if request.param != "default":
        monkeypatch.setattr(questions, "_FEW_VARIABLES", 0)
    if request.param == "sliced":
        monkeypatch.setattr(questions, "_MANY_OPERATIONS", 0)
    if request.param == "halved":
        monkeypatch.setattr(plan, "_WORTH_HALVING", 0)
        monkeypatch.setattr(plan, "_PIECE", 20)
        monkeypatch.setattr(balance, "_LEAST_SAVING", math.inf)
    if request.param == "logarithms":
        monkeypatch.setattr(plan, "SAFE_TOTAL", math.inf)


def cases(count, possible=True):
    for seed in range(count):
        net = random_net(seed)
        evidence = random_evidence(net, seed)
        joint = brute_force(net, evidence)
        if joint.any() == possible:
            rng = np.random.default_rng(seed)
            asked = rng.permutation(net.variables)[: rng.integers(1, 4)].tolist()
            yield net, net.given(evidence), joint, asked


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("method", [None, pr.Enumeration(), pr.Elimination()], ids=str)
def test_posteriors(route, method):
    for net, belief, joint, asked in cases(60):
        assert_close(belief.log_probability, math.log(joint.sum()))
        marginals = belief.marginals(method)
        for name in net.variables:
            assert_close(marginals[name], summed(net, joint, [name]) / joint.sum())
        assert_close(belief.query(*asked, method=method), summed(net, joint, asked) / joint.sum())


def test_any_order_of_elimination_and_its_worked_solution():
    for net, belief, joint, asked in cases(60):
        method = pr.Elimination(order=sorted(net.variables, reverse=True))
        expected = summed(net, joint, asked) / joint.sum()
        assert_close(belief.query(*asked, method=method), expected)
        answer = belief.explain(*asked, method=method).answer
        assert sum(answer.values()) == 1
        assert_close([float(p) for p in answer.values()], expected.ravel())


def test_conditional_tables():
    for net, belief, joint, asked in cases(60):
        table, weights = belief.query(asked[-1], by=asked[:-1]), summed(net, joint, asked)
        totals = weights.sum(axis=-1, keepdims=True)
        assert_close(table.probabilities * totals, weights)
        assert len(table.impossible_rows) == (totals == 0).sum()


@pytest.mark.parametrize("searches", [False, True])
def test_likeliest_states(route, searches, monkeypatch):
    monkeypatch.setattr(maximum, "_DIRECT_OPERATIONS", -1 if searches else math.inf)
    for net, belief, joint, asked in cases(60):
        for best, names in ((belief.mpe(), net.variables), (belief.marginal_map(*asked), asked)):
            table, states = summed(net, joint, names), belief.evidence | best.states
            assert_close(best.log_probability, math.log(table.max()))
            assert_close(table[tuple(net.states(n).index(states[n]) for n in names)], table.max())


def test_unions_of_events(route):
    for net, belief, joint, _ in cases(40):
        events = [
            {
                n: f
                for n, f in random_evidence(net, seed).items()
                if not isinstance(f, pr.Likelihood)
            }
            for seed in range(100, 103)
        ]
        for some in (events[:1], events):
            holds = sum(brute_force(net, event) for event in some) > 0
            assert_close(belief.probability_of(*some), joint[holds].sum() / joint.sum())


def test_impossible_evidence_stops_every_question(route):
    checked = 0
    for net, belief, _, asked in cases(150, possible=False):
        assert belief.log_probability == -math.inf
        for name in net.variables:
            for method in (None, pr.Enumeration(), pr.Elimination()):
                with pytest.raises(pr.ImpossibleEvidence):
                    belief.query(name, method=method)
        for question, arguments in (("marginals", ()), ("mpe", ()), ("marginal_map", asked)):
            with pytest.raises(pr.ImpossibleEvidence):
                getattr(belief, question)(*arguments)
        checked += 1
    assert checked > 10


def test_markov_networks(route):
    for net, belief, joint, asked in cases(40):
        factors = [pr.Factor.from_array(t.factor.axes, t.probabilities * 1e200) for t in net.tables]
        markov = pr.MarkovNet(factors).given(belief.evidence)
        scale = len(factors) * math.log(1e200)
        assert_close(markov.log_partition, math.log(joint.sum()) + scale)
        assert markov.log_probability == pytest.approx(math.log(joint.sum()), abs=1e-10)
        assert markov.mpe().log_probability == pytest.approx(math.log(joint.max()), abs=1e-10)
        assert_close(markov.marginals()[asked[0]], summed(net, joint, asked[:1]) / joint.sum())
        for method in (None, pr.Enumeration(), pr.Elimination()):
            assert_close(
                markov.query(*asked, method=method), summed(net, joint, asked) / joint.sum()
            )


def test_draws_follow_the_posterior(route):
    for net, belief, joint, _ in cases(12):
        frame = belief.sample(1500, seed=0)
        codes = [[net.states(name).index(state) for state in frame[name]] for name in net.variables]
        counts = np.zeros(joint.shape)
        np.add.at(counts, tuple(codes), 1)
        expected = 1500 * joint / joint.sum()
        assert (np.abs(counts - expected) <= 5 * np.sqrt(expected) + 2 * (expected > 0)).all()


def test_rows_side_by_side():
    for seed in range(15):
        net, rng = random_net(seed), np.random.default_rng(seed)
        targets, observed = np.split(rng.permutation(len(net.variables)), [rng.integers(3)])
        codes = np.array(
            [rng.integers(-1, len(net.tables[v].states), 5) for v in observed], np.int8
        )
        codes = codes.reshape(len(observed), 5)
        scorer = RowScorer(net.network, observed.tolist(), targets.tolist())
        posteriors, log_likelihoods = scorer.score(codes)
        for row, case in enumerate(codes.T):
            tables = [net.tables[v] for v in observed]
            evidence = {t.name: t.states[c] for t, c in zip(tables, case, strict=True) if c >= 0}
            joint = brute_force(net, evidence)
            assert_close(math.exp(log_likelihoods[row]), joint.sum())
            sums = [p for v in targets for p in summed(net, joint, [net.variables[v]])]
            assert_close(posteriors[:, row], np.array(sums) / (joint.sum() or np.nan))


@pytest.mark.slow
@pytest.mark.parametrize("tiny", [1, 1e-150])
def test_expected_counts(tiny):
    """Scaling every table changes no count, but sends the cases through logarithms."""
    for seed in range(25):
        net, rng = random_net(seed), np.random.default_rng(seed)
        net = pr.BayesNet(
            [pr.Table(t.name, t.states, t.parents, t.probabilities) for t in net.tables]
        )
        codes = np.array([rng.integers(-1, len(table.states), 4) for table in net.tables], np.int8)
        repeats, expected = rng.random(4), 0
        for case, repeat in zip(codes.T, repeats, strict=True):
            evidence = {
                t.name: t.states[c] for t, c in zip(net.tables, case, strict=True) if c >= 0
            }
            joint = brute_force(net, evidence)
            families = [summed(net, joint, [*t.parents, t.name]) for t in net.tables]
            expected += repeat * np.concatenate(families, axis=None) / (joint.sum() or 1)
        counter = RowCounter(net.network, range(len(codes)))
        assert_close(counter.count(tiny * net.network.flat.values, codes, repeats)[0], expected)
