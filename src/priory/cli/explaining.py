"""`--explain` and `--format`, which several commands share."""

from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from priory.worked.solution import Worked


explain_option = click.option("--explain", is_flag=True, help="Show the steps, in exact fractions.")
format_option = click.option(
    "--format",
    "form",
    type=click.Choice(["text", "markdown", "latex", "html"], case_sensitive=False),
    help="The form of --explain; text by default.",
)


def check_explain(explain: bool, form: str | None, **others: object) -> None:
    """Refuse --format alone, and --explain beside any of these options that is set."""
    if form is not None and not explain:
        raise click.BadParameter("it goes with --explain", param_hint="--format")
    for name, value in others.items():
        if explain and value:
            raise click.BadParameter(f"it cannot go with --{name}", param_hint="--explain")


def show_worked(form: str | None, *solutions: "Worked") -> None:
    """Print solutions as one document."""
    from priory.worked.solution import Worked

    whole = Worked(tuple(step for solution in solutions for step in solution.steps), None)
    print(whole if form in (None, "text") else getattr(whole, form)())
