"""The limits of models over time refuse by name, under a cap on memory and time."""

import numpy as np
import pytest
from scipy import sparse

import priory as pr
from priory.temporal.chain import long_run, paths
from priory.temporal.hmm import passage
from tests.product.limits import (
    CAPPED,
    PAGE,
    STICKY,
    assert_past_the_memory_limit,
    assert_refused_at,
    capped,
    cycle,
    dynamic,
    hmm,
    kalman,
    names,
)

pytestmark = CAPPED


def ring(size):
    return sparse.csr_array((np.ones(size), (np.arange(size), np.roll(np.arange(size), -1))))


def two_crowds(size):
    """Each half is closely linked within itself, and the two seldom meet."""
    sources = np.repeat(np.arange(size), 4)
    targets = np.random.default_rng(0).integers(0, size // 2, len(sources)) * 2 + sources % 2
    moves = sparse.csr_array((np.ones(len(sources)), (sources, targets))) + 1e-9 * ring(size)
    return pr.MarkovChain(sparse.csr_array(moves / moves.sum(axis=1)[:, None]))


def slow_wear(size):
    moves = 0.999999 * sparse.eye_array(size) + 0.000001 * ring(size)
    return pr.HMM(0, sparse.csr_array(moves), np.ones((size, 1)))


def bent():
    return pr.NonlinearKalman(np.sin, 1, np.cos, 1, 0, 1)


def swarm(n=10):
    return pr.ParticleFilter(lambda n, rng: np.zeros(n), lambda x, rng: x, lambda x, y: 0 * x, n)


PAST_THE_MEMORY_LIMIT = {
    "dense chain": lambda: pr.MarkovChain.fit([0, 1], range(10**4), pseudo_count=1),
    "sparse chain in full": lambda: pr.MarkovChain(ring(10**4)).transition.probabilities,
    "stationary distributions": lambda: pr.MarkovChain(
        sparse.eye_array(10**4)
    ).stationary_distributions(),
    "chain forecast": lambda: cycle(2).forecast([0], steps=10**11),
    "hmm states to learn": lambda: pr.HMM.learn([0, 1], 10**6),
    "hmm forecasts of a panel": lambda: hmm().forecast([[0]] * 10**4, steps=10**4),
    "decoding": lambda: slow_wear(2000).viterbi(np.zeros(10**5, int)),
    "baum-welch": lambda: slow_wear(2000).fit(np.zeros(10**5, int)),
    "seasons": lambda: pr.Kalman.structural(seasons=10**6),
    "kalman forecast": lambda: kalman().forecast([0.0], steps=10**11),
    "kalman fit": lambda: pr.Kalman.structural(seasons=100).fit(np.arange(10.0**5)),
    "non-linear forecast": lambda: bent().forecast([0.0], steps=10**7),
    "dynamic sample": lambda: dynamic(2).sample(10**11),
    "dynamic forecast": lambda: dynamic(2).forecast(steps=10**11),
    "dynamic smoothing": lambda: dynamic(10).smooth({"v0": np.ones(10**5, bool)}),
    "particle filter": lambda: swarm(10**10).filter([0.0]),
    "particle forecast": lambda: swarm().forecast(steps=10**11),
}

FIXED = {
    "diffuse noise": ("1e+90", lambda: pr.Kalman(1, 1e91, 1, 1, covariance="diffuse")),
    "diffuse readings": ("1e+90", lambda: pr.Kalman.structural().fit([0, 1e47, -1e47, 3e47])),
    "symbols": ("1,000", lambda: pr.HMM.learn(names(1001), 2)),
    "worked sensors": (
        "100,000",
        lambda: pr.HMM(0, STICKY, np.full((2, 50_001), 1 / 50_001)).explain_filter([0]),
    ),
    "worked density": (
        "100",
        lambda: pr.HMM(0, STICKY, pr.Gaussian([0, 1], sd=1)).explain_filter([50]),
    ),
}

WORK = {
    "after": (paths, lambda: pr.MarkovChain(ring(4001)).after(10**9, start=0)),
    "reduction": (long_run, lambda: two_crowds(8002).stationary()),
    "quantile": (passage, lambda: slow_wear(1001).time_to([0], 1000).quantile(0.5)),
}


@pytest.mark.parametrize("job", PAST_THE_MEMORY_LIMIT.values(), ids=PAST_THE_MEMORY_LIMIT)
def test_the_memory_limit(job, tmp_path):
    assert_past_the_memory_limit(job, tmp_path)


@pytest.mark.parametrize(("figure", "job"), FIXED.values(), ids=FIXED)
def test_a_fixed_limit(figure, job, tmp_path):
    assert_refused_at(figure, job, tmp_path)


@pytest.mark.parametrize(("module", "job"), WORK.values(), ids=WORK)
def test_a_limit_on_work(module, job, tmp_path, monkeypatch):
    """Reaching one takes many seconds, so it is lowered."""
    assert f"{module._MOST_WORK:,.0f}" in PAGE
    monkeypatch.setattr(module, "_MOST_WORK", 1e6)
    refusal = capped(job, tmp_path)
    assert isinstance(refusal, pr.TooLarge), refusal
    assert " 1,000,000" in str(refusal)


def test_a_count_that_a_float_cannot_hold(tmp_path):
    refusal = capped(lambda: pr.HMM(0, STICKY, pr.Poisson([1, 2])).filter([1e16]), tmp_path)
    assert isinstance(refusal, pr.DataError), refusal
    assert "9e+15" in str(refusal)
