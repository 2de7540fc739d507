"""Building networks, tables, factors and distributions, and what is refused."""

import pickle
from fractions import Fraction

import numpy as np
import pytest
from pytest import approx  # noqa: PT013

import priory as pr

COPY = {True: 0.9, False: 0.1}


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"A | C": COPY, "B | A": COPY, "C | B": COPY}, "cycle: A -> B -> C -> A"),
        ({"A | A": COPY}, "cycle: A -> A"),
        ({"A": 0.5, "B | A": {True: 0.9}}, r"Nothing is given for the row \(False\) of B"),
        ({"A": 0.5, "B | A": {**COPY, "yes": 0.2}}, r"repeat of the row \(True\) of B"),
        ({"A": {"x": 0.5, "y": 0.6}}, "table of A sum to 1.1"),
        ({"A": {"x": 30, "y": 70}}, "percentages"),
        ({"A": 1.5}, "outside the range"),
        ({"A": float("nan")}, "not a finite number"),
        ({"Rain": 0.5, "B | Rian": COPY}, "'Rian' is not a variable.*B.*Did you mean 'Rain'"),
        ({"A": 0.5, "B | A, A": COPY}, "keyed by 2 states"),
        ({"A": 0.5, "A ": 0.2}, "A is declared twice"),
        ({"A": 0.5, "B | A": {True: {"x": 1}, False: {"y": 1}}}, "'y' is not a state of B"),
        ({"A": [0.5, 0.5]}, "must name their states"),
        ({"A": {"x": 0.5, "y": 0.5}, "B": pr.NoisyOr({"A": 0.5})}, "which states of A cause B"),
        ({"A": 0.5, "C": 0.5, "B | A, C": pr.NoisyOr({"A": 0.5})}, "one effect for each of A, C"),
        ({"A": 0.5, "B": pr.NoisyOr({"A": 1.5})}, "effect of A on B"),
        ({}, "at least one"),
    ],
)
def test_a_faulty_model_is_refused_by_name(tables, message):
    with pytest.raises(pr.ModelError, match=message):
        pr.BayesNet(tables)


def test_a_faulty_array_is_refused_by_name():
    with pytest.raises(pr.ModelError, match="transposed"):
        pr.Table("B", [0, 1], ["A"], [[0.9, 0.2], [0.1, 0.8]])
    with pytest.raises(pr.ModelError, match="2 rows along A, which has 3 states"):
        pr.BayesNet(
            [pr.Table("A", range(3), [], [1, 0, 0]), pr.Table("B", [0, 1], ["A"], np.eye(2))]
        )


def test_rows_near_one_are_normalised_and_rows_at_one_are_untouched():
    assert pr.Table("A", range(3), [], [0.333] * 3).probabilities == approx([1 / 3] * 3, rel=1e-15)
    assert pr.Table("A", range(3), [], [0.1, 0.2, 0.7 + 1e-13]).probabilities[2] == 0.7 + 1e-13


def test_numbers_are_kept_as_typed():
    net = pr.BayesNet({"B | A": {False: 0.95, True: Fraction(1, 3)}, "A": 0.1})
    assert net.variables == ("B", "A")
    assert net.table("B").probabilities[1].tolist() == [0.95, 0.05]
    assert net.explain("B").answer[True] == Fraction(1, 30) + Fraction(855, 1000)


def test_a_model_cannot_be_changed():
    array = np.array([0.5, 0.5])
    net = pr.BayesNet([pr.Table("A", [0, 1], [], array)])
    array[0] = 9
    for model in (net, pickle.loads(pickle.dumps(net))):
        assert model.query("A")[0] == 0.5
        with pytest.raises(ValueError, match="read-only"):
            model.table("A").probabilities[0] = 1
        with pytest.raises(AttributeError):
            model.tables = ()


@pytest.mark.parametrize(
    ("states", "typed", "found"),
    [
        ((1, 2, 3), "2", 2),
        ((1, 2, 3), 2.0, 2),
        ((1, 2, 3), np.int8(3), 3),
        ((1, 2, 3), True, None),
        ((1, 0), True, 1),
        (("no", "yes"), True, "yes"),
        (("TRUE", "FALSE"), 0.0, "FALSE"),
        ((True, False), " Yes ", True),
        (("yes", "no", "maybe"), True, None),
        (("low", "LOW"), "LOW", "LOW"),
        (("low", "LOW"), "Low", None),
        (("1", 1), 1, 1),
        (("1.50", "2"), 1.5, "1.50"),
        (("None", "Some"), "none", "None"),
    ],
)
def test_the_rule_for_labels(states, typed, found):
    net = pr.BayesNet([pr.Table("A", states, [], np.full(len(states), 1 / len(states)))])
    if found is None:
        with pytest.raises(pr.UnknownName):
            net.given(A=typed)
    else:
        assert repr(net.given(a=typed).evidence) == repr({"A": found})


