"""Any network classifies."""

import pytest

import priory as pr

NET = pr.BayesNet({"Fault": 0.3, "Alarm | Fault": {True: 0.9, False: 0.2}})
CASES = {"Alarm": [True, False, None], "Fault": [False, True, True]}


def test_the_likeliest_class_ignores_the_targets_own_column():
    assert NET.classify(CASES, "Fault").to_list() == [True, False, False]


def test_costs_move_the_choice():
    assert NET.classify(CASES, "fault", {(True, False): 5}).to_list() == [True, False, True]


def test_only_a_classifier_has_a_target_of_its_own():
    with pytest.raises(pr.ModelError, match="Name the variable"):
        NET.classify(CASES)
    classifier = pr.NaiveBayes(NET.tables)
    assert classifier.classify(CASES, {(True, False): 5}).to_list() == [True, False, True]
