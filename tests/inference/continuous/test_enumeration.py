"""Every exact answer about continuous variables, against enumeration on random networks."""

import itertools

import numpy as np
import pytest

import priory as pr
from priory.inference.continuous import cases, posterior, system
from priory.inference.continuous.expectation import expected_statistics
from tests.mixed_networks import Enumerated, random_case, random_mixed


def close(one, other):
    np.testing.assert_allclose(one, other, rtol=1e-8, atol=1e-9)


def problems(count, exact_share):
    for seed in range(count):
        net = random_mixed(seed, exact_share)
        findings = random_case(net, seed)
        yield net, findings, Enumerated(net, findings)


def check_marginals(net, answers, oracle):
    for name in net.variables:
        if net.states(name):
            close(answers[name], [oracle.chance(**{name: state}) for state in net.states(name)])
        else:
            mean, covariance = oracle.moments(name)
            close([answers[name].mean, answers[name].variance], [mean[0], covariance[0, 0]])


@pytest.mark.parametrize("exact_share", [0, 0.4])
def test_marginals_queries_and_evidence(both_kernels, exact_share):
    for net, findings, oracle in problems(60, exact_share):
        belief = net.given(findings)
        close(belief.log_probability, oracle.log_probability)
        check_marginals(net, belief.marginals(), oracle)
        check_marginals(net, {name: belief.query(name) for name in net.variables}, oracle)


@pytest.mark.parametrize("exact_share", [0, 0.4])
def test_the_sparse_triangle_gives_the_same(monkeypatch, both_kernels, exact_share):
    monkeypatch.setattr(system, "_ALWAYS_DENSE", 0)
    monkeypatch.setattr(system, "_EVER_DENSE", 0)
    for net, findings, oracle in problems(60, exact_share):
        belief = net.given(findings)
        close(belief.log_probability, oracle.log_probability)
        check_marginals(net, belief.marginals(), oracle)
        close(belief.query(*oracle.names).covariance, oracle.moments(*oracle.names)[1])


def test_variables_found_one_at_a_time_give_the_same(monkeypatch):
    monkeypatch.setattr(posterior, "_MANY_COMBINATIONS", 1)
    for net, findings, oracle in problems(30, 0.2):
        check_marginals(net, net.given(findings).marginals(), oracle)


def test_joint_queries_over_both_kinds():
    for seed, (net, findings, oracle) in enumerate(problems(60, 0.2)):
        asked = np.random.default_rng(seed).permutation(net.variables)[:4].tolist()
        continuous = [name for name in asked if not net.states(name)]
        discrete = [name for name in asked if net.states(name)]
        joint = net.given(findings).query(*asked)
        if continuous:
            mean, covariance = oracle.moments(*continuous)
            close(joint.mean, mean)
            close(joint.covariance, covariance)
            close(joint.query(continuous[-1]).variance, covariance[-1, -1])
            close(sum(part.weight * np.array(part.mean) for part in joint.components), mean)
        if discrete:
            every = itertools.product(*map(net.states, discrete))
            chances = [oracle.chance(**dict(zip(discrete, own, strict=True))) for own in every]
            close(joint.query(*discrete).probabilities.ravel(), chances)


def test_the_likeliest_discrete_state():
    for net, findings, oracle in problems(50, 0.2):
        if len(oracle.names) < len(net.variables):
            best = net.given(findings).mpe()
            close(oracle.chance(**best.states), oracle.weights.max())
            close(best.log_probability, oracle.log_probability + np.log(oracle.weights.max()))
            assert all(net.states(name) and name not in findings for name in best.states)


def test_findings_that_cannot_occur_are_named():
    found = 0
    for net, findings, _ in problems(60, 0.7):
        moved = {name: v + 0.125 if isinstance(v, float) else v for name, v in findings.items()}
        if Enumerated(net, moved).log_probability == -np.inf:
            found += 1
            assert net.given(moved).log_probability == -np.inf
            with pytest.raises(pr.ImpossibleEvidence) as refusal:
                net.given(moved).marginals()
            assert Enumerated(net, refusal.value.findings).log_probability == -np.inf
    assert found > 10


