"""Classroom problems, faults reported in other tools, and the reference networks."""

import json
import math
from fractions import Fraction

import pytest
from pytest import approx  # noqa: PT013

import priory as pr
from tests.random_networks import chain

METHODS = [None, pr.Enumeration(), pr.Elimination()]


@pytest.mark.parametrize("method", METHODS, ids=str)
def test_classroom_posteriors(method):
    def posterior(net, target, state=True, **findings):
        return net.given(findings).query(target, method=method)[state]

    test = pr.BayesNet({"Ill": 0.001, "Positive | Ill": {True: 0.99, False: 0.05}})
    assert posterior(test, "Ill", Positive=True) == approx(11 / 566)
    fault = pr.BayesNet({"Fault": 0.1, "Alarm | Fault": {True: 0.8, False: 0.2}})
    assert posterior(fault, "Alarm") == approx(0.26)
    assert posterior(fault, "Fault", Alarm=True) == approx(4 / 13)
    naive = pr.BayesNet(
        {"C": {"A": 0.4, "B": 0.6}, "O1 | C": {"A": 0.8, "B": 0.2}, "O2 | C": {"A": 0.5, "B": 0.5}}
    )
    assert posterior(naive, "C", "A", O1=True, O2=True) == approx(8 / 11)
    assert posterior(pr.example("diamond"), "A", E=True) == approx(2 / 3)
    burglary = pr.example("burglary")
    assert posterior(burglary, "John", Burglary=True, Earthquake=True) == approx(0.8575)
    assert posterior(burglary, "Burglary", John=True, Mary=True) == approx(0.284172, abs=1e-6)
    assert posterior(pr.example("trial"), "J", B=True, I=True, M=True) == approx(0.81)


def test_classroom_probabilities():
    burglary = pr.example("burglary")
    for states, expected in (((1, 0, 1, 1, 0), 0.0002532924), ((0, 0, 1, 1, 1), 0.00062811126)):
        event = dict(zip(("Burglary", "Earthquake", "Alarm", "John", "Mary"), states, strict=True))
        assert burglary.probability_of(event) == approx(expected, rel=1e-12)
    assert pr.example("diamond").given(E=True).probability == approx(0.4956)
    assert pr.example("trial").given(B=1, I=1, M=0, G=1, J=1).probability == approx(0.2916)


def test_the_factors_of_a_worked_elimination():
    method = pr.Elimination(order=["D", "B", "C"])
    worked = pr.example("diamond").given(E=True).explain("A", method=method)
    made = {step.title: step.blocks[1] for step in worked.steps if "Eliminate" in step.title}
    assert [(title, grid.header[:-2]) for title, grid in made.items()] == [
        ("Eliminate D", ("B", "C")),
        ("Eliminate B", ("A", "C")),
        ("Eliminate C", ("A",)),
    ]
    numbers = [row[-1] for grid in made.values() for row in grid.rows]
    assert numbers == [
        *map(
            Fraction, [".86", ".5", ".42", ".14", ".728", ".392", ".508", ".212", ".6608", ".3304"]
        )
    ]
    assert worked.answer == {True: Fraction(2, 3), False: Fraction(1, 3)}
    assert "2/3" in str(worked)


def test_a_worked_elimination_drops_barren_variables():
    step = {True: 0.7, False: 0.2}
    net = pr.BayesNet({"A": 0.5, "B | A": step, "C | B": step, "D | C": step})
    assert "Drop C, D" in str(net.given(B=True).explain("A"))


@pytest.mark.parametrize("method", METHODS, ids=str)
def test_integer_labels_are_not_positions(method):
    noise = [[0.1, 0.2, 0.7], [0.3, 0.4, 0.3], [0.8, 0.1, 0.1]]
    net = pr.BayesNet(
        [
            pr.Table("Gear", [1, 2, 3], [], [0.5, 0.3, 0.2]),
            pr.Table("Noise", [2, 1, 0], ["Gear"], noise),
        ]
    )
    assert net.given(Gear=1).query("Noise", method=method).to_dict() == approx(
        {2: 0.1, 1: 0.2, 0: 0.7}
    )
    assert net.given(Noise=0).query("Gear", method=method)[1] == approx(35 / 46)
    with pytest.raises(pr.UnknownName, match="1, 2, 3"):
        net.given(Gear=0)


def test_a_contradiction_cut_off_from_the_question_is_noticed():
    lamp = pr.NoisyOr({"Mains": 1, "Battery": 1})
    net = pr.BayesNet(
        {"Mains": 0.9, "Battery": 0.6, "Lamp": lamp, "Reading | Lamp": {1: 0.8, 0: 0.1}}
    )
    belief = net.given(Mains=False, Battery=False, Lamp=True)
    assert belief.probability == 0
    for method in METHODS:
        with pytest.raises(pr.ImpossibleEvidence, match="Lamp=True"):
            belief.query("Reading", method=method)


def test_mpe_is_not_each_variable_at_its_likeliest():
    stop = {"north": {"x": 0.9, "y": 0.05, "z": 0.05}, "south": {"x": 0.05, "y": 0.5, "z": 0.45}}
    net = pr.BayesNet({"Route": {"north": 0.4, "south": 0.6}, "Stop | Route": stop})
    assert net.mpe().states == {"Route": "north", "Stop": "x"}
    assert net.mpe().probability == approx(0.36)
    assert net.marginal_map("Route").states == {"Route": "south"}
    assert net.query("Stop").mode == "x"


def test_a_loop_is_exact():
    copy = {True: 0.9, False: 0.1}
    agree = {(1, 1): 1, (1, 0): 0, (0, 1): 0, (0, 0): 1}
    net = pr.BayesNet({"Root": 0.5, "L | Root": copy, "R | Root": copy, "Agree | L, R": agree})
    assert net.query("Agree")[True] == approx(0.82)


def test_a_likelihood_multiplies_and_changes_nothing():
    net = pr.BayesNet({"Frost": 0.1, "Ice | Frost": {True: 0.8, False: 0.05}})
    belief = net.given(Frost=pr.Likelihood({True: 0.7, False: 0.3}))
    assert belief.query("Ice")[True] == approx(139 / 680)
    assert belief.probability == approx(0.34)
    assert net.query("Ice")[True] == approx(0.125)


def test_a_chain_needs_no_joint_table():
    net = chain(200)
    assert set(net.mpe().states.values()) == {"on"}
    assert net.mpe().log_probability == approx(-21.477568239673424)
    for step, posterior in enumerate(net.marginals().values()):
        assert posterior["on"] == approx(2 / 3 - 0.7**step / 15)


NETWORKS = (
    "asia cancer earthquake survey sachs child alarm insurance hepar2 andes pathfinder pigs "
    "munin2 diabetes munin barley link munin1"
)


@pytest.mark.parametrize("name", NETWORKS.split())
def test_reference_networks(shared, name):
    answers = json.loads((shared / "networks" / "answers.json").read_text())[name]
    net = pr.load(shared / "networks" / f"{name}.bif.gz")
    assert net.free_parameters == answers["free_parameters"]
    for case in answers["cases"]:
        belief = net.given(case["evidence"])
        assert belief.log_probability == approx(case["log_probability"], abs=1e-9)
        best = belief.mpe()
        assert best.log_probability == approx(case["mpe_log_probability"], abs=1e-9)
        assert math.isclose(belief.given(best.states).log_probability, best.log_probability)
        for variable, expected in case["posteriors"].items():
            assert belief.marginals()[variable].to_dict() == approx(expected, abs=1e-9)
            assert belief.query(variable).to_dict() == approx(expected, abs=1e-9)
