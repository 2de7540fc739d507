"""`priory edit`."""

import os
from itertools import count
from pathlib import Path

import click

from priory.cli.options import argument, open_model
from priory.cli.view import page_method, page_options, serve
from priory.runtime.errors import FormatError
from priory.viewer.launching import require_libraries


@click.command
@argument(
    "file",
    required=False,
    help="A model file, which need not exist yet, or the name of a bundled example to start from.",
)
@page_options
def edit(file: str | None, method: str, seconds: float | None, port: int, browser: bool) -> None:
    """Build or change a network in the browser."""
    require_libraries()
    from priory.viewer.editor import Editor
    from priory.viewer.storage import editable

    if file and (os.path.isfile(file) or "." in file or os.sep in file):
        path, template = Path(file).absolute(), None
    else:
        template = editable(open_model(file), file) if file else None
        path = _new_file(file or "untitled")
    if not path.parent.is_dir():
        raise FormatError("There is no such folder. Make it first.", path.parent)
    editor = Editor(path, template, page_method(method, seconds))
    serve(editor, editor.size, port, browser)


def _new_file(stem: str) -> Path:
    paths = (Path(f"{stem}{f'-{n}' * (n > 1)}.toml").absolute() for n in count(1))
    return next(path for path in paths if not os.path.lexists(path))
