"""What is too large to read is summarised or refused."""

import itertools
from fractions import Fraction

import pytest

import priory as pr
from priory import explain_d_separation
from priory.display.numbers import format_fraction
from tests.product.worked.textbook import CHAIN, TWO_STATE
from tests.random_networks import chain, grid

pytestmark = pytest.mark.slow

CAUSES = [f"C{i}" for i in range(200)]
NOISY = pr.BayesNet(
    dict.fromkeys(CAUSES, 0.01) | {"E": pr.NoisyOr(dict.fromkeys(CAUSES, 0.3), leak=0.01)}
)


def test_a_noisy_table_with_200_parents():
    belief = NOISY.given(E=True)
    worked = belief.explain("C7")
    unseen = Fraction("0.99") * (1 - Fraction("0.003")) ** 199
    expected = Fraction("0.01") * (1 - unseen * Fraction("0.7")) / (1 - unseen * Fraction("0.997"))
    assert worked.answer[True] == expected
    assert len(str(worked)) < 20_000
    known = belief.given(dict.fromkeys(CAUSES[1:], False))
    assert float(known.explain("C0").answer[True]) == pytest.approx(known.query("C0")[True])
    method = pr.LikelihoodWeighting(5, seed=0)
    assert sum(belief.explain("C7", method=method).answer.values()) == 1
    assert NOISY.explain_free_parameters().answer == NOISY.free_parameters


@pytest.mark.parametrize(
    "solve",
    [
        lambda: grid(14).explain("G13_13"),
        lambda: NOISY.explain("E", method=pr.Enumeration()),
        lambda: chain(5000).explain("X4999"),
        lambda: NOISY.explain("E", method=pr.Rejection(10**9)),
        lambda: NOISY.explain_gibbs_run("C0", sweeps=10**9),
        lambda: NOISY.explain_probability_of(*({cause: True} for cause in CAUSES)),
        lambda: chain(5000).graph.explain_elimination("X4999"),
        lambda: TWO_STATE.explain_smooth(["a"] * 100_000),
        lambda: CHAIN.explain_probability(["A"] * 100_000),
        lambda: CHAIN.explain_after(10**9, "A"),
        lambda: TWO_STATE.explain_filter(["a"] * 100_000),
        lambda: pr.Kalman(0.9, 1, 1, 1, 0, 1).explain_filter([1.0] * 100_000),
    ],
)
def test_refusals(solve):
    with pytest.raises(pr.TooLarge, match="too large to show"):
        solve()


def test_very_many_paths():
    names = [f"N{i}" for i in range(40)]
    graph = pr.Graph([*itertools.combinations(names, 2), ("N0", "Z"), ("Y", "X")])
    for other, given, answer in (("Z", [], False), ("Z", ["N0"], True), ("X", [], True)):
        worked = explain_d_separation(graph, "N39", other, given)
        assert worked.answer == answer
        assert len(worked.steps) < 50


def test_a_long_sequence_shows_its_ends():
    readings = ["a", "b", "b"] * 100
    worked = TWO_STATE.explain_filter(readings)
    assert float(worked.answer["a"]) == pytest.approx(TWO_STATE.filter(readings)[-1]["a"])
    assert len(worked.steps) < 20
    worked = TWO_STATE.explain_smooth(readings)
    assert float(worked.answer[5]["a"]) == pytest.approx(TWO_STATE.smooth(readings)[5]["a"])
    assert len(worked.steps) < 30


def test_fractions_of_any_size_print():
    assert format_fraction(Fraction(1, 3 * 10**5000)) == "≈ 3.333e-5001"
    assert format_fraction(Fraction(2**200)) == "≈ 1.607e+60"
