"""Arguments and output that the commands share."""

import json
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import click

import priory as pr
from priory.core.errors import DataError, ModelError
from priory.display.blocks import Block
from priory.display.text import to_text

model_argument = click.argument("model", help="A model file, or the name of a bundled example.")
output_option = click.option(
    "--output",
    "-o",
    metavar="FILE",
    help="A CSV, TSV or Parquet file to write, in place of CSV on standard output.",
)
missing_option = click.option(
    "--missing",
    multiple=True,
    metavar="TEXT",
    help='A cell that means "not observed", in place of NA, N/A, ? and *; repeat it for more.',
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, with every digit.")


def open_model(source: str, *kinds: type) -> Any:
    """The model in a file, or else the example of that name. It must be one of `kinds`, if any."""
    is_file = os.path.isfile(source) or "." in source or os.sep in source
    model = pr.load(source) if is_file else pr.example(source)
    if kinds and not isinstance(model, kinds):
        wanted = " or a ".join(kind.__name__ for kind in kinds)
        raise ModelError(f"{source} holds a {type(model).__name__}; this command takes a {wanted}.")
    return model


def read_costs(texts: Sequence[str]) -> dict[str, str]:
    """Each `--cost NAME=COST`."""
    costs = {name: amount for name, _, amount in (text.rpartition("=") for text in texts)}
    if "" in costs or len(costs) < len(texts):
        raise click.BadParameter("write each once, as NAME=COST", param_hint="--cost")
    return costs


@contextmanager
def as_file(cases: str) -> Iterator[str]:
    """A path that can be read twice, which a pipe cannot."""
    is_pipe = os.path.exists(cases) and not (os.path.isfile(cases) or os.path.isdir(cases))
    if cases != "-" and not is_pipe:
        yield cases
        return
    import shutil
    from tempfile import TemporaryDirectory

    with ExitStack() as stack:
        path = os.path.join(stack.enter_context(TemporaryDirectory(prefix="priory-")), "input")
        pipe = stack.enter_context(open(cases, "rb")) if is_pipe else sys.stdin.buffer
        with open(path, "wb") as copy:
            shutil.copyfileobj(pipe, copy)
        try:
            yield path
        except DataError as fault:
            raise DataError(str(fault).replace(path, "the input")) from None


def show(blocks: Iterable[Block]) -> None:
    """Print a result as aligned text."""
    print(to_text(blocks))


def show_json(document: object) -> None:
    """Print a result as JSON."""
    print(json.dumps(document, indent=2, ensure_ascii=False, allow_nan=False))
