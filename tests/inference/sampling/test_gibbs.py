import numpy as np
import pytest

import priory as pr
from priory.inference.sampling.gibbs import Chains, chain_variances
from priory.inference.sampling.replay import blanket_terms, pick
from priory.inference.sampling.uniforms import Uniforms
from tests.inference.sampling.models import assert_close, brute_force, diamond, lattice


@pytest.fixture(autouse=True)
def _compiled(monkeypatch):
    monkeypatch.setattr(pr.settings, "compile", "always")


def test_each_update_is_drawn_from_the_markov_blanket(both_kernels):
    network, findings = diamond().network, {4: 0}
    chains = Chains(network, findings, Uniforms(0), range(5))
    assert chains.schedule.blocks == [[0], [1], [2], [3]]
    (codes,) = chains.run(2, 40)
    states = chains.start(2).tolist()
    for numbers, recorded in zip(chains.numbers(2, 0, 40), codes.T, strict=True):
        for variable, number in enumerate(numbers):
            product = np.prod(list(blanket_terms(network, variable, states).values()), axis=0)
            states[variable] = pick(product / product.sum(), number)
        assert states == recorded.tolist()


@pytest.mark.parametrize("slip", [0, 1e-9, 1e-3])
def test_a_long_chain_of_copies_moves_as_one(slip):
    copies = {f"X{i + 1} | X{i}": {True: 1 - slip, False: slip} for i in range(300)}
    net = pr.BayesNet({"X0": 0.3} | copies | {"Seen | X300": {True: 0.8, False: 0.4}})
    kept = 0.5 + 0.5 * (1 - 2 * slip) ** 300
    joint = np.array([0.3 * (0.4 + 0.4 * kept), 0.7 * (0.8 - 0.4 * kept)])
    estimate = net.given(Seen=True).query("X0", method=pr.Gibbs(4000, seed=0))
    assert_close(estimate, joint / joint.sum())
    assert estimate.effective_samples > 2000


def test_it_starts_from_the_one_state_that_fits():
    names = [f"C{i}" for i in range(8)]
    gate = np.zeros([2] * 9)
    gate[..., 1] = 1
    gate[0, 1, 0, 1, 0, 1, 0, 1] = [1, 0]
    roots = [pr.Table(name, [0, 1], [], [1e-6, 1 - 1e-6]) for name in names]
    net = pr.BayesNet([*roots, pr.Table("Open", [True, False], names, gate)])
    answers = net.given(Open=True).marginals(method=pr.Gibbs(100, burn_in=0, seed=0))
    assert [answers[name][1] for name in names] == [0, 1] * 4


@pytest.mark.slow
def test_tied_blocks_inside_a_model_too_large_to_sum_out(both_kernels):
    """Each cell of a lattice is copied twice, and the lattice is too weak to matter."""
    grid = lattice(26, agree=1.0001)
    same = {(0, 0): 1, (0, 1): 0, (1, 0): 0, (1, 1): 1}
    ties = [pr.Factor(same, ["X0_0", "A"]), pr.Factor(same, ["A", "X9_9"])]
    net = pr.MarkovNet([*grid.factors, *ties, pr.Factor({0: 1, 1: 3}, ["A"])])
    chains = Chains(net.network, {}, Uniforms(0), [])
    assert sorted(map(len, chains.schedule.blocks))[-2:] == [1, 3]
    is_compiled = pr.settings.compile == "always"
    (codes,) = chains.run(0, 1200 if is_compiled else 8)
    first, copy, last = (codes[net.variables.index(name)] for name in ("X0_0", "A", "X9_9"))
    assert first.tolist() == copy.tolist() == last.tolist()
    assert copy.mean() == pytest.approx(0.75, abs=0.05 if is_compiled else 0.6)


def test_overlapping_noisy_findings_too_many_to_sum_out():
    """Every finding has every cause, so the answer depends only on how many causes are present."""
    names = [f"C{i}" for i in range(40)]
    effects = {f"E{i}": pr.NoisyOr(dict.fromkeys(names, 0.2), leak=0.05) for i in range(40)}
    net = pr.BayesNet(dict.fromkeys(names, 0.1) | effects)
    present = np.arange(41)
    ways = np.cumprod([1, *((41 - present[1:]) / present[1:])])
    quiet = 0.95 * 0.8**present
    weights = ways * 0.1**present * 0.9 ** (40 - present) * (1 - quiet) ** 34 * quiet**6
    truth = weights @ present / 40 / weights.sum()
    belief = net.given({f"E{i}": i < 34 for i in range(40)})
    assert_close(belief.query("C0", method=pr.Gibbs(3000, seed=0)), [truth, 1 - truth])


def test_a_tied_block_that_is_too_large_is_refused():
    apart = {(0, 0): 1, (0, 1): 1, (1, 0): 1, (1, 1): 0}
    net = pr.MarkovNet([pr.Factor(apart, [f"X{i}", f"X{j}"]) for i in range(40) for j in range(i)])
    with pytest.raises(pr.TooLarge, match="tie 40 variables together"):
        net.query("X0", method=pr.Gibbs(100, seed=0))


def test_chains_that_disagree_are_refused():
    with pytest.raises(pr.NotConverged, match="disagree about X5_5"):
        lattice(26, agree=8).query("X5_5", method=pr.Gibbs(400, chains=2, seed=0))


def test_a_markov_network():
    belief = lattice(3, agree=1.5, field=1.3).given(X0_0=0, X2_2=pr.Likelihood({0: 1, 1: 4}))
    estimate = belief.query("X1_1", "X2_2", method=pr.Gibbs(20_000, seed=0))
    assert_close(estimate, belief.query("X1_1", "X2_2"))
    assert 1 <= estimate.r_hat < 1.01
    with pytest.raises(pr.ModelError, match="Use Gibbs"):
        belief.query("X1_1", method=pr.LikelihoodWeighting())


@pytest.mark.parametrize(("n", "chains"), [(1001, 3), (500, 1)])
def test_n_counts_the_draws_of_all_chains(n, chains):
    estimate = diamond().given(E=True).query("A", method=pr.Gibbs(n, chains=chains, seed=0))
    assert estimate[True] * n == pytest.approx(round(estimate[True] * n))
    assert_close(estimate, brute_force(diamond(), {"E": [1, 0]}, "A"))


def test_chains_too_short_to_check_are_refused():
    with pytest.raises(pr.ModelError, match="Raise n to 16"):
        diamond().query("A", method=pr.Gibbs(10))


def test_the_variance_of_an_autoregressive_mean():
    noise = np.random.default_rng(0).normal(size=(4, 132, 2000))
    for step in range(1, 132):
        noise[:, step] += 0.5 * noise[:, step - 1]
    assert chain_variances(noise[:, 100:]).mean() == pytest.approx(4 / 128, rel=0.15)


def test_many_noisy_causes_that_are_copies_of_one():
    copies = {f"C{i} | Root": {True: 1, False: 0} for i in range(60)}
    effect = pr.NoisyOr({f"C{i}": 0.01 for i in range(60)}, leak=0.1)
    belief = pr.BayesNet({"Root": 0.2, **copies, "E": effect}).given(E=True)
    joint = np.array([0.2 * (1 - 0.9 * 0.99**60), 0.8 * 0.1])
    assert_close(belief.query("Root", method=pr.Gibbs(2000, seed=0)), joint / joint.sum())
