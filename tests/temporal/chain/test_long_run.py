import math
from fractions import Fraction

import numpy as np
import pytest

import priory as pr
from priory.temporal.chain.long_run import stationary


def with_diagonal(moves):
    moves = moves - np.diag(moves.diagonal())
    return moves + np.diag(1 - moves.sum(axis=1))


def birth_and_death(up, down):
    return with_diagonal(np.diag(up, 1) + np.diag(down, -1))


def solve_exactly(matrix, right):
    rows = np.column_stack([matrix, right])
    for i in range(len(rows)):
        rows[i] /= rows[i, i]
        others = np.arange(len(rows)) != i
        rows[others] -= np.outer(rows[others, i], rows[i])
    return rows[:, len(rows) :].astype(float)


def test_a_reducible_chain():
    chain = pr.MarkovChain(
        [[0.5, 0.2, 0.3, 0], [0, 1, 0, 0], [0, 0, 0, 1], [0, 0, 1, 0]],
        ["start", "stuck", "ping", "pong"],
    )
    with pytest.raises(pr.ModelError, match=r"\{stuck\}, \{ping, pong\}.*stationary_distributions"):
        chain.stationary()
    assert np.array(chain.stationary_distributions()).tolist() == [[0, 1, 0, 0], [0, 0, 0.5, 0.5]]
    assert chain.classes == (("start",), ("stuck",), ("ping", "pong"))
    assert (chain.transient_states, chain.absorbing_states) == (("start",), ("stuck",))
    assert (chain.periods, chain.period, chain.is_irreducible) == ((1, 2), 2, False)
    assert chain.absorption()["start"].to_dict() == pytest.approx(
        {"stuck": 0.4, "{ping, pong}": 0.6}
    )
    assert chain.absorption_times()["start"] == pytest.approx(2)
    assert list(chain.hitting_times("stuck").values()) == [math.inf, 0, math.inf, math.inf]
    assert list(chain.hitting_times({"stuck", "pong"}).values()) == pytest.approx([2.6, 0, 1, 0])
    assert list(chain.hitting_probabilities("pong").values()) == pytest.approx([0.6, 0, 1, 1])


def test_rates_too_small_to_show_on_the_diagonal():
    chain = pr.MarkovChain([[1 - 1e-18, 1e-18], [3e-18, 1 - 3e-18]])
    np.testing.assert_allclose(chain.stationary(), [0.75, 0.25], rtol=1e-15)
    assert chain.hitting_times(1)[0] == pytest.approx(1e18)


@pytest.mark.parametrize("seed", range(40))
def test_classes_and_periods_agree_with_powers_of_the_matrix(seed):
    rng = np.random.default_rng(seed)
    size = rng.integers(1, 9)
    edges = np.eye(size)[rng.integers(size, size=size)] + (rng.random((size, size)) < 0.1)
    chain = pr.MarkovChain(edges / edges.sum(axis=1, keepdims=True))
    powers = np.array([np.linalg.matrix_power(edges, k) > 0 for k in range(3 * size)])
    leads = powers.any(axis=0)
    assert set(chain.classes) == {tuple(np.flatnonzero(row)) for row in leads & leads.T}
    assert chain.transient_states == tuple(np.flatnonzero((leads & ~leads.T).any(axis=1)))
    for members, period in zip(chain.recurrent_classes, chain.periods, strict=True):
        assert period == math.gcd(*np.flatnonzero(powers[:, members[0], members[0]]))
    for distribution in map(np.asarray, chain.stationary_distributions()):
        np.testing.assert_allclose(distribution @ chain.matrix, distribution)
    is_sure = np.asarray(chain.hitting_probabilities(0)) > 1 - 1e-12
    assert (np.isfinite(chain.hitting_times(0)) == is_sure).all()


@pytest.mark.parametrize("size", [2, 48, 49, 50, 200])
def test_every_entry_of_a_stiff_stationary_distribution_is_accurate(size):
    rng = np.random.default_rng(size)
    flows = 10 ** rng.uniform(-40, 0, (size, size))
    weights = 10 ** rng.uniform(0, 60, size)
    # Flows that balance at each state: a symmetric part, and one around a cycle.
    flows = flows + flows.T + np.roll(np.eye(size), 1, 1) / 7
    chain = pr.MarkovChain(with_diagonal(flows / weights[:, None] / (3 * size)))
    np.testing.assert_allclose(chain.stationary(), weights / weights.sum(), rtol=1e-13)


@pytest.mark.parametrize("shuffled", [False, True])
def test_two_wells_with_a_barrier_below_the_smallest_float(shuffled):
    up = np.repeat([1e-20, 0.5], 30)
    down = np.repeat([0.5, 1e-20], 30)
    down[-1] *= 3
    order = np.random.default_rng(0).permutation(61) if shuffled else np.arange(61)
    chain = pr.MarkovChain(birth_and_death(up, down)[np.ix_(order, order)], order)
    found = chain.stationary()
    assert (found[0], found[60], found[1]) == pytest.approx((0.75, 0.25, 1.5e-20), 1e-13, 0)
    with pytest.raises(pr.TooLarge, match="finite"):
        chain.hitting_times(60)


def test_absorption_from_a_well_too_deep_for_floats():
    up = np.repeat([0, 0.5, 1e-20], [1, 29, 30])
    down = np.repeat([1e-20, 0.5, 0], [30, 29, 1])
    down[0] *= 3
    ends = pr.MarkovChain(birth_and_death(up, down)).absorption()
    assert ends[30, 0] == pytest.approx(0.75, 1e-13)


@pytest.mark.parametrize("seed", range(5))
def test_stiff_hitting_agrees_with_exact_arithmetic(seed):
    rng = np.random.default_rng(seed)
    moves = 10 ** rng.uniform(-30, -1, (8, 8))
    moves[:, 6:] *= 1e-20
    moves[6:] = 0
    chain = pr.MarkovChain(with_diagonal(moves))
    exact = with_diagonal(np.vectorize(Fraction)(moves))
    right = np.column_stack([exact[:6, 6:], [1] * 6])
    expected = solve_exactly(np.eye(6, dtype=int) - exact[:6, :6], right)
    np.testing.assert_allclose(np.asarray(chain.absorption())[:6], expected[:, :2], rtol=1e-13)
    np.testing.assert_allclose(np.asarray(chain.absorption_times())[:6], expected[:, 2], rtol=1e-13)


def test_gamblers_ruin():
    steps = np.r_[0, np.full(199, 0.5)]
    chain, purse = pr.MarkovChain(birth_and_death(steps, steps[::-1])), np.arange(201)
    np.testing.assert_allclose(chain.hitting_probabilities(200), purse / 200, rtol=1e-12)
    np.testing.assert_allclose(chain.absorption_times(), purse * (200 - purse), rtol=1e-12)


def test_the_reduction_runs_on_fractions():
    found = stationary(pr.example("weather").transition.exact(), np.arange(3))
    assert found.tolist() == [Fraction(6, 13), Fraction(4, 13), Fraction(3, 13)]
