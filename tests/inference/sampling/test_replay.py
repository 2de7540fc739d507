import math
from fractions import Fraction

import numpy as np
import pytest

import priory as pr
from priory.inference.sampling.draws import draw
from priory.inference.sampling.replay import replay_draw, seeded_numbers, weight_terms
from tests.inference.sampling.models import diamond, random_net


def test_a_seed_replays_the_prior_draws(both_kernels):
    for seed in range(5):
        network = random_net(seed, zeros=0.3).network
        numbers = seeded_numbers(network, {}, 30, seed)
        for own, codes in zip(numbers, draw(network, {}, 30, seed).T, strict=True):
            assert all(codes[c.variable] == c.state for c in replay_draw(network, {}, own))


def test_a_seed_replays_likelihood_weighting(both_kernels):
    names = [f"C{i}" for i in range(11)]
    noisy = {"E": pr.NoisyOr(dict.fromkeys(names, 0.3)), "F | E": {True: 0.9, False: 0.2}}
    net = pr.BayesNet(dict.fromkeys(names, 0.2) | noisy)
    findings = {12: 0, 1: np.array([3.0, 1.0]), 2: 1}
    sums = [0, 0]
    for numbers in seeded_numbers(net.network, findings, 40, 7):
        choices = replay_draw(net.network, findings, numbers)
        sums[choices[11].state] += math.prod(choice.weight for choice in choices)
    belief = net.given(F=True, C1=pr.Likelihood({True: 3, False: 1}), C2=False)
    estimate = belief.query("E", method=pr.LikelihoodWeighting(40, seed=7))
    assert estimate[True] == pytest.approx(sums[0] / sum(sums))


def test_a_number_picks_the_first_state_whose_cumulative_probability_exceeds_it():
    choices = replay_draw(diamond().network, {1: 0}, [0.5, 0.39, 0.95, 0])
    assert [choice.state for choice in choices] == [1, 0, 0, 1, 0]
    assert choices[1].weight == Fraction(1, 5)


@pytest.mark.parametrize(("numbers", "message"), [([0.1], "run out at B"), ([1.0], "below 1")])
def test_unusable_numbers_are_refused(numbers, message):
    with pytest.raises(pr.ModelError, match=message):
        replay_draw(diamond().network, {}, numbers)


def test_the_weights_of_given_samples():
    samples = [[0, 0, 0, 0, 0], [0, 0, 1, 0, 0], [1, 0, 0, 1, 0]]
    terms = [weight_terms(diamond().network, {1: 0, 4: 0}, sample) for sample in samples]
    weights = [math.prod(each.values()) for each in terms]
    assert weights == [Fraction("0.63"), Fraction("0.63"), Fraction("0.02")]
    assert sum(weights[:2]) / sum(weights) == Fraction(63, 64)
