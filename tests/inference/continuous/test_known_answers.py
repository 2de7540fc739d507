"""Published answers, closed forms, and scales that spoil a covariance matrix."""

import json
import math

import numpy as np
import pytest
from scipy import integrate, stats

import priory as pr
from tests.mixed_networks import chain, reference_net, waste

G = pr.Gaussian


def test_hugins_own_output_for_the_incinerator():
    answers = waste().given(Type="industrial", Light=1.1, CO2=-0.9).marginals()
    expected = {
        "Efficiency": (-3.8983382, 0.0058195),
        "Dust": (3.6076666, 0.1061789),
        "CO2": (-0.9, 0),
        "Metal": (0.5, 0.01),
        "Emission": (4.1076666, 0.1181789),
    }
    for name, moments in expected.items():
        assert (answers[name].mean, answers[name].variance) == pytest.approx(moments, abs=1e-7)
    assert answers["Burn"]["stable"] == pytest.approx(0.01225276, abs=1e-7)
    assert answers["Filter"]["defective"] == pytest.approx(0.0004737278, abs=1e-9)


@pytest.mark.parametrize(
    "name", ["waste", "healthcare", "ecoli70", "magic-niab", "sangiovese", "mehra"]
)
def test_reference_networks(shared, monkeypatch, name):
    monkeypatch.setattr(pr.settings, "memory_limit", "200MB")
    case = json.loads((shared / "hybrid" / "answers.json").read_text())["computed"][name]
    belief = reference_net(shared / "hybrid" / f"{name}.json.gz").given(case["findings"])
    assert belief.log_probability == pytest.approx(case["log_evidence"], abs=1e-6)
    for variable, found in belief.marginals().items():
        expected = case["marginals"][variable]
        if isinstance(found, pr.Mixture):
            own = {"mean": found.mean, "variance": found.variance}
            assert own == pytest.approx(expected, rel=1e-6, abs=1e-18)
        else:
            assert found.to_dict() == pytest.approx(expected, abs=1e-6)


def test_a_mixtures_functions():
    net = pr.BayesNet({"K": {"a": 0.25, "b": 0.75}, "X | K": G({"a": 0, "b": 4}, sd=[1, 2])})
    x, points = net.query("X"), np.array([-3, 0.5, 9])
    parts = stats.norm(0, 1), stats.norm(4, 2)
    assert [own[:3] for own in x.components] == [(0.25, 0, 1), (0.75, 4, 2)]
    assert (x.mean, x.variance) == pytest.approx((3, 6.25))
    assert x.pdf(points) == pytest.approx(parts[0].pdf(points) / 4 + 0.75 * parts[1].pdf(points))
    assert x.cdf(points) == pytest.approx(parts[0].cdf(points) / 4 + 0.75 * parts[1].cdf(points))
    assert x.quantile(x.cdf(points)) == pytest.approx(points)
    assert net.given(X=0.5).probability == pytest.approx(x.pdf(0.5))
    assert x.cdf([-np.inf, np.inf]).tolist() == [0, 1]


def test_components_leave_out_the_variables_that_make_no_difference():
    efficiency = waste().marginals()["Efficiency"]
    assert [list(own.states) for own in efficiency.components] == [["Type", "Filter"]] * 4


def test_a_certain_value_outweighs_any_density():
    net = pr.BayesNet({"Stuck": 0.01, "X | Stuck": G(0, sd={True: 0, False: 1e-9})})
    assert net.given(X=0).query("Stuck")[True] == 1
    assert net.given(X=0).probability == pytest.approx(0.01)
    assert net.given(X=1e-9).query("Stuck")[True] == 0
    assert net.query("X").cdf(0) == pytest.approx(0.505)
    assert net.query("X").quantile(0.5) == 0
    assert net.given(X=0).probability_of({"Stuck": False}) == 0


