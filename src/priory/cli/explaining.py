"""`--explain` and `--format`, which several commands share."""

import enum
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from priory.worked.solution import Worked


class Form(enum.StrEnum):
    """The values of --format."""

    TEXT = "text"
    MARKDOWN = "markdown"
    LATEX = "latex"
    HTML = "html"


ExplainOption = Annotated[
    bool, typer.Option("--explain", help="Show the steps, in exact fractions.")
]
FormatOption = Annotated[
    Form | None,
    typer.Option("--format", case_sensitive=False, help="The form of --explain; text by default."),
]


def check_explain(explain: bool, form: Form | None, **others: object) -> None:
    """Refuse --format alone, and --explain beside any of these options that is set."""
    if form is not None and not explain:
        raise typer.BadParameter("it goes with --explain", param_hint="--format")
    for name, value in others.items():
        if explain and value:
            raise typer.BadParameter(f"it cannot go with --{name}", param_hint="--explain")


def show_worked(form: Form | None, *solutions: "Worked") -> None:
    """Print solutions as one document."""
    from priory.worked.solution import Worked

    whole = Worked(tuple(step for solution in solutions for step in solution.steps), None)
    print(whole if form in (None, Form.TEXT) else getattr(whole, str(form))())
