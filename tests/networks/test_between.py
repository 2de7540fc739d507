import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import priory as pr

BINS = ["[0, 10)", "[10, 20)", "[20, 40)", "[40, inf)"]
NET = pr.BayesNet(
    [
        pr.Table("Age", BINS, (), [0.1, 0.2, 0.4, 0.3]),
        pr.Table("Ill", [True, False], ["Age"], [[0.1, 0.9], [0.2, 0.8], [0.5, 0.5], [0.9, 0.1]]),
        pr.Table("Dice", [1, 2, 3, "4.5"], (), [0.1, 0.2, 0.3, 0.4]),
    ]
)
# The same ages, a year at a time, with 40 for all the rest.
YEARS = np.array([0.01] * 10 + [0.02] * 30 + [0.3])
ILL = np.array([0.1] * 10 + [0.2] * 10 + [0.5] * 20 + [0.9])
RANGES = st.lists(st.integers(0, 40), min_size=2, max_size=2, unique=True).map(sorted)


def inside(ends):
    return (np.arange(41) >= ends[0]) & (np.arange(41) < ends[1])


@settings(max_examples=60, deadline=None, derandomize=True)
@given(RANGES, RANGES, RANGES)
def test_ranges_agree_with_single_years(known, one, other):
    belief, weights = NET.given(Age=pr.Between(*known)), YEARS * inside(known)
    assert belief.probability == pytest.approx(weights.sum())
    weights /= weights.sum()
    assert belief.query("Ill")[True] == pytest.approx(weights @ ILL)
    first, second = {"Age": pr.Between(*one)}, {"Age": pr.Between(*other), "Ill": True}
    assert belief.probability_of(first) == pytest.approx(weights @ inside(one))
    either = np.where(inside(one), 1, inside(other) * ILL)
    assert belief.probability_of(first, second) == pytest.approx(weights @ either)


def test_open_ends_and_numeric_states():
    assert NET.probability_of({"Age": pr.Between(30, None)}) == pytest.approx(0.5)
    assert NET.probability_of({"Dice": pr.Between(2, 4.5)}) == pytest.approx(0.5)
    closed = pr.BayesNet([pr.Table("x", ["(-inf, 1]", "(1, 2]", "(2, inf)"], (), [0.2, 0.3, 0.5])])
    assert closed.probability_of({"x": pr.Between(None, 2)}) == pytest.approx(0.5)


def test_a_range_is_kept_as_it_was_given():
    belief = pickle.loads(pickle.dumps(NET.given(Age=pr.Between(5, 25))))
    assert belief.evidence == {"Age": pr.Between(5, 25)}
    assert belief.mpe().states["Age"] == "[10, 20)"


@pytest.mark.parametrize(
    ("event", "message"),
    [
        ({"Age": (20, 59)}, r"Between\(20, 59\)"),
        ({"Age": pr.Between(20, 60)}, "edges: 0, 10, 20, 40"),
        ({"Ill": pr.Between(0, 1)}, "bins or numbers"),
    ],
)
def test_what_has_no_one_meaning_is_refused(event, message):
    with pytest.raises(pr.ModelError, match=message):
        NET.probability_of(event)


def test_titanic_ages(shared):
    graph, edges = pr.Graph(variables=["Age"]), {"Age": range(10, 70, 10)}
    net = pr.fit(graph, shared / "data" / "titanic.csv", bins=edges)
    assert net.probability_of({"Age": pr.Between(20, 60)}) == pytest.approx(0.734, abs=5e-4)
