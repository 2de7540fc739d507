"""The four forms, and the commands that print them."""

import re
import shutil
import subprocess
from xml.etree import ElementTree

import pytest

import priory as pr
from tests.cli.test_commands import run
from tests.product.worked.textbook import TWO_STATE, problems

pytestmark = pytest.mark.slow

NAMES = ["a_b 5%", "x|y", "<b>&amp;", r"\input{z}$#^~", "[1]*é中--"]


def awkward():
    rows = [[0.25, 0.75], [0.5, 0.5]]
    first, *rest = NAMES
    tables = [pr.Table(name, NAMES[3:], [first], rows) for name in rest]
    net = pr.BayesNet([pr.Table(first, NAMES[1:3], [], rows[0]), *tables])
    belief = net.given({NAMES[2]: NAMES[3], NAMES[3]: NAMES[4], NAMES[4]: NAMES[4]})
    solutions = [
        belief.explain(first),
        belief.explain(NAMES[1]),
        belief.explain(NAMES[1], method=pr.LikelihoodWeighting(3, seed=0)),
        net.explain_d_separation(NAMES[1], NAMES[2]),
        net.graph.explain_elimination(NAMES[1], NAMES[2]),
        net.explain_probability_of({NAMES[1]: NAMES[3]}, {NAMES[2]: NAMES[4]}),
        belief.explain_gibbs_run(first, sweeps=1, seed=0),
        pr.MarkovChain(rows, states=NAMES[3:]).explain_probability(NAMES[3:]),
        pr.MarkovChain(rows, states=NAMES[3:]).explain_stationary(),
    ]
    return together(solutions)


def together(solutions):
    return pr.Worked.sheet({f"Problem {i}": solution for i, solution in enumerate(solutions, 1)})


def test_a_sheet_keeps_each_solution_and_its_answer():
    net = pr.example("burglary")
    first = net.explain_d_separation("John", "Mary")
    sheet = together([first, pr.explain_lottery({0: 0.5, 10: 0.5})])
    assert sheet.answer == {"Problem 1": False, "Problem 2": 5}
    assert sheet.steps[0] == ("Problem 1: Question", first.steps[0].blocks)
    assert sheet.steps[-1].title == "Problem 2: Expected value"
    with pytest.raises(pr.ModelError, match="from explain"):
        pr.Worked.sheet({"Problem 1": net.query("John")})


def test_a_network_in_the_place_of_a_graph():
    with pytest.raises(pr.ModelError, match=r"net\.graph"):
        pr.explain_d_separation(pr.example("burglary"), "John", "Mary")
    with pytest.raises(pr.ModelError, match=r"net\.graph"):
        pr.explain_markov_blanket(pr.example("burglary"), "John")


def test_names_stay_text_in_html():
    page = ElementTree.fromstring(awkward().html(standalone=False))
    assert {element.tag for element in page.iter()}.isdisjoint({"b", "script", "link"})
    assert all(name in "".join(page.itertext()) for name in NAMES)
    assert "http" not in awkward().html()


def test_names_stay_text_in_markdown():
    markdown_it = pytest.importorskip("markdown_it")
    html = markdown_it.MarkdownIt("commonmark").enable("table").render(awkward().markdown())
    page = ElementTree.fromstring(f"<div>{html}</div>")
    assert {element.tag for element in page.iter()}.isdisjoint({"b", "em", "a", "li", "code"})
    assert all(name in "".join(page.itertext()) for name in NAMES)
    assert any(cell.text == "x|y" for cell in page.iter("td"))


