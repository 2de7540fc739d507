"""D-separation and Markov blankets."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import priory as pr


def graph(arcs):
    return pr.Graph(tuple(arc) for arc in arcs.split())


def test_classroom_independences():
    loop = graph("AC BC CD CE DF EF")
    assert [loop.d_separated("A", "B", [*z]) for z in ("", "C", "F")] == [True, False, False]
    answers = [loop.d_separated("D", "E", [*z]) for z in ("", "C", "F", "CF")]
    assert answers == [False, True, False, False]
    assert graph("AC AD BD BE CF DF DG EG").markov_blanket("D") == set("ABCEFG")
    trial = pr.example("trial")
    assert not trial.d_separated("B", "I")
    assert trial.d_separated("J", "I", given=["G"])
    assert trial.d_separated("M", "J", given=["G", "B", "I"])


def separated_when_moralised(arcs, x, y, z):
    """Lauritzen's criterion, which shares nothing with the search for active paths."""
    kept = x | y | z
    for _ in arcs:
        kept |= {parent for parent, child in arcs if child in kept}
    families = [{child} | {p for p, c in arcs if c == child} for child in kept]
    reached = set(x)
    for _ in kept:
        reached |= {v for family in families if family & reached for v in family} - z
    return not reached & y


@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    st.sets(st.sampled_from(list(itertools.combinations("ABCDEFG", 2)))),
    st.lists(st.sampled_from("xyz--"), min_size=7, max_size=7),
)
def test_d_separation_of_sets(arcs, roles):
    x, y, z = ({v for v, r in zip("ABCDEFG", roles, strict=True) if r == role} for role in "xyz")
    actual = pr.Graph(sorted(arcs), variables=[*"ABCDEFG"]).d_separated(x, y, given=z)
    assert actual == separated_when_moralised(arcs, x, y, z)


def test_whole_numbers_are_names():
    graph = pr.Graph([(1, 0), (0, np.int64(2))], variables=range(4))
    assert graph == pr.Graph([("1", "0"), ("0", "2")], variables=["3"])
    assert (graph.parents(0), graph.children(0), graph.markov_blanket(2)) == (("1",), ("2",), {"0"})
    assert not graph.d_separated(1, 2)
    assert graph.d_separated(1, 2, given=0)
    assert graph.explain_d_separation(1, 2, given=0).answer
    for name in (True, 1.5):
        with pytest.raises(pr.ModelError, match="name must be text"):
            pr.Graph([(name, 0)])
