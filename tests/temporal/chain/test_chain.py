import math
import pickle
from fractions import Fraction
from itertools import product

import numpy as np
import pandas as pd
import polars as pl
import pytest

import priory as pr
from priory.inference.sampling.inversion import draw_path
from priory.temporal.chain.paths import propagate

ROWS = {"A": {"A": 0.9, "B": 0.1}, "B": {"A": 0.2, "B": 0.8}}
CHAIN = pr.MarkovChain(ROWS)


@pytest.mark.parametrize(
    "arguments",
    [
        ([[0.9, 0.2], [0.1, 0.8]], ["A", "B"], "columns"),
        ([[0.9, 0.1], [0.2, 0.8]], ["A", "B"]),
        ({("A", "A"): 0.9, ("A", "B"): 0.1, ("B", "B"): 0.8, ("B", "A"): 0.2},),
        (pd.DataFrame({"B": [0.1, 0.8], "A": [0.9, 0.2]}, index=["A", "B"]),),
        (pd.DataFrame({"A": [0.9, 0.2], "B": [0.1, 0.8]}),),
        (CHAIN.transition,),
    ],
)
def test_every_notation_gives_the_same_chain(arguments):
    assert pr.MarkovChain(*arguments) == CHAIN


def test_textbook_steps_and_stationary_distribution():
    np.testing.assert_allclose(CHAIN.after(0, "A"), [1, 0])
    np.testing.assert_allclose(CHAIN.after(1, "A"), [0.9, 0.1])
    np.testing.assert_allclose(CHAIN.after(2, {"a": 1}), [0.83, 0.17])
    np.testing.assert_allclose(CHAIN.stationary(), [2 / 3, 1 / 3])
    exact = propagate(np.array([Fraction(1), 0]), CHAIN.transition.exact(), 11)
    assert exact[0] == Fraction(2, 3) + Fraction(7, 10) ** 11 / 3


def test_a_billion_steps():
    np.testing.assert_allclose(CHAIN.after(1e9, "B"), [2 / 3, 1 / 3], rtol=1e-14)
    assert pr.MarkovChain(np.roll(np.eye(7), 1, 1)).after(10**9, 0)[10**9 % 7] == 1
    stiff = pr.MarkovChain([[1, 1e-18], [3e-18, 1]])
    for steps in (10**9, 10**18):
        assert stiff.after(steps, 0)[1] == pytest.approx(-math.expm1(-4e-18 * steps) / 4, 1e-12, 0)


def test_the_probability_of_a_path_sums_over_its_gaps():
    assert CHAIN.probability(list("AAB")) == pytest.approx(0.09)
    assert CHAIN.probability(list("AAB"), [0.5, 0.5]) == pytest.approx(0.045)
    path, start = [None, "A", None, None, "B", None, "B", "A", None], [0.3, 0.7]
    fillings = product(*(state or "AB" for state in path))
    expected = sum(CHAIN.probability(list(filled), start) for filled in fillings)
    assert CHAIN.probability(path, start) == pytest.approx(expected)
    assert CHAIN.log_likelihood([["A"] * 10_001, ["B"], []]) == pytest.approx(1e4 * math.log(0.9))
    assert pr.MarkovChain(np.eye(2)).log_likelihood([0, 1]) == -math.inf


def test_sampling_and_fitting_recover_the_chain(both_kernels):
    chain = pr.example("weather")
    path = chain.sample(20_000, seed=1)
    assert path[0] == "sun"
    assert path == chain.sample(20_000, seed=1)
    np.testing.assert_allclose(
        pr.MarkovChain.fit(path, chain.states).matrix, chain.matrix, atol=0.03
    )


def test_no_uniform_number_reaches_an_impossible_state(both_kernels):
    row = np.array([0, 0.1, 0.2, 0, 0.7 - 1e-13, 0])
    uniforms = np.array([0, 0.2, 0.31, 1 - 2.0**-53])
    assert draw_path(row, np.tile(row, (6, 1)), uniforms).tolist() == [1, 2, 4, 4]


def test_fitting_by_counts(tmp_path):
    (tmp_path / "path.csv").write_text("day,state\n1,A\n2,A\n3,B\n4,A\n5,B\n6,B\n")
    for path in (list("AABABB"), pl.DataFrame({"x": list("AABABB")}), tmp_path / "path.csv"):
        np.testing.assert_allclose(pr.MarkovChain.fit(path).matrix, [[1 / 3, 2 / 3], [0.5, 0.5]])
    several = pr.MarkovChain.fit([np.array([2.0, 2, 10, np.nan]), [2, 1], [1, 2]])
    assert several.states == (1, 2, 10)
    np.testing.assert_allclose(several.matrix, [[0, 1, 0], [1 / 3] * 3, [2 / 7, 4 / 7, 1 / 7]])
    assert several.fit_report.empty_rows == ("State=10",)
    assert several.fit_report.log_likelihood == pytest.approx(math.log(1 / 27))
    assert pr.MarkovChain.fit(list("AAB"), pseudo_count=1).transition["B", "A"] == 0.5


@pytest.mark.parametrize("suffix", ["toml", "json"])
def test_saving_and_pickling_keep_labels_and_numbers(tmp_path, suffix):
    thirds = pr.MarkovChain({1: {1: "1/3", 2: "2/3"}, 2: {1: 1}}, initial=2)
    for chain in (CHAIN, thirds, pr.MarkovChain(np.eye(2), [True, False]), pr.example("weather")):
        pr.save(chain, tmp_path / f"chain.{suffix}")
        loaded = pr.load(tmp_path / f"chain.{suffix}")
        assert loaded == chain == pickle.loads(pickle.dumps(chain))
        assert loaded.transition.has_fractions == chain.transition.has_fractions


@pytest.mark.slow
@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: pr.MarkovChain([[0.9, 0.2], [0.1, 0.8]]), 'orient="columns"'),
        (lambda: pr.MarkovChain([[0.5, 0.5]]), "a row and a column"),
        (lambda: pr.MarkovChain(np.eye(2), ["A"]), "2 states"),
        (lambda: pr.MarkovChain({"A": {"B": 1}}), "'B' is not a state"),
        (lambda: pr.MarkovChain(ROWS, orient="cols"), "orient"),
        (lambda: CHAIN.after(2), "start="),
        (lambda: CHAIN.after(-1, "A"), "whole number"),
        (lambda: CHAIN.after(1, [1, 0, 0]), "one probability for each"),
        (lambda: CHAIN.sample(10**15, "A"), "memory"),
        (lambda: CHAIN.hitting_times([]), "empty"),
        (lambda: CHAIN.probability(["A", "C"]), "'C' is not a state"),
        (lambda: pr.MarkovChain.fit("AAB"), "list"),
        (lambda: pr.MarkovChain.fit([]), "no states"),
        (lambda: pr.MarkovChain.fit([0.5, 1.5]), "cannot be a state"),
        (lambda: pr.MarkovChain.fit(np.arange(10**5), pseudo_count=1), "memory"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(pr.PrioryError, match=message):
        call()