def test_a_sum_with_no_noise_allows_for_rounding():
    slopes = {"A": 1, "B": 1}
    net = pr.BayesNet({"A": G(0, sd=1), "B": G(0, sd=1), "C | A, B": G(0, slopes=slopes, sd=0)})
    assert net.given(A=0.1, B=0.2, C=0.3).log_probability == pytest.approx(
        net.given(A=0.1, B=0.2).log_probability
    )
    assert net.given(C=3).query("A", "B").covariance.tolist() == [[0.5, -0.5], [-0.5, 0.5]]
    with pytest.raises(pr.ImpossibleEvidence, match=r"C=0\.31"):
        net.given(A=0.1, B=0.2, C=0.31).query("A")


def test_a_tiny_variance_survives_beside_a_huge_one():
    net = pr.BayesNet(
        {
            "A": G(0, variance=1e14),
            "B | A": G(0, slopes={"A": 1}, variance=1e-14),
            "Gap | A, B": G(0, slopes={"A": -1, "B": 1}, sd=0),
        }
    )
    assert net.query("Gap").variance == pytest.approx(1e-14, rel=1e-12, abs=0)
    assert net.given(B=5).query("A").variance == pytest.approx(1e-14, rel=1e-12, abs=0)


def opposed():
    """Two readings that each rule the other's state out by far more than a float can hold."""
    return pr.BayesNet(
        {
            "K": 0.3,
            "Copy | K": {True: 1, False: 0},
            "X | K": G({True: 0, False: 1}, sd=0.001),
            "Y | Copy": G({True: 0, False: 1}, sd=0.001),
        }
    ).given(X=0, Y=1)


def test_likelihoods_that_underflow_still_weigh_exactly():
    assert opposed().query("K")[True] == pytest.approx(0.3)
    assert opposed().log_probability == pytest.approx(-5e5 - math.log(2e-6 * math.pi))
    assert opposed().sample(4000, seed=0)["K"].mean() == pytest.approx(0.3, abs=0.03)


@pytest.mark.parametrize("length", [300, pytest.param(100_000, marks=pytest.mark.slow)])
def test_a_long_chain(length):
    last = f"X{length - 1}"
    belief = pr.BayesNet(chain(length)).given({last: 2})
    correlations = 0.9 ** np.arange(length)[::-1]
    means, deviations = np.asarray(belief.marginals()).T
    np.testing.assert_allclose(means, 2 * correlations, atol=1e-12)
    np.testing.assert_allclose(deviations**2, 1 - correlations**2, atol=1e-12)
    assert belief.log_probability == pytest.approx(stats.norm.logpdf(2))
    assert belief.query("X3", "X10").covariance[0, 1] == pytest.approx(0.9**7)


@pytest.mark.parametrize("parents", [1, 2, 5])
def test_large_networks_against_the_precision_matrix(parents):
    rng, size = np.random.default_rng(parents), 260
    slopes, tables = np.zeros((size, size)), []
    for v in range(size):
        own = np.unique(rng.integers(max(0, v - 12 * parents), v, parents)) if v else []
        slopes[v, own] = rng.normal(0, 0.6, len(own))
        tables.append(pr.GaussianTable(f"X{v}", [f"X{p}" for p in own], 0, slopes[v, own], 1))
    precision = (np.eye(size) - slopes).T @ (np.eye(size) - slopes)
    seen, values = rng.random(size) < 0.2, rng.normal(size=size)
    covariance = np.linalg.inv(precision[~seen][:, ~seen])
    belief = pr.BayesNet(tables).given({f"X{v}": values[v] for v in np.flatnonzero(seen)})
    means, deviations = np.asarray(belief.marginals())[~seen].T
    np.testing.assert_allclose(
        means, -covariance @ precision[~seen][:, seen] @ values[seen], atol=1e-9
    )
    np.testing.assert_allclose(deviations**2, covariance.diagonal())
    prior = stats.multivariate_normal(cov=np.linalg.inv(precision)[seen][:, seen])
    assert belief.log_probability == pytest.approx(prior.logpdf(values[seen]))


def sensors(count):
    """A level, and sensors of it that may each be faulty."""
    entries = {"Level": G(0, sd=1)}
    for i in range(count):
        entries[f"Faulty{i}"] = 0.1
        entries[f"S{i} | Faulty{i}, Level"] = G(0, slopes={"Level": 1}, sd={True: 3, False: 1})
    return pr.BayesNet(entries)


