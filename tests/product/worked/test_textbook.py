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
        (lambda: book.CHAIN.explain_after(2, "A"), ["A      0.9     0.2", "0.9 × 0.9 + 0.2 × 0.1"]),
        (book.CHAIN.explain_stationary, ["To  From A  From B"]),
        (lambda: book.LINE.explain_elimination("A", given="B"), ["Drop C, D:"]),
        (
            book.DIAMOND.explain_factorisation,
            ["P(A) × P(B | A) × P(C | A) × P(D | B, C) × P(E | D)"],
        ),
        (lambda: book.SKY.given(Air="hot").explain("Sky"), ["P(Air=hot) = 0.3 + 0.1 = 0.4"]),
        (lambda: book.SKY.explain_probability_of({"Sky": "sun"}, {"Air": "hot"}), ["0.4 − 0.3"]),
        (book.gibbs_run, ["Sweep 3", "38/43", "3      True   True   False"]),
        (
            lambda: book.OIL.explain_value_of_information("Survey"),
            ["0.4 × 0.8 + 0.6 × 0.2", "0.32 / 0.44 = 8/11", "Σ_Oil P(Oil | Survey=True) ×"],
        ),
        (book.WILDCATTER.explain_solve, ["0.05 + 0.09 + 0.1 = 0.24", "0.05 / 0.24 = 5/24"]),
        (
            lambda: pr.example("vehicle").explain_filter([[1, 2], [2, None]]),
            ["S⁻¹ = 1 / (18381/404) = 404/18381", "≈ [0.4505; 0.0164]"],
        ),
    ],
)
def test_the_steps_say_why(solve, phrases):
    text = str(solve())
    assert [phrase for phrase in phrases if phrase not in text] == []


def test_the_diamonds_new_factors():
    worked = book.DIAMOND.given(E=True).explain("A", method=pr.Elimination(list("DBC")))
    made = [s.blocks[-1].rows for s in worked.steps if s.title.startswith("Eliminate")]
    assert [[float(row[-1]) for row in rows] for rows in made] == [
        [0.86, 0.5, 0.42, 0.14],
        [0.728, 0.392, 0.508, 0.212],
        [0.6608, 0.3304],
    ]


def test_an_order_may_name_a_variable_that_could_be_dropped():
    worked = book.LINE.explain_elimination("A", order=["C", "B", "D"], states={"B": 3})
    assert worked.answer == [("C", ("B", "D"), 6), ("B", ("A", "D"), 4), ("D", ("A",), 2)]
    assert "does not need C, B, D" in str(worked)


def test_a_joint_table_is_explained_as_it_was_typed():
    rounded = pr.Distribution({"a": 0.333, "b": 0.333, "c": 0.333})
    worked = rounded.given(X={"a", "b"}).given(X={"b", "c", "a"}).explain("X")
    assert worked.answer == {"a": Fraction(1, 2), "b": Fraction(1, 2), "c": 0}
    assert "0.333 / 0.666" in str(worked)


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
        ({"method": pr.Gibbs(), "uniforms": [[0.1, 0.2]]}, "Each sweep takes 1"),
        ({"method": pr.Rejection(), "uniforms": [0.1], "state": {}}, "where Gibbs sampling starts"),
        ({"samples": [(True, True)], "uniforms": [0.1]}, "without uniforms="),
        ({"method": "gibbs"}, "takes a value"),
    ],
)
def test_unusable_requests_are_refused(options, message):
    with pytest.raises(pr.PrioryError, match=message):
        book.FAULT.given(Alarm=True).explain("Fault", **options)


@pytest.mark.parametrize(
    ("solve", "message"),
    [
        (lambda: book.LINE.explain_free_parameters(states=0), "at least 1"),
        (lambda: book.LINE.explain_free_parameters(states={"Z": 3}), "not a variable"),
        (lambda: book.LINE.explain_elimination("A", given="A"), "named twice"),
        (lambda: book.LINE.explain_elimination("A", order=["B", "B"]), "named twice"),
        (lambda: book.LINE.explain_elimination([]), "nothing to explain"),
        (lambda: book.SKY.explain("Wind"), "not a variable"),
        (lambda: pr.Factor({"x": 0}).explain(), "cannot be normalised"),
        (lambda: book.CHAIN.explain_probability([["A", "B"], ["B"]]), "one sequence"),
        (lambda: book.TWO_STATE.explain_probability(["a"], ["a", "b"]), "a state for each step"),
        (lambda: book.TWO_STATE.explain_probability(["z"], ["a"]), "not a state"),
        (lambda: book.FAULT.explain_gibbs_run("Fault", uniforms=[0, 0], burn_in=1), "every sweep"),
        (lambda: book.FAULT.explain_gibbs_run("Fault", uniforms=[0, 0], seed=1), "only one"),
        (lambda: book.TRIAL.given(J=1, I=0).explain_gibbs_run("B"), "impossible"),
        (lambda: book.TRIAL.given(J=1, I=0).explain("B", method=pr.Gibbs(5)), "impossible"),
        (lambda: book.TRIAL.given(J=1, I=0).explain_probability_of({"B": 1}), "impossible"),
    ],
)
def test_unusable_questions_are_refused(solve, message):
    with pytest.raises(pr.PrioryError, match=message):
        solve()
