"""Typing networks with continuous variables, their worked solutions, and what is refused."""

import pickle
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

import priory as pr
from tests.mixed_networks import random_case, random_mixed, waste

G = pr.Gaussian
ROOT = {"A": G(0, sd=1)}


def test_each_parameter_is_a_number_or_keyed_by_states():
    slopes = {"A": {("lo", True): 1, ("lo", False): 2, ("hi", True): 3, ("hi", False): 4}}
    table = pr.BayesNet(
        {"B | K, A, L": G(5, slopes=slopes, sd=2), "K": {"hi": 0.5, "lo": 0.5}, "L": 0.5, **ROOT}
    ).table("B")
    assert table.parents == ("K", "A", "L")
    assert table.slopes[..., 0].tolist() == [[3, 4], [1, 2]]
    assert table.intercepts.tolist() == [[5, 5], [5, 5]]
    assert table.variances.tolist() == [[4, 4], [4, 4]]
    assert table.free_parameters == 12


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ({**ROOT, "B | A": 0.5}, "cannot have the continuous parent A. Turn the arc round"),
        ({**ROOT, "B": pr.NoisyOr({"A": 0.5})}, "cannot have the continuous parent A"),
        ({**ROOT, "B | A": G(0, sd=1)}, "needs a slope on A"),
        ({**ROOT, "B": G(0, slopes={"A": 1}, sd=1)}, "not among its parents"),
        ({"A": 0.5, "B | A": G(0, slopes={"A": 1}, sd=1)}, "Key the mean by its states"),
        ({"A": 0.5, "B | A": G({True: 1}, sd=1)}, r"Nothing is given for the row \(False\)"),
        ({"A": G(0, sd=-1)}, "sd of A must be from 0"),
        ({"A": G(0, variance=-1)}, "variance must be from 0"),
        ({"A": G([0, 0], covariance=np.eye(2))}, "is one number"),
        ({"A": G(np.nan, sd=1)}, "not a finite number"),
        ([pr.GaussianTable("A"), pr.Table("B", [0, 1], ["A"], np.eye(2))], "continuous parent A"),
    ],
)
def test_networks_that_are_refused(entries, message):
    with pytest.raises(pr.ModelError, match=message):
        pr.BayesNet(entries)


def test_other_kinds_of_model_say_what_to_do_instead():
    with pytest.raises(pr.ModelError, match=r"decision network.*bins"):
        pr.DecisionNet(ROOT, {"D": ["a", "b"]}, {"U | D": {"a": 1, "b": 2}})
    with pytest.raises(pr.ModelError, match=r"dynamic network.*Kalman"):
        pr.DynamicNet(ROOT, {"A | A[t-1]": G(0, slopes={"A[t-1]": 1}, sd=1)})
    with pytest.raises(pr.ModelError, match="leave out slopes"):
        pr.HMM([0.5, 0.5], np.eye(2), G([0, 1], sd=1, slopes={"A": 1}))


@pytest.mark.parametrize(
    "ask",
    [
        lambda b: b.given(Dust="high"),
        lambda b: b.given(Dust=True),
        lambda b: b.given(Dust={1, 2}),
        lambda b: b.given(Dust=np.inf),
        lambda b: b.probability_of({"Dust": 3}),
        lambda b: b.query("Dust", by="Filter"),
        lambda b: b.query("Dust", method=pr.Gibbs()),
        lambda b: b.query("Type", method=pr.Elimination()),
        lambda b: b.query("Dust").probabilities,
        lambda b: b.query("Dust")[3],
        lambda b: b.marginal_map("Dust"),
        lambda b: b.next_tests("Dust"),
        lambda b: b.impact("Dust", 3),
        lambda b: b.sensitivity("Filter", "intact"),
        lambda b: b.explain_gibbs_run("Filter"),
        lambda b: b.explain("Dust", "Filter"),
        lambda _: waste().table("Dust").probabilities,
    ],
)
def test_questions_that_need_states_are_refused(ask):
    with pytest.raises(pr.ModelError, match="continuous"):
        ask(waste().given(Light=1.1))


def test_findings_come_back_as_given_and_results_pickle():
    findings = {"Light": 1.1, "CO2": pr.Between(-2, None), "Type": "household"}
    belief = pickle.loads(pickle.dumps(waste().given(findings, Dust=None)))
    assert belief.evidence == findings
    assert pickle.loads(pickle.dumps(belief.marginals())) == belief.marginals()
    assert "Mean" in str(belief.marginals())


def test_predict_reads_numbers_as_tables_hold_them():
    net, expected = waste(), waste().given(Light=1.5).query("Dust")
    for cells in ([1.5, np.nan], ["1.5", "NA"], [1.5, -99.0]):
        frame = pd.DataFrame({"Light": cells}, index=["a", "b"])
        found = net.predict(frame, "Dust", missing=["NA", -99] if -99 in cells else None)
        assert list(found.columns) == ["Dust_mean", "Dust_sd", "log_likelihood"]
        assert found.loc["a"].tolist()[:2] == pytest.approx([expected.mean, expected.sd])
        assert found.loc["b", "Dust_mean"] == pytest.approx(net.query("Dust").mean)
    for cell in ("dim", np.inf):
        with pytest.raises(pr.DataError, match="column Light"):
            net.predict(pd.DataFrame({"Light": [1.0, cell]}), "Dust")
    blank = net.predict({"Light": ["dim"]}, "Dust", unknown="blank")
    assert blank["log_likelihood"][0] == pytest.approx(0)


def test_predict_never_rounds_a_possible_state_to_nothing():
    chances = waste().predict({"Efficiency": [-3.9]}, "Filter").row(0)[:2]
    assert 0 < chances[1] < chances[0] < 1


def test_a_worked_solution_in_fractions():
    net = pr.BayesNet(
        {
            "A": G(1, sd=2),
            "B | A": G(-3, slopes={"A": 0.5}, sd=2),
            "C | B": G(1, slopes={"B": -1}, variance=3),
        }
    )
    worked = net.given(C=2).explain("A")
    assert (worked.answer.mean, worked.answer.variance) == (Fraction(11, 8), Fraction(7, 2))
    assert "Var(C) = 3 + (-1) × (-5) = 8" in worked.text()
    assert worked.latex().isascii()
    assert net.explain_free_parameters().answer == 8


@pytest.mark.slow
def test_worked_solutions_agree_with_the_engine():
    for seed in range(40):
        net = random_mixed(seed, 0.3 * (seed % 2))
        belief = net.given(random_case(net, seed))
        if np.prod([len(net.states(name)) or 1 for name in net.variables]) > 16:
            continue
        for name, found in belief.marginals().items():
            worked = belief.explain(name)
            assert worked.text()
            if net.states(name):
                assert worked.answer == pytest.approx(found.to_dict())
            else:
                moments = [float(worked.answer.mean), float(worked.answer.variance)]
                assert moments == pytest.approx([found.mean, found.variance])
        if belief.evidence:
            assert float(belief.explain_probability().answer) == pytest.approx(belief.probability)
