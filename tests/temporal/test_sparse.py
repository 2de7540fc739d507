import pickle

import numpy as np
import pytest
from scipy import sparse

import priory as pr
from priory.temporal.chain import long_run
from priory.temporal.chain.iteration import settled, stationary_estimates, total_estimates
from priory.temporal.chain.sparse_reduction import Reduction
from tests.temporal.hmm.test_inference import check_symbols, drawn


def queue(size, down=0.6):
    stays = np.zeros(size)
    stays[[0, -1]] = down, 1 - down
    return sparse.diags_array(
        [[down] * (size - 1), stays, [1 - down] * (size - 1)], offsets=[-1, 0, 1]
    )


def scattered(rng, size, moves, stiffness=0):
    sources = np.repeat(np.arange(size), moves)
    targets = rng.integers(size, size=len(sources))
    targets[::moves] = (np.arange(size) + 1) % size
    weights = 10 ** rng.uniform(-1 - stiffness, 0, len(sources))
    matrix = sparse.csr_array((weights, (sources, targets)), shape=(size, size))
    return sparse.csr_array(matrix / matrix.sum(axis=1)[:, None])


@pytest.mark.slow
def test_a_long_queue():
    size = 100_000
    chain = pr.MarkovChain(queue(size))
    found = np.asarray(chain.stationary())
    np.testing.assert_allclose(found[:1500], (2 / 3) ** np.arange(1500) / 3, rtol=1e-11)
    assert chain.hitting_times(0)[1000] == pytest.approx(5000)
    assert (chain.period, chain.is_irreducible) == (1, True)
    assert chain.after(10**9, 0)[0] == pytest.approx(1 / 3)
    path = chain.sample(50, 70_000, seed=0)
    assert set(np.diff(path)) == {-1, 1}
    assert chain.smooth([5, None, 7])[1][6] == 1
    assert chain.probability([5, None, 5]) == pytest.approx(0.48)
    rows = {i: {max(i - 1, 0): 0.6, min(i + 1, size - 1): 0.4} for i in range(size)}
    assert pr.MarkovChain(rows) == chain


@pytest.mark.usefixtures("both_kernels")
@pytest.mark.parametrize("seed", range(6))
def test_the_sparse_reduction_agrees_with_the_dense_one(seed):
    matrix = scattered(np.random.default_rng(seed), 40, 3, stiffness=5 * seed)
    dense, inner = pr.MarkovChain(matrix.toarray()), matrix[1:][:, 1:]
    np.testing.assert_allclose(Reduction(matrix).stationary(), dense.stationary(), rtol=1e-12)
    times = Reduction(inner).totals(matrix.toarray()[1:, 0], np.ones((39, 1)))
    np.testing.assert_allclose(times[:, 0], np.asarray(dense.hitting_times(0))[1:], rtol=1e-12)


def test_repeated_steps_answer_only_where_they_have_settled():
    matrix = scattered(np.random.default_rng(0), 300, 6)
    dense = pr.MarkovChain(matrix.toarray())
    found = settled(stationary_estimates(matrix), 1000)
    np.testing.assert_allclose(found, dense.stationary(), rtol=1e-10)
    exits, ones = matrix.toarray()[1:, 0], np.ones((299, 1))
    times = settled(total_estimates(matrix[1:][:, 1:], exits, ones), 1000)
    np.testing.assert_allclose(times[:, 0], np.asarray(dense.hitting_times(0))[1:], rtol=1e-10)
    halves = sparse.block_diag([matrix, matrix], format="lil")
    halves[0, 300], halves[300, 0] = 1e-18, 3e-18
    assert settled(stationary_estimates(sparse.csr_array(halves)), 1000) is None


@pytest.mark.parametrize("seed", range(4))
def test_every_route_gives_the_dense_answers(seed, monkeypatch):
    matrix = scattered(np.random.default_rng(seed), 60, 2 + seed, stiffness=3 * (seed % 2)).tolil()
    matrix[:3] = np.eye(60)[[0, 2, 1]]
    dense, chain = pr.MarkovChain(matrix.toarray()), pr.MarkovChain(matrix)
    monkeypatch.setattr(long_run, "MOST_DENSE", 1)
    monkeypatch.setattr(long_run, "_MOST_FILLED", 60 * (seed > 1))
    assert (chain, chain.classes, chain.periods) == (dense, dense.classes, dense.periods)
    for question in ("absorption", "absorption_times", "stationary_distributions"):
        np.testing.assert_allclose(getattr(chain, question)(), getattr(dense, question)(), 1e-10)
    np.testing.assert_allclose(chain.after(7, 30), dense.after(7, 30), atol=1e-15)
    assert chain.sample(99, 30, seed=1) == dense.sample(99, 30, seed=1)


@pytest.mark.usefixtures("both_kernels")
@pytest.mark.parametrize("seed", range(3))
def test_a_sparse_hmm_against_the_plain_recursions(seed):
    rng = np.random.default_rng(seed)
    hmm = pr.HMM(np.eye(9)[0], scattered(rng, 9, 2, 100 * seed), rng.dirichlet(np.ones(4), 9))
    sequences = [drawn(hmm, rng, length) for length in (0, 30, 1, 7)]
    check_symbols(hmm, sequences)
    tracker = hmm.tracker()
    online = [np.asarray(tracker.step(reading)) for reading in sequences[1]]
    np.testing.assert_allclose(online, hmm.filter(sequences[1]), atol=1e-12)
    sampled = hmm.filter(sequences[3], method=pr.Particles(3000, seed=0))
    np.testing.assert_allclose(sampled, hmm.filter(sequences[3]), atol=0.08)
    fitted = hmm.fit(sequences, pseudo_count=1, tolerance=0.1)
    assert fitted.transition.matrix.nnz == hmm.transition.matrix.nnz


@pytest.mark.parametrize("suffix", ["toml", "json"])
def test_files_and_pickles_stay_sparse(tmp_path, suffix):
    states, file = ["a", 1, "1", "d"], tmp_path / f"model.{suffix}"
    chain = pr.MarkovChain(queue(4).T, states, "columns", initial="a")
    for model in (chain, pr.HMM({"a": 1}, queue(4), pr.Poisson([1, 2, 3, 4]), states=states)):
        pr.save(model, file)
        for copy in (pr.load(file), pickle.loads(pickle.dumps(model))):
            assert copy == model
            assert sparse.issparse(copy.transition.matrix)
    assert "Probability" in str(chain)
    assert chain.transition["a", 1] == 0.4


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        ([[0.9, 0.2], [0.1, 0.8]], 'orient="columns"'),
        ([[0.5, 0.5]], "a row and a column"),
        ([[1.5, -0.5], [0, 1]], "outside the range"),
        ([[np.nan, 1], [0, 1]], "outside the range"),
        ([[1, 0], [0, 0]], "sum to 0"),
    ],
)
def test_refusals(matrix, message):
    with pytest.raises(pr.ModelError, match=message):
        pr.MarkovChain(sparse.csr_matrix(matrix))
