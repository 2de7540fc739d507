"""Produce a solution sheet for a class, as LaTeX and as a web page."""

from pathlib import Path

import priory as pr

screening = pr.BayesNet({"Ill": 0.001, "Test | Ill": {True: 0.99, False: 0.05}})
diamond, burglary = pr.example("diamond"), pr.example("burglary")

sheet = pr.Worked.sheet(
    {
        "Problem 1": screening.given(Test=True).explain("Ill"),
        "Problem 2": diamond.given(E=True).explain("A", method=pr.Elimination(["D", "B", "C"])),
        "Problem 3": burglary.explain_d_separation("Burglary", "Earthquake", given=["John"]),
        "Problem 4": pr.example("oil").explain_value_of_information("Survey"),
    }
)
Path("sheet.tex").write_text(sheet.latex(), encoding="utf-8")
Path("sheet.html").write_text(sheet.html(), encoding="utf-8")

for title, answer in sheet.answer.items():
    print(f"{title}: {answer}")
