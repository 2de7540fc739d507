"""Arc strengths by the bootstrap."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import priory as pr
from priory.learning.validation.strength import ArcStrength

TRUTH = pr.BayesNet(
    {
        "A": 0.4,
        "B": 0.5,
        "C | A, B": {
            (True, True): 0.9,
            (True, False): 0.6,
            (False, True): 0.5,
            (False, False): 0.1,
        },
        "X": 0.5,
        "Y | X": {True: 0.8, False: 0.2},
    }
)
CASES = TRUTH.sample(2000, seed=0, backend="pandas")


def test_true_arcs_are_strong_and_only_colliders_have_a_direction():
    found = pr.arc_strength(CASES, 30)
    assert {tuple(sorted(row[:2])): row[2:] for row in found[:3]} == {
        ("A", "C"): (1, pytest.approx(1, abs=0.1)),
        ("B", "C"): (1, pytest.approx(1, abs=0.1)),
        ("X", "Y"): (1, pytest.approx(0.5, abs=0.1)),
    }
    assert found.consensus().compare(TRUTH.graph).shd == 0
    assert found.to_frame("pandas").shape == (len(found), 4)


def test_tiers_settle_a_direction():
    found = pr.arc_strength(CASES, 5, tiers=[["Y"], ["X"]], variables=["X", "Y"])
    assert list(found) == [("Y", "X", 1, 1)]


def test_a_borderline_arc_has_the_strength_that_resampled_rows_give():
    rows = {"A": [0, 0, 1, 1], "B": [0, 1, 0, 1], "n": [31, 19, 19, 31]}
    tables = np.random.default_rng(1).multinomial(100, np.array(rows["n"]) / 100, 20_000)
    tables = tables.reshape(-1, 2, 2)
    expected = tables.sum(1, keepdims=True) * tables.sum(2, keepdims=True) / 100
    gains = (tables * np.log(tables / expected)).sum(axis=(1, 2))
    (row,) = pr.arc_strength(rows, 400, weights="n")
    assert row.strength == pytest.approx((gains > np.log(100) / 2).mean(), abs=0.07)


def test_noise_has_no_strong_arcs():
    noise = dict(zip("ABCDEFGH", np.random.default_rng(0).integers(3, size=(8, 2000)), strict=True))
    assert max((row.strength for row in pr.arc_strength(noise, 30)), default=0) < 0.3


def test_one_seed_gives_one_result_whatever_the_order_or_the_scheduler():
    dask = pytest.importorskip("dask.dataframe")
    few = CASES[:150]
    found = pr.arc_strength(few, 10, 3)
    assert (
        found
        == pr.arc_strength(few[::-1], 10, 3)
        == pr.arc_strength(dask.from_pandas(few, 2), 10, 3)
    )
    assert found != pr.arc_strength(few, 10, 4)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.tuples(st.permutations("ABCDE"), st.floats(0.5, 0.99)), max_size=10))
def test_the_consensus_links_every_strong_pair_without_a_cycle(drawn):
    rows = {frozenset(o[:2]): ArcStrength(*o[:2], 0.9, direction) for o, direction in drawn}
    graph = pr.ArcStrengths("ABCDE", list(rows.values()), 100).consensus()
    assert set(map(frozenset, graph.edges)) == set(rows)


def test_the_least_sure_arc_of_a_cycle_is_turned_round():
    rows = [ArcStrength(*arc, 1, sure) for arc, sure in (("AB", 0.9), ("BC", 0.7), ("CA", 0.8))]
    assert pr.ArcStrengths("ABC", rows, 10).consensus() == pr.Graph(map(tuple, ["AB", "CB", "CA"]))


def test_stronger_arcs_are_thicker():
    rows = [ArcStrength("A", "B", 1, 1), ArcStrength("B", "C", 0.3, 0.5)]
    picture = pr.draw(pr.ArcStrengths("ABC", rows, 10))
    assert 'stroke-width="4.00"' in picture.svg()
    assert "style=dashed, dir=none, penwidth=0.72" in picture.dot()


def test_arcs_below_the_threshold_do_not_turn_a_strong_one():
    rows = [ArcStrength("A", "B", 1, 0.7), *(ArcStrength(*arc, 0.4, 1) for arc in ("BC", "CA"))]
    assert pr.ArcStrengths("ABC", rows, 10).consensus().edges == (("A", "B"),)
