import math

import pytest

import priory as pr
from priory.decisions.nodes import Decision, Utility

PAY = {"Pay | A": {1: 1, 2: 0}}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (({}, {"A": [1, 2]}, {}), "at least one utility"),
        (({}, {"A | B": [1, 2], "B": [1, 2]}, PAY), "A sees B, which is not settled"),
        (({"X | B": {1: 0.5}}, {"A | X": [1, 2], "B": [1]}, PAY), "later decision B"),
        (({"X | A": {1: 0.5, 2: 0.5}}, {"A | X": [1, 2]}, PAY), "cycle"),
        (({"A": 0.5}, {"A": [1, 2]}, PAY), "declared twice"),
        (({"Pay": 0.5}, {"A": [1, 2]}, PAY), "declared twice"),
        (({}, {"A | Pay": [1, 2]}, PAY), "'Pay' is not a variable"),
        (({}, {"A": [1, 2]}, {"Pay | A": {1: 1}}), r"Nothing is given for the row \(2\)"),
        (({}, {"A": [1, 2]}, {"Pay | A": {1: 1, 2: math.nan}}), "not a finite number"),
        (({}, {"A": [1, 2]}, {"Pay": {1: 1, 2: 0}}), "heading does not list"),
        (({}, {"A": {1: 0.5, 2: 0.5}}, PAY), "list of its options"),
        (({}, ["A"], PAY), "list of Decision values"),
        (([], [Decision("A", [1, 2])], [Utility("Pay", ["A"], [1, 2, 3])]), "shape"),
    ],
)
def test_bad_models(arguments, message):
    with pytest.raises(pr.ModelError, match=message):
        pr.DecisionNet(*arguments)


@pytest.mark.parametrize(
    ("question", "message"),
    [
        (lambda net: net.given(Result="open"), "Result is a consequence of Test"),
        (lambda net: net.given(Drill="yes"), "Drill is decided after Test"),
        (lambda net: net.given(Test={"yes", "no"}), "exactly one option"),
        (lambda net: net.given(Test="yes", Result="open").without("Test"), "consequence"),
        (lambda net: net.given(Test="yes").expected_utilities(), "after seeing Result"),
        (lambda net: net.given(Test="yes", Drill="no").expected_utilities(), "No decision is open"),
        (lambda net: net.value_of_information("Result"), "Result is influenced by Test"),
        (lambda net: net.value_of_information("Drill"), "is a decision"),
        (lambda net: net.value_of_information("Oil", before="Oil"), "not an open decision"),
        (lambda net: net.rank_observations(costs={"Oli": 1}), "Did you mean 'Oil'"),
        (lambda net: net.solve().policy["Drill"](Test="yes"), "depends on Result"),
        (lambda net: net.given(Oil="dry").solve().policy["Test"](Oil="wet"), "given Oil=dry"),
        (lambda net: net.solve(pr.Logarithmic(50)), "wealth= above 80"),
        (lambda net: net.solve(math.sqrt), "fails at the total -80"),
        (lambda net: net.solve(lambda total: total**2), "must increase"),
        (lambda net: net.solve(500), "function of the total"),
        (lambda net: net.stable_range("Oil"), "which state"),
        (lambda net: net.stable_range("Fee"), "a state for each of Test"),
        (lambda _: pr.Exponential(0), "cannot be 0"),
        (lambda _: pr.Lottery({1: 0.5, 2: 0.4}), "sum to 0.9"),
    ],
)
def test_bad_questions(question, message):
    with pytest.raises(pr.ModelError, match=message):
        question(pr.example("wildcatter"))


@pytest.mark.parametrize("utility", [None, pr.Exponential(100), pr.Logarithmic(100)])
def test_impossible_evidence(utility, both_kernels):
    belief = pr.example("wildcatter").given(Test="no", Result="open")
    assert belief.log_probability == -math.inf
    with pytest.raises(pr.ImpossibleEvidence, match="Result=open"):
        belief.solve(utility)
    with pytest.raises(pr.ImpossibleEvidence, match="Result=open"):
        belief.rank_observations(utility=utility)


def test_a_policy_too_large_to_hold():
    signs = [f"S{i}" for i in range(60)]
    net = pr.DecisionNet(
        {"X": 0.5, **{f"{sign} | X": {True: 0.6, False: 0.3} for sign in signs}},
        {f"A | {', '.join(signs)}": [True, False]},
        {"Pay | A, X": {True: {True: 1, False: 0}, False: {True: 0, False: 1}}},
    )
    with pytest.raises(pr.TooLarge):
        net.solve()
    assert net.query("X")[True] == 0.5
    assert net.given(dict.fromkeys(signs, True)).expected_utilities().best == (True,)