def compiled(worked, folder):
    if not (shutil.which("pdflatex") and shutil.which("pdftotext")):
        pytest.skip("needs pdflatex and pdftotext")
    (folder / "sheet.tex").write_text(worked.latex(), encoding="utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "sheet.tex"]
    result = subprocess.run(command, cwd=folder, capture_output=True, errors="replace")
    assert result.returncode == 0, result.stdout[-1500:]
    assert [w for w in re.findall(r"Overfull \\hbox \((\d+)", result.stdout) if int(w) > 20] == []
    command = ["pdftotext", "sheet.pdf", "-"]
    return subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8").stdout


def test_every_kind_of_solution_compiles_and_fits_the_page(tmp_path):
    vehicle = pr.example("vehicle")
    inputs = [[1.0] * len(vehicle.inputs)] * 2 if vehicle.inputs else None
    track = vehicle.explain_filter([[1.0, 2.0], [None, 1.5], None], inputs)
    sheet = together([track, *(row[0] for row in problems())])
    assert "156" in compiled(sheet, tmp_path)
    assert "0.834" in compiled(sheet.using(pr.Notation(decimals=3, signs=True)), tmp_path)


def test_names_stay_text_in_latex(tmp_path):
    text = compiled(awkward(), tmp_path)
    assert all(part in text for part in ("5%", "x|y", "<b>&amp;", r"\input{z}$#", "U+4E2D"))


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("query burglary Burglary -g John=1 --format latex", r"\documentclass"),
        ("query diamond -g E=1", "0.4956"),
        ("query diamond A B -g E=1 --method rejection -n 9 --seed 1", "P(B | E=True)"),
        ("independent burglary Burglary Earthquake -g John --format HTML", "descendant John"),
        ("decide wildcatter --format markdown", "### Decide Drill"),
        ("decide wildcatter --risk-tolerance 500", "15.26"),
        ("decide oil --value-of Survey", "26 − 10 = 16"),
        ("decide oil --value-of Survey --notation VPI,signs", "VPI(Survey)"),
        ("query diamond A -g E=1 --notation decimals=2 --notation signs", "P(+a | +e) ≈"),
        ("query diamond A -g E=1 --method gibbs -n 10 --seed 1", "Sweep 2"),
        ("query A->B->C,A->C C --order B,A --states B=3", "f₄(A, C)"),
        ("independent A->B,A->C B C -g A", "common cause"),
        ("info A->B,A->C --states 3 --states A=2", "1 + 4 + 4 = 9"),
        ("info burglary", "P(Alarm | Burglary, Earthquake) × P(John | Alarm)"),
        ("info A->C,B->C A", "Co-parents"),
    ],
)
def test_commands(arguments, expected):
    assert expected in run(*arguments.split(), "--explain").stdout


def test_commands_on_bare_arcs():
    described = run("info", "A->B, A->C").stdout
    assert "P(A, B, C) = P(A) × P(B | A) × P(C | A)" in described
    assert "1 + 2 + 2 = 5" in described
    assert "Markov blanket  B, C" in run("info", "A->B, A->C", "A").stdout
    assert run("independent", "A->B, A->C", "B", "C", "-g", "A").stdout.startswith("Yes")
    assert "no numbers" in run("query", "A->B", "A").stderr
    assert "cycle" in run("info", "A->B->A").stderr


@pytest.mark.parametrize(
    "options",
    [
        "--format latex",
        "--explain --json",
        "--explain --format x",
        "--notation signs",
        "--explain --notation latin",
        "--explain --notation fractions,decimals=2",
    ],
)
def test_wrong_calls(options):
    assert run("decide", "oil", *options.split()).returncode == 2


def test_track(tmp_path):
    pr.save(TWO_STATE, tmp_path / "hmm.toml")
    (tmp_path / "seen.csv").write_text("Reading\na\nNA\na\n")
    command = ("track", tmp_path / "hmm.toml", tmp_path / "seen.csv", "--explain")
    assert "156/187" in run(*command).stdout
    assert "### Trace back" in run(*command, "--decode", "--format", "markdown").stdout
    assert "Combine at step 3" in run(*command, "--smooth", "--notation", "time-from=1").stdout
    (tmp_path / "road.csv").write_text("gps,speedometer\n1,2\n")
    assert "100/101" in run("track", "vehicle", tmp_path / "road.csv", "--explain").stdout
