"""`priory examples`."""

import click

from priory.cli.options import argument, show
from priory.display.blocks import Grid
from priory.formats.bundled import example_description, example_names, example_text


@click.command
@argument("name", required=False, metavar="[NAME]", help="Print this one's file, to start from.")
def examples(name: str | None) -> None:
    """List the bundled models. Any of their names can stand for MODEL."""
    if name is not None:
        print(example_text(name), end="")
        return
    rows = [(example, example_description(example)) for example in example_names()]
    show([Grid(("Example", "Description"), rows)])
