"""Changing a network, against its full joint table."""

import pickle
from fractions import Fraction

import numpy as np
import pytest

import priory as pr

LEVELS = ["none", "mild", "high"]


def mixed_kinds():
    return pr.BayesNet(
        {
            "A": 0.3,
            "B | A": {True: 0.9, False: 0.2},
            "C": {"x": 0.2, "y": 0.5, "z": 0.3},
            "D": 0.15,
            "Plain | A, B": {True: {True: 0.1, False: 0.6}, False: {True: 0.7, False: 0.25}},
            "Noisy | A, B, D": pr.NoisyOr({"A": 0.8, "B": 0.4, "D": 0.5}, leak=0.05),
            "Graded | C, D": pr.NoisyMax(
                {"C": {"z": {"mild": 0.3, "high": 0.5}}, "D": {"mild": 0.6}}, LEVELS
            ),
            "Any | A, B, D": pr.Or(),
            "All | A, B, D": pr.And(),
            "Two | A, B, C, D": pr.AtLeast(2, when={"C": "y"}),
            "Rule | B, C": pr.Formula(lambda b, c: 0.9 if b and c == "x" else 0.2),
        },
        titles={"A": "First"},
        positions={"A": (1, 2), "B": (3, 4)},
        undirected_edges=[("A", "B")],
        faults={"A": True, "C": ["y", "z"]},
        tests={"B": 5},
    )


NET = mixed_kinds()


def joint(net, names=NET.graph.variables):
    return net.query(*names).probabilities


@pytest.mark.parametrize(("parent", "child"), NET.graph.edges)
def test_removing_an_arc_leaves_the_child_given_its_other_parents(parent, child):
    cut = NET.remove_arc(parent, child)
    others = [name for name in NET.parents(child) if name != parent]
    assert cut.parents(child) == tuple(others)
    np.testing.assert_allclose(joint(cut, [*others, child]), joint(NET, [*others, child]))


@pytest.mark.parametrize("child", ["A", "Plain", "Noisy", "Any", "All", "Rule"])
def test_an_added_arc_changes_no_answer_and_comes_off_again(child):
    parent = "D" if child == "Rule" else "C"
    wider = NET.add_arc(parent, child)
    assert wider.parents(child)[-1] == parent
    np.testing.assert_allclose(joint(wider), joint(NET))
    assert wider.remove_arc(parent, child) == NET
    assert wider.annotations == NET.annotations


def test_removing_variables_averages_over_them_together():
    smaller = NET.remove("A", "D")
    for child in ("Plain", "Noisy", "Any", "All"):
        np.testing.assert_allclose(joint(smaller, ["B", child]), joint(NET, ["B", child]))
    assert smaller.annotations == {
        "titles": {},
        "positions": {"B": (3, 4)},
        "faults": {"C": ("y", "z")},
        "tests": {"B": 5},
        "undirected_edges": (),
    }


def test_an_independent_cause_joins_the_leak():
    table = NET.remove_arc("D", "Noisy").table("Noisy")
    assert table.leak[0] == pytest.approx(1 - 0.95 * (1 - 0.15 * 0.5))


def test_names_can_be_swapped_and_annotations_follow():
    swapped = NET.rename({"A": "B", "B": "A"})
    assert swapped.titles == {"B": "First"}
    assert swapped.undirected_edges == (("B", "A"),)
    assert swapped.roles.tests == {"A": 5}
    assert swapped.rename({"A": "B", "B": "A"}) == NET


@pytest.mark.parametrize("name", NET.graph.variables)
def test_states_are_added_reordered_renamed_and_removed(name):
    axis, states = NET.graph.variables.index(name), NET.table(name).states
    order = [*range(1, len(states)), 0]
    turned = NET.reorder_states(name, [states[i] for i in order])
    np.testing.assert_allclose(joint(turned), joint(NET).take(order, axis))
    longer = NET.add_state(name, "new")
    assert longer.query(name)["new"] == 0
    np.testing.assert_allclose(joint(longer.remove_state(name, "new")), joint(NET))
    renamed = NET.rename_states(name, {states[0]: "first"})
    assert renamed.table(name).states == ("first", *states[1:])
    np.testing.assert_allclose(joint(renamed), joint(NET))


def test_a_removed_state_is_shared_out_and_roles_follow():
    fewer = NET.remove_state("C", "z")
    np.testing.assert_allclose(fewer.query("C").probabilities, [2 / 7, 5 / 7])
    assert fewer.roles.faults["C"] == ("y",)
    assert NET.rename_states("C", {"y": "worn"}).roles.faults["C"] == ("worn", "z")


def test_replace_adds_and_replaces_and_keeps_declared_states():
    asia = pr.BayesNet({"Smoke": {"no": 0.5, "yes": 0.5}, "Cough | Smoke": {"yes": 0.6, "no": 0.1}})
    changed = asia.replace({"smoke": 0.2, "Fever | Smoke": {True: 0.3, False: 0.0}})
    assert changed.graph.variables == ("Smoke", "Cough", "Fever")
    assert changed.table("Smoke").states == ("no", "yes")
    assert changed.query("Cough")[True] == pytest.approx(0.2 * 0.6 + 0.8 * 0.1)
    assert changed.query("Fever")[True] == pytest.approx(0.06)
    assert asia.replace([changed.table("Smoke")]).query("Smoke")["yes"] == 0.2