def test_findings_chain_and_withdraw():
    belief = pr.example("burglary").given(John=True, Alarm=None).given({"Mary": "yes"}, John=1)
    assert belief.evidence == {"John": True, "Mary": True}
    assert belief.without("John").evidence == {"Mary": True}
    assert belief.query("John").to_dict() == {True: 1, False: 0}
    with pytest.raises(pr.ModelError, match="John is already given"):
        belief.given(John=False)
    with pytest.raises(pr.ModelError, match="no weight for False"):
        belief.given(Alarm=pr.Likelihood({True: 0.5}))


def test_an_intervention_is_not_an_observation():
    net = pr.example("burglary")
    assert net.do(Alarm=True).query("Burglary")[True] == approx(0.001)
    assert net.do(Alarm=True).query("John")[True] == approx(0.9)
    assert net.parents("Alarm") == ("Burglary", "Earthquake")


def test_parameter_counts():
    assert (pr.example("burglary").free_parameters, pr.example("burglary").joint_parameters) == (
        10,
        31,
    )
    shapes = {"W": ("", [4]), "T": ("W", [4, 2]), "A": ("WT", [4, 2, 2]), "L": ("TA", [2, 2, 2])}
    tables = [
        pr.Table(n, range(s[-1]), [*p], np.full(s, 1 / s[-1])) for n, (p, s) in shapes.items()
    ]
    assert pr.BayesNet(tables).free_parameters == 19


def test_noisy_tables_as_typed():
    fever = pr.NoisyMax(
        {"Flu": {"mild": 0.3, "high": 0.6}, "Cold": {"bad": {"mild": 0.5}}},
        states=["none", "mild", "high"],
    )
    ache = pr.NoisyOr({"Flu": 0.8, "Cold": {"bad": 0.4}}, leak=0.01, states=["no", "yes"])
    net = pr.BayesNet({"Flu": 0.1, "Cold": {"no": 0.5, "bad": 0.5}, "Fever": fever, "Ache": ache})
    assert net.table("Fever")[True, "bad"].to_dict() == approx(
        {"none": 0.05, "mild": 0.35, "high": 0.6}
    )
    assert net.table("Ache")[True, "bad", "no"] == approx(0.2 * 0.6 * 0.99)


def test_a_rare_noisy_effect_keeps_its_digits():
    net = pr.BayesNet({"A": 0.5, "B": 0.5, "E": pr.NoisyOr({"A": 1e-20, "B": 3e-20})})
    assert net.given(E=True).query("A")[True] == approx(5 / 8)


def test_factors_match_states_by_label():
    one = pr.Factor({("x", 1): 1, ("x", 2): 2, ("y", 1): 3, ("y", 2): 4}, variables=["A", "B"])
    other = pr.Factor({2: 10, 1: 100}, variables=["B"])
    assert (one * other).sum_out("B").to_dict() == {"x": 120, "y": 340}
    assert one.given(B=2).normalized().to_dict() == approx({"x": 1 / 3, "y": 2 / 3})
    with pytest.raises(pr.ModelError, match="B has the states"):
        one * pr.Factor({1: 1, 3: 1}, variables=["B"])


def test_a_typed_joint_answers_like_a_network():
    sixth = Fraction(1, 6)
    entries = {("x", 0): sixth, ("x", 1): 2 * sixth, ("y", 0): 3 * sixth, ("y", 1): 0}
    joint = pr.Distribution(entries, variables=["A", "B"])
    assert joint.given(B=0).query("A").to_dict() == {"x": Fraction(1, 4), "y": Fraction(3, 4)}
    assert joint.probability_of({"A": "y"}, {"B": 1}) == 5 * sixth
    assert joint.query("B", by=["A"])["x", 1] == approx(2 / 3)
    assert joint.query("B", "A").mode == (0, "y")
    with pytest.raises(pr.ImpossibleEvidence):
        joint.given(A="y", B=1)


def test_names_stay_text_when_shown():
    answer = pr.BayesNet({"<b>": {"\x1b[31m": 1}}).query("<b>")
    assert "<b>" not in answer._repr_html_()
    assert "\x1b" not in str(answer)


def test_a_typed_joint_or_factor_refuses_what_it_cannot_hold():
    with pytest.raises(pr.ModelError, match=r"no entry for \('a', 1\)"):
        pr.Distribution({("a", 0): 0.5, ("b", 1): 0.5}, variables=["X", "Y"])
    huge = pr.Factor({0: 1e200, 1: 1}, variables=["A"])
    with pytest.raises(pr.ModelError, match="Normalise"):
        huge * huge
    assert (0 in huge, 2 in huge, (0, 1) in huge) == (True, False, False)
