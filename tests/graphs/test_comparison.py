"""Differences between graphs."""

import pytest

import priory as pr


def graph(text):
    return pr.Graph(map(tuple, text.split()))


def test_each_kind_of_difference_is_listed():
    found = graph("AB CB CD AE").compare(graph("AB BC CD DE"))
    assert (found.missing, found.extra) == ((("D", "E"),), (("A", "E"),))
    assert found.reversed == (("C", "B"),)
    assert found.shd == 4  # The collider directs two edges that a chain leaves open.
    assert "1 missing, 1 extra, 1 reversed" in repr(found)


def test_equivalent_graphs_are_no_distance_apart():
    found = graph("AB BC").compare(graph("CB BA"))
    assert (found.shd, len(found.reversed)) == (0, 2)


def test_a_network_stands_for_its_graph_and_variables_may_differ():
    net = pr.BayesNet({"A": 0.5, "B | A": {True: 0.1, False: 0.2}})
    assert graph("AB BC").compare(net).extra == (("B", "C"),)
    with pytest.raises(pr.ModelError, match="share no variable"):
        graph("XY").compare(net)
