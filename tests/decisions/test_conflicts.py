"""Impossible findings are cut down to those that contradict each other."""

import pytest

import priory as pr


@pytest.mark.parametrize("question", ["solve", "expected_utilities", "rank_observations"])
def test_only_the_findings_at_fault_are_blamed(question):
    net = pr.DecisionNet(
        chance={"A": 0.5, "Copy | A": {True: 1, False: 0}, "Other": 0.3, "Unseen": 0.5},
        decisions={"First": ["a", "b"], "Go": ["yes", "no"]},
        utilities={"U | Go, Unseen": {"yes": {True: 2, False: -1}, "no": {True: 0, False: 0}}},
    )
    with pytest.raises(pr.ImpossibleEvidence) as refusal:
        getattr(net.given(Other=True, A=True, First="a", Copy=False), question)()
    assert refusal.value.findings == {"A": True, "Copy": False}


def test_a_decision_is_blamed_where_it_is_part_of_the_conflict():
    with pytest.raises(pr.ImpossibleEvidence) as refusal:
        pr.example("wildcatter").given(Test="no", Result="closed", Oil="dry").solve()
    assert refusal.value.findings == {"Test": "no", "Result": "closed"}
