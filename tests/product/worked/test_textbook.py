from fractions import Fraction

import pytest

import priory as pr
from priory import explain_d_separation
from tests.product.worked import textbook as book


def test_every_classroom_problem_has_its_exact_answer():
    for worked, expected, *read in book.problems():
        assert (read[0](worked.answer) if read else worked.answer) == expected, str(worked)


@pytest.mark.parametrize(
    ("solve", "phrases"),
    [
        (lambda: book.FAULT.given(Alarm=1).explain("Fault"), ["Bayes' rule", "0.18 = 0.26"]),
        (lambda: book.NAIVE.given(O1=1, O2=1).explain("C"), ["naive Bayes", "0.16 / 0.22"]),
        (book.BURGLARY.explain_free_parameters, ["− 1 = 31"]),
        (lambda: explain_d_separation(book.LOOP, "A", "B", "F"), ["collider", "descendant F"]),
        (lambda: explain_d_separation(book.LOOP, "D", "E", "C"), ["common cause", "D → F ← E"]),
        (lambda: book.oil(0.9).explain_value_of_information("Survey"), ["same choices stay best"]),
        (lambda: book.OIL.given(Oil=1).explain_value_of_information("Survey"), ["d-separated"]),
        (lambda: book.OIL.given(Oil=1).explain_value_of_information("Oil"), ["already known"]),
        (book.CHAIN.explain_stationary, ["π(A) = 0.9 × π(A) + 0.2 × π(B)", "π(A) = 2 × π(B)"]),
        (lambda: book.TWO_STATE.explain_filter(["a", None]), ["Nothing is read"]),
    ],
)
def test_the_steps_say_why(solve, phrases):
    text = str(solve())
    assert [phrase for phrase in phrases if phrase not in text] == []


def test_a_poor_order_is_compared_with_the_planners():
    rows = {True: 0.7, False: 0.2}
    net = pr.BayesNet(
        {"Hub": 0.5}
        | {f"X{i} | Hub": rows for i in range(4)}
        | {f"Y{i} | X{i}": rows for i in range(4)}
    )
    belief = net.given({f"Y{i}": True for i in range(4)})
    text = str(belief.explain("X0", method=pr.Elimination(["Hub"])))
    assert "has 32 entries" in text
    assert "more entries than the planner's" in text


def test_a_missed_rare_cause_does_not_look_certain():
    method = pr.LikelihoodWeighting(1000, seed=0)
    worked = book.RARE.given(D=True).explain("C", method=method)
    estimate = book.RARE.given(D=True).query("C", method=method)
    assert list(worked.steps[-1].blocks) == estimate.blocks()
    assert "does not show that a state is impossible" in str(worked)


def test_the_users_own_uniform_numbers():
    belief = book.FAULT.given(Alarm=True)
    numbers = [0.05, 0.5, 0.5, 0.1, 0.5, 0.2, 0.1, 0.19]
    worked = belief.explain("Fault", method=pr.Rejection(), uniforms=numbers)
    assert worked.answer[True] == Fraction(1, 3)
    assert str(worked).count("rejected on Alarm") == 1
    weighted = belief.explain("Fault", method=pr.LikelihoodWeighting(), uniforms=[[0.05], [0.5]])
    assert weighted.answer[True] == Fraction(4, 5)
    assert book.FAULT.explain("Fault", samples=[(1, 1), (0, 1)]).answer[True] == Fraction(1, 2)


def test_a_best_path_that_is_not_the_likeliest_at_each_step():
    hmm = pr.HMM([0.4, 0.3, 0.3], [[1, 0, 0], [0, 0, 1], [0, 0, 1]], [[1.0]] * 3)
    worked = hmm.explain_viterbi([0, 0])
    assert worked.answer == [0, 0]
    assert "differs from the likeliest state" in str(worked)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"uniforms": [0.1, 0.2, 0.3]}, "takes 2 uniform numbers"),
        ({"uniforms": [0.1, 1.5]}, "below 1"),
        ({"samples": []}, "not empty"),
        ({"samples": [{"Alarm": True}]}, "needs one state for Fault"),
        ({"samples": [(True, False)]}, "No sample agrees"),
        ({"samples": [(True, False)], "method": pr.LikelihoodWeighting()}, "disagrees"),
        ({"samples": [(True, True)], "method": pr.Enumeration()}, "go with Rejection"),
        ({"state": {"Alarm": False}}, "disagrees"),
        ({"method": "gibbs"}, "takes a value"),
    ],
)
def test_unusable_requests_are_refused(options, message):
    with pytest.raises(pr.PrioryError, match=message):
        book.FAULT.given(Alarm=True).explain("Fault", **options)
