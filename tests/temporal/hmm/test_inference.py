import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logsumexp

import priory as pr
from priory.temporal.hmm import forward_backward, schedule
from priory.temporal.hmm.sensors.log_likelihoods import LogLikelihoods
from tests.temporal.hmm import brute


@pytest.fixture
def small_blocks(monkeypatch):
    """Cut even short sequences into many blocks and jobs."""
    for name, size in [("_BLOCK_STEPS", 13), ("_BLOCK_CELLS", 1), ("_WORTH_A_THREAD", 1)]:
        monkeypatch.setattr(schedule, name, size)


def random_model(rng, states, zeros=0.0):
    shapes = (states, (states, states), (states, 4))
    return [brute.random_rows(rng, shape, zeros) for shape in shapes]


def drawn(hmm, rng, steps):
    readings = hmm.sample(steps, seed=int(rng.integers(1000)))["Reading"]
    return [None if rng.random() < 0.2 else reading for reading in readings]


def check(hmm, sequences, evidence):
    """Compare every question, and a step of learning, with the plain recursions in logarithms."""
    initial, transition = np.asarray(hmm.initial), np.asarray(hmm.transition)
    answers = zip(hmm.filter(sequences), hmm.smooth(sequences), hmm.viterbi(sequences), strict=True)
    counts, starts, total = 0, 0, 0
    for own, (filtered, smoothed, path) in zip(evidence, answers, strict=True):
        assert len(filtered) == len(smoothed) == len(path) == len(own)
        if not len(own):
            assert filtered.log_likelihood == path.log_probability == 0
            continue
        forward, both, pairs, log = brute.forward_backward(initial, transition, own)
        np.testing.assert_allclose(filtered, forward, atol=1e-8)
        np.testing.assert_allclose(smoothed, both, atol=1e-8)
        assert filtered.log_likelihood == pytest.approx(log, abs=1e-9, rel=1e-11)
        assert smoothed.log_likelihood == pytest.approx(log, abs=1e-9, rel=1e-11)
        best = pytest.approx(brute.best_score(initial, transition, own), abs=1e-9, rel=1e-11)
        assert path.log_probability == best
        assert brute.path_log_probability(initial, transition, own, path.positions) == best
        counts, starts, total = counts + pairs, starts + both[0], total + log
    assert hmm.log_likelihood(sequences) == pytest.approx(total, abs=1e-9, rel=1e-11)
    fitted = hmm.fit(sequences, max_iterations=1)
    left = counts.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(np.asarray(fitted.transition) * left, counts, atol=1e-7, rtol=1e-7)
    np.testing.assert_allclose(fitted.initial, starts / starts.sum(), atol=1e-8)


def check_symbols(hmm, sequences):
    check(hmm, sequences, [brute.symbol_evidence(hmm.emission, one) for one in sequences])


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.integers(1, 3), st.integers(1, 5), st.sampled_from([0, 0.5]))
def test_against_every_path(seed, states, steps, zeros):
    rng = np.random.default_rng(seed)
    initial, transition, emission = random_model(rng, states, zeros)
    hmm, seen = pr.HMM(initial, transition, emission), rng.integers(4, size=steps)
    paths, logs = brute.enumerate_paths(initial, transition, brute.symbol_evidence(emission, seen))
    if logs.max() == -np.inf:
        assert hmm.log_likelihood(seen) == -np.inf
        return
    weights = np.exp(logs - logsumexp(logs))
    smoothed = [np.bincount(path, weights, states) for path in paths.T]
    np.testing.assert_allclose(hmm.smooth(seen), smoothed, atol=1e-12)
    assert hmm.log_likelihood(seen) == pytest.approx(logsumexp(logs))
    assert hmm.viterbi(seen).log_probability == pytest.approx(logs.max())


@pytest.mark.usefixtures("both_kernels")
@pytest.mark.parametrize(("states", "zeros"), [(1, 0), (2, 0), (5, 0.6), (11, 0), (12, 0.7)])
def test_many_sequences_of_unequal_length(states, zeros):
    rng = np.random.default_rng(states)
    hmm = pr.HMM(*random_model(rng, states, zeros))
    lengths = [*rng.integers(0, 9, 60), 150, 0]
    check_symbols(hmm, [drawn(hmm, rng, length) for length in lengths])


@pytest.mark.usefixtures("both_kernels")
@pytest.mark.parametrize(("states", "zeros"), [(2, 0), (3, 0.5)])
def test_sequences_side_by_side(states, zeros, monkeypatch):
    monkeypatch.setattr(schedule, "_WORTH_UNROLLING", 1)
    rng = np.random.default_rng(states)
    hmm = pr.HMM(*random_model(rng, states, zeros))
    check_symbols(hmm, [drawn(hmm, rng, length) for length in [*rng.integers(0, 6, 170), 40]])


