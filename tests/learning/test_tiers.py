import pytest

import priory as pr

CHAIN = pr.BayesNet(
    {
        "A": 0.4,
        "B | A": {True: 0.9, False: 0.2},
        "C | B": {True: 0.8, False: 0.1},
        "D | C": {True: 0.7, False: 0.1},
    }
)
CASES = CHAIN.sample(2000, seed=0, backend="pandas")


@pytest.mark.parametrize("order", ["ABCD", "DCBA"])
def test_tiers_orient_a_chain_either_way(order):
    net = pr.learn(CASES, tiers=[[name] for name in order])
    assert set(net.graph.edges) == {(order[i], order[i + 1]) for i in range(3)}
    assert not net.undirected_edges


def test_a_variable_in_no_tier_is_free_and_an_identifier_may_be_in_one():
    net = pr.learn(CASES.assign(Row=range(2000)), tiers=[["Row", "C"], "B"])
    assert {("C", "B"), ("B", "A")} <= set(net.graph.edges)
    assert [set(edge) for edge in net.undirected_edges] == [{"C", "D"}]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tiers": "AB"}, "list of lists"),
        ({"tiers": [["A"], ["A", "B"]]}, "A is in 2 tiers"),
        ({"tiers": [["A"], ["E"]]}, "E"),
        ({"tiers": [["A"], ["B"]], "required": [("B", "A")]}, "B -> A runs back"),
        ({"tiers": [["A"], ["B"]], "method": "chow-liu"}, "tiers"),
    ],
)
def test_faulty_tiers_are_refused(options, message):
    with pytest.raises(pr.PrioryError, match=message):
        pr.learn(CASES, **options)