def test_unobserved_sensors_cost_nothing_and_too_many_observed_are_refused():
    net = sensors(40)
    assert net.given(Level=1).marginals()["S7"].variance == pytest.approx(1.8)
    assert net.marginals()["S7"].variance == pytest.approx(2.8)
    belief = net.given({f"S{i}": 1.0 for i in range(40)})
    with pytest.raises(pr.TooLarge, match="LikelihoodWeighting"):
        belief.query("Level")
    assert belief.plan().largest_table == 2**40


def pair():
    """Standard normals with the correlation 0.8."""
    return pr.BayesNet({"A": G(0, sd=1), "B | A": G(0, slopes={"A": 0.8}, sd=0.6)})


def test_ranges_as_events():
    above = pr.Between(0, None)
    both = 1 / 4 + math.asin(0.8) / (2 * math.pi)
    assert pair().probability_of({"B": pr.Between(-1, 1)}) == pytest.approx(math.erf(0.5**0.5))
    assert pair().probability_of({"A": above, "B": above}) == pytest.approx(both, abs=1e-10)
    assert pair().probability_of({"A": above}, {"B": above}) == pytest.approx(1 - both)
    assert pair().given(A=above).probability_of({"B": above}) == pytest.approx(2 * both)
    assert pair().given(A=0).probability_of({"A": above}) == 1
    assert pair().given(A=0).probability_of({"A": pr.Between(None, 0)}) == 0
    assert pair().given(A=above).probability_of({"A": pr.Between(-2, -1)}) == 0


@pytest.mark.parametrize("ends", [(0.5, 2), (-np.inf, -1), (30, np.inf), (1, 1 + 1e-7)])
def test_a_range_as_a_finding(ends):
    belief, cut = pair().given(A=pr.Between(*ends)), stats.truncnorm(*ends)
    a, b = belief.query("A"), belief.query("B")
    variance = cut.var() if ends[1] - ends[0] > 1e-3 else 1e-14 / 12
    assert (a.mean, a.variance) == pytest.approx((cut.mean(), variance), rel=1e-6, abs=1e-16)
    assert (b.mean, b.variance) == pytest.approx((0.8 * a.mean, 0.36 + 0.64 * variance))
    assert a.cdf(cut.median()) == pytest.approx(0.5, abs=1e-6)
    assert belief.query("A", "B").covariance[0, 1] == pytest.approx(0.8 * variance, abs=1e-9)
    expected = integrate.quad(lambda u: stats.norm.cdf(b.mean, 0.8 * cut.ppf(u), 0.6), 0, 1)[0]
    assert b.cdf(b.mean) == pytest.approx(expected, abs=1e-7)
    assert integrate.quad(b.pdf, b.mean - 9, b.mean)[0] == pytest.approx(expected, abs=1e-7)


def test_interventions():
    assert pair().do(B=3).query("A").mean == 0
    assert pair().do(A=3).query("B").to_dict() == pytest.approx({"mean": 2.4, "sd": 0.6})
    assert waste().do(Dust=2).query("Emission").mean == pytest.approx(2 - 3 / 14)


def test_next_tests_and_impact():
    belief = waste().given(Light=1.1)
    chances = belief.query("Burn")
    given = {state: belief.given(Burn=state).query("CO2") for state in chances}
    overall = belief.query("CO2")

    def divergence(x):
        densities = {state: own.pdf(x) for state, own in given.items()}
        return sum(chances[s] * p * math.log2(p / overall.pdf(x)) for s, p in densities.items())

    bits = {row.variable: row.bits for row in belief.next_tests("Burn")}
    assert bits["CO2"] == pytest.approx(integrate.quad(divergence, -6, 4)[0], abs=1e-7)
    assert "Light" not in bits
    apart = {row.variable: row.bits for row in waste().next_tests("Filter")}
    assert apart["Efficiency"] == pytest.approx(stats.entropy([0.95, 0.05], base=2))
    assert apart["CO2"] == pytest.approx(0, abs=1e-15)
    (row,) = belief.impact("Burn", "stable")
    assert row[:3] == ("Light", 1.1, pytest.approx(0.85))