@pytest.mark.usefixtures("both_kernels", "small_blocks")
@pytest.mark.parametrize(("states", "zeros"), [(2, 0), (3, 0.5), (9, 0)])
def test_sequences_cut_into_blocks(states, zeros):
    rng = np.random.default_rng(states)
    hmm = pr.HMM(*random_model(rng, states, zeros))
    check_symbols(hmm, [drawn(hmm, rng, length) for length in (0, 100, 1, 14, 5, 6, 0, 27, 2)])


@pytest.mark.parametrize("states", [2, 3, 37])
def test_long_sequences_in_plain_arithmetic(states, monkeypatch):
    monkeypatch.setattr(pr.settings, "compile", "always")
    monkeypatch.setattr(forward_backward, "wide_sweep", None)
    rng = np.random.default_rng(states)
    hmm = pr.HMM(*random_model(rng, states, 0.3 * (states > 2)))
    check_symbols(hmm, [drawn(hmm, rng, 2500)])


@pytest.mark.usefixtures("both_kernels")
@pytest.mark.parametrize("leak", [0, 1e-320, 1e-200, 1e-60, 1e-39])
@pytest.mark.parametrize("cut", [False, True])
def test_a_state_that_sinks_and_recovers(leak, cut, request):
    if cut:
        request.getfixturevalue("small_blocks")
    hmm = pr.HMM([0.5, 0.5], [[1, leak], [leak, 1]], [[1 - 1e-9, 1e-9], [1e-9, 1 - 1e-9]])
    check_symbols(hmm, [[0] * 50 + [1] * 51, [0] * 40 + [1] * 120 + [0] * 40])


@pytest.mark.usefixtures("both_kernels")
@pytest.mark.parametrize("seed", range(12))
def test_likelihoods_of_wildly_different_sizes(seed, request):
    if seed % 2:
        request.getfixturevalue("small_blocks")
    rng = np.random.default_rng(seed)
    initial, transition, _ = random_model(rng, 3, [0, 0.7, 0.9][seed % 3])
    hmm = pr.HMM(initial, transition, LogLikelihoods())
    evidence = [-rng.exponential([20, 150, 900, 60][seed % 4], (n, 3)) for n in (40, 3, 9)]
    check(hmm, evidence, evidence)


def test_the_tracker_keeps_a_sunken_state():
    tracker = pr.HMM([0.5, 0.5], np.eye(2), [[0.9, 0.1], [0.1, 0.9]]).tracker()
    for reading in [0] * 400 + [1] * 401:
        tracker.step(reading)
    assert tracker.belief[1] == pytest.approx(0.9)


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("step", [0, 20, 49, 50, 51, 99])
@pytest.mark.parametrize("question", ["filter", "smooth", "viterbi", "fit"])
def test_the_impossible_step_of_a_long_sequence(step, question):
    hmm = pr.HMM([1, 0], np.eye(2), np.eye(2))
    with pytest.raises(pr.ImpossibleEvidence) as refusal:
        getattr(hmm, question)([0] * step + [1] * (100 - step))
    assert refusal.value.step == step


@pytest.mark.usefixtures("small_blocks")
def test_threads_change_no_bit(monkeypatch):
    rng = np.random.default_rng(0)
    hmm = pr.HMM(*random_model(rng, 3))
    sequences = [rng.integers(4, size=length) for length in (70, 5, 6, 7, 30)]
    fits = []
    for threads in (1, 3):
        monkeypatch.setattr(pr.settings, "threads", threads)
        fits.append(hmm.fit(sequences, max_iterations=2))
    assert fits[0] == fits[1]


@pytest.mark.parametrize("emission", [[[0.9, 0.1], [0.2, 0.8]], pr.Gaussian([0, 1], sd=1)])
def test_the_likelihood_keeps_nothing_for_each_step(emission):
    hmm = pr.HMM([0.5, 0.5], [[0.9, 0.1], [0.2, 0.8]], emission)
    readings = np.random.default_rng(0).integers(2, size=2_000_000)
    expected = hmm.filter(readings[:200_000]).log_likelihood
    peaks = []
    for steps in (200_000, 2_000_000):
        tracemalloc.start()
        log = hmm.log_likelihood(readings[:steps])
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert log == pytest.approx(expected * steps / 200_000, rel=0.01)
    assert peaks[1] < 1.5 * peaks[0]


def test_too_many_steps_are_refused(monkeypatch):
    monkeypatch.setattr(pr.settings, "memory_limit", 1000)
    hmm = pr.HMM([1, 0], np.eye(2), np.eye(2))
    for question in (hmm.filter, hmm.smooth, hmm.viterbi, hmm.fit):
        with pytest.raises(pr.TooLarge):
            question([0] * 100)
    with pytest.raises(pr.TooLarge):
        hmm.forecast([0], steps=10**12)
    with pytest.raises(pr.TooLarge):
        hmm.sample(10**12)