def test_fractions_and_counts_survive():
    thirds = pr.BayesNet({"A": "1/3", "B": "1/7"}).add_arc("A", "B").add_state("A", "maybe")
    assert thirds.table("B").exact()[2, 0] == Fraction(1, 7)
    fitted = pr.fit(pr.Graph([("A", "B")]), NET.sample(200, seed=0).select("A", "B"))
    turned = fitted.rename({"A": "Z"}).reorder_states("Z", fitted.table("A").states[::-1])
    assert (
        turned.table("B").support.cases.tolist() == fitted.table("B").support.cases[::-1].tolist()
    )


def test_annotate_changes_only_what_it_names():
    noted = NET.annotate(titles={"b": "Second", "A": None}, tests={"D": 2})
    assert (noted.titles, noted.roles.tests) == ({"B": "Second"}, {"B": 5, "D": 2})
    assert pickle.loads(pickle.dumps(noted)).annotations == noted.annotations
    assert NET.titles == {"A": "First"}


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda: NET.add_arc("Plain", "A"), "cycle"),
        (lambda: NET.add_arc("A", "A"), "cycle"),
        (lambda: NET.add_arc("A", "B"), "already"),
        (lambda: NET.remove_arc("B", "A"), "other way"),
        (lambda: NET.rename({"A": "B"}), "twice"),
        (lambda: NET.remove("Q"), "not a variable"),
        (lambda: NET.add_state("C", "x"), "twice"),
        (lambda: NET.reorder_states("C", ["x", "y"]), "once"),
        (lambda: NET.remove_state("C", "y"), "gate Two"),
        (lambda: NET.replace({"C": {"p": 0.5, "q": 0.5}}), "for the states"),
        (lambda: NET.replace([3]), "replace takes"),
        (lambda: NET.annotate(colours={}), "annotate takes"),
    ],
)
def test_refusals(edit, message):
    with pytest.raises(pr.PrioryError, match=message):
        edit()


def gaussians():
    return pr.BayesNet(
        {
            "S": 0.3,
            "X | S": pr.Gaussian(mean={True: 4, False: 1}, sd=2),
            "Y | X": pr.Gaussian(mean=1, slopes={"X": 0.5}, sd=1),
            "Z | S, X, Y": pr.Gaussian(
                mean={True: 2, False: -1}, slopes={"X": {True: 1, False: 3}, "Y": -2}, sd=0.5
            ),
            "T": 0.5,
            "W": pr.Gaussian(mean=3, sd=1),
        }
    )


@pytest.mark.parametrize("parent", ["S", "X", "Y"])
def test_a_gaussian_keeps_its_moments_without_a_parent(parent):
    net = gaussians()
    cut = net.remove_arc(parent, "Z")
    names = [name for name in "XYZ" if name != parent]
    for findings in [{}] if parent == "S" else [{"S": True}, {"S": False}]:
        before, after = net.given(findings).query(*names), cut.given(findings).query(*names)
        np.testing.assert_allclose(after.mean, before.mean)
        np.testing.assert_allclose(after.covariance, before.covariance)


def test_gaussians_take_the_other_edits():
    net = gaussians()
    for parent in "TW":
        assert net.add_arc(parent, "Z").query("Z").variance == pytest.approx(
            net.query("Z").variance
        )
        assert net.add_arc(parent, "Z").remove_arc(parent, "Z") == net
    edited = (
        net.rename({"X": "V"}).add_state("S", "other").reorder_states("S", ["other", False, True])
    )
    assert edited.query("Z").mean == pytest.approx(net.query("Z").mean)
    assert net.remove("S", "X", "Y").query("Z").variance == pytest.approx(net.query("Z").variance)
    with pytest.raises(pr.ModelError, match="continuous"):
        net.add_arc("W", "T")
    with pytest.raises(pr.ModelError, match="continuous"):
        net.add_state("W", "high")


def test_decision_networks_take_the_same_edits():
    bet = pr.DecisionNet(
        {"Win": 0.25},
        {"Bet": ["yes", "no"]},
        {"Gain | Bet, Win": {"yes": {True: 9, False: -1}, "no": {True: 0, False: 0}}},
        titles={"Gain": "Winnings"},
    )
    assert bet.add_arc("Win", "Bet").solve().expected_utility == 2.25
    assert bet.add_arc("Win", "Bet").remove_arc("Win", "Bet") == bet
    assert bet.remove("Win").expected_utilities().to_dict() == {"yes": 1.5, "no": 0}
    assert bet.rename({"Gain": "Net", "Bet": "Play"}).titles == {"Net": "Winnings"}
    assert bet.add_state("Bet", "wait").expected_utilities()["wait"] == 0
    more = bet.replace(
        {"Win": 0.5, "Tip": ["buy", "pass"]}, utilities={"Fee | Tip": {"buy": -1, "pass": 0}}
    )
    assert more.solve().expected_utility == 4
    assert [d.name for d in more.add_arc("Tip", "Bet").decisions] == ["Tip", "Bet"]
    assert bet.replace({"Gain | Bet": {"yes": 1, "no": 2}}).solve().expected_utility == 2
    with pytest.raises(pr.ModelError, match="utility"):
        bet.add_arc("Gain", "Bet")
