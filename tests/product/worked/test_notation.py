"""A notation changes how a solution is shown, and nothing else."""

import pickle

import pytest

import priory as pr
from tests.product.worked import textbook as book

ILL = book.DISEASE.given(Test=True).explain("Ill")
TEACHER = pr.Notation(decimals=3, time_from=1, signs=True, information="VPI")


@pytest.mark.parametrize(
    ("notation", "line"),
    [
        (None, "P(Ill=True | Test=True) = 0.00099 / 0.05094 = 11/566 ≈ 0.0194\n"),
        (pr.Notation(fractions=True), "= (99/100000) / (2547/50000) = 11/566\n"),
        (pr.Notation(decimals=2), "P(Ill=True | Test=True) ≈ 0.001 / 0.05 ≈ 0.02\n"),
        (pr.Notation(decimals=6), "= 0.00099 / 0.05094 ≈ 0.019435\n"),
        (pr.Notation(signs=True), "P(¬ill | +test) = 0.04995 / 0.05094"),
    ],
)
def test_numbers_and_signs(notation, line):
    assert line in ILL.text(notation)
    assert str(ILL.using(notation)) == ILL.text(notation)
    assert ILL.using(notation).steps == ILL.steps


def test_every_renderer_takes_it():
    worked = book.OIL.explain_value_of_information("Survey")
    for form in ("text", "markdown", "latex", "html"):
        shown = getattr(worked, form)(TEACHER)
        assert all(part in shown for part in ("VPI", "+survey", "59.091"))
        assert not any(part in shown for part in ("VOI", "True", "650"))
    assert worked.using(TEACHER)._repr_html_() == worked.html(TEACHER, standalone=False)
    assert pickle.loads(pickle.dumps(worked)).text(TEACHER) == worked.text(TEACHER)


def test_signs_reach_every_finding_of_every_solution():
    for worked, *_ in book.problems():
        text = pr.Worked.sheet({"Problem {1}": worked}).text(TEACHER)
        assert [line for line in text.splitlines() if "True" in line or "False" in line] == []


def test_names_that_differ_only_in_case_keep_it():
    net = pr.BayesNet({"A": 0.5, "a | A": {True: 0.9, False: 0.2}})
    assert "P(¬A | +a)" in net.given(a=True).explain("A").text(TEACHER)


@pytest.mark.parametrize(
    ("solve", "phrases"),
    [
        (lambda: book.TWO_STATE.explain_filter(["a", "b"]), ["from 1,", "Step 2: Reading=b", "B₂"]),
        (lambda: book.TWO_STATE.explain_smooth(["a", "b"]), ["β₂(i) = 1", "S₁(a)", "at step 2"]),
        (lambda: book.TWO_STATE.explain_viterbi(["a", "b"]), ["m₁(j)", "Step 2: Reading=b"]),
        (lambda: book.TWO_STATE.explain_probability(["a", "b"], ["a", "b"]), ["P(X₂=b | X₁=a)"]),
        (lambda: book.CHAIN.explain_after(2, "A"), ["after 2 steps", "p₃(A)"]),
        (lambda: book.CHAIN.explain_probability(["A", "B"]), ["P(X₂=B | X₁=A)"]),
        (book.level, ["from 1,", "Step 1: y0=12"]),
    ],
)
def test_time_from_one(solve, phrases):
    text = solve().text(pr.Notation(time_from=1))
    assert [phrase for phrase in phrases if phrase not in text] == []
    assert not any(zero in text for zero in ("₀", "Step 0", "step 0", "from 0", "\n0  "))


@pytest.mark.parametrize(
    "settings",
    [
        {"decimals": -1},
        {"decimals": 2.5},
        {"decimals": True},
        {"decimals": 2, "fractions": True},
        {"time_from": 2},
        {"signs": "yes"},
        {"information": "EVPI"},
    ],
)
def test_an_unusable_notation_is_refused(settings):
    with pytest.raises(pr.ModelError, match=next(iter(settings))):
        pr.Notation(**settings)


def test_something_else_in_its_place_is_refused():
    with pytest.raises(pr.ModelError, match="Give a notation"):
        ILL.latex("fractions")
    with pytest.raises(pr.ModelError, match="one notation"):
        pr.Worked.sheet({"1": ILL, "2": ILL.using(TEACHER)})