@pytest.fixture(params=[2048, 1], ids=["tried", "planned"])
def both_ways(request, monkeypatch):
    monkeypatch.setattr(cases, "_MOST_TRIALS", request.param)


def some_rows(net, seed):
    rows = [random_case(net, 10 * seed + i, 0.55) for i in range(4)]
    return [*rows, rows[-1], {}]


def test_predict_with_any_blanks(both_ways, both_kernels):
    for seed in range(30):
        net = random_mixed(seed, 0.3 * (seed % 2))
        targets, rest = net.variables[:2], net.variables[2:]
        rows = [{k: v for k, v in row.items() if k in rest} for row in some_rows(net, seed)]
        if not rest:
            continue
        table = net.predict({name: [row.get(name) for row in rows] for name in rest}, targets)
        for row, answer in zip(rows, table.iter_rows(named=True), strict=True):
            oracle = Enumerated(net, row)
            close(answer["log_likelihood"], oracle.log_probability)
            for name in targets:
                for state in net.states(name):
                    close(answer[f"{name}={state}"], oracle.chance(**{name: state}))
                if not net.states(name):
                    mean, covariance = oracle.moments(name)
                    close(answer[f"{name}_mean"], mean[0])
                    close(answer[f"{name}_sd"] ** 2, covariance[0, 0])


def test_expected_statistics(both_ways, monkeypatch):
    """Every leaf is observed, so that no family may be passed over."""
    monkeypatch.setattr(cases, "_WORTH_SHARING", 0)
    for seed in range(25):
        net = random_mixed(seed, 0.2 * (seed % 2))
        network, leaves = net.network, [v for v in net.variables if not net.children(v)]
        rows = [
            random_case(net, 9 * seed + i, 0.4)
            | {k: v for k, v in random_case(net, 9 * seed + i, 1).items() if k in leaves}
            for i in range(4)
        ]
        discrete, continuous = (
            [net.tables[v] for v in own] for own in (network.discrete, network.continuous)
        )
        codes = np.array(
            [[t.variable.index(r[t.name]) if t.name in r else -1 for r in rows] for t in discrete],
            int,
        )
        numbers = np.array([[row.get(t.name, np.nan) for row in rows] for t in continuous])
        repeats, centres = np.array([1, 2, 0.5, 3]), np.arange(len(continuous)) / 2
        found = expected_statistics(network, codes, numbers, repeats, centres)
        oracles = [Enumerated(net, row) for row in rows]
        close(found.log_likelihoods, [oracle.log_probability for oracle in oracles])
        counts = [
            repeats @ [o.chance(**dict(zip((*t.parents, t.name), s, strict=True))) for o in oracles]
            for t in discrete
            for s in itertools.product(*map(net.states, (*t.parents, t.name)))
        ]
        close(found.counts, counts)
        centre = dict(zip((t.name for t in continuous), centres, strict=True))
        for table, moments in zip(continuous, found.moments, strict=True):
            close(moments, family_moments(table, oracles, repeats, centre))


def family_moments(table, oracles, repeats, centre):
    family = [*table.continuous_parents, table.name]
    sums = np.zeros((*table.shape, len(family) + 1, len(family) + 1))
    for oracle, times in zip(oracles, repeats, strict=True):
        own = [oracle.names.index(name) for name in family]
        for k, states in enumerate(oracle.states):
            z = np.append(1, oracle.means[k, own] - [centre[name] for name in family])
            terms = np.outer(z, z)
            terms[1:, 1:] += oracle.covariances[k][np.ix_(own, own)]
            row = tuple(parent.index(states[parent.name]) for parent in table.discrete_parents)
            sums[row] += times * oracle.weights[k] * terms
    return sums
