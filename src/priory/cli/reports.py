"""Where the result of `priory validate` or `priory learn --bootstrap` goes."""

import os
from collections.abc import Callable, Sequence
from typing import Any

import click

from priory.cli.options import F, as_json_text, json_option, show_json
from priory.data.source import TABLE_SUFFIXES
from priory.runtime.errors import FormatError
from priory.runtime.extras import optional
from priory.runtime.whole_files import writing_whole

_PAGES = (".html", ".htm")
_TABLES = tuple(suffix for suffix in TABLE_SUFFIXES if suffix != ".xlsm")


def report_options(command: F) -> F:
    """Add --json and --report."""
    report = click.option("--report", metavar="FILE", help="Also write one HTML page, with plots.")
    return json_option(report(command))


def is_result_file(path: str) -> bool:
    """Whether the name is that of a table, of JSON or of a page."""
    return path == "-" or path.lower().endswith((*_TABLES, ".csv.gz", ".json", *_PAGES))


def check_destinations(output: str | None, report: str | None, cases: str) -> list[str]:
    """The files to write. One that cannot be written is refused before any long work."""
    if report and not report.lower().endswith(_PAGES):
        raise FormatError("A report's name must end in .html.", report)
    paths = [path for path in (output, report) if path]
    for path in paths:
        if not is_result_file(path):
            raise FormatError(
                "End its name with .csv, .tsv, .xlsx, .parquet, .json or .html.", path
            )
        if not os.path.isdir(os.path.dirname(path) or "."):
            raise FormatError("Its folder does not exist. Create it first.", path)
        if os.path.exists(path) and os.path.exists(cases) and os.path.samefile(path, cases):
            raise FormatError("It holds the cases, which would be lost. Name another file.", path)
        if path.lower().endswith(_PAGES):
            optional("matplotlib", "draw")
    return paths


def deliver(
    result: Any, document: Callable[[], Any], paths: Sequence[str], as_json: bool, title: str
) -> None:
    """Write each file as its suffix says, and print the result, unless a table goes there."""
    for path in paths:
        if path.lower().endswith(_PAGES):
            result.report(path, title)
        elif path.lower().endswith(".json"):
            text = as_json_text(document())
            with writing_whole(path) as file:
                file.write(f"{text}\n".encode())
        else:
            from priory.data.writing import write_frames

            write_frames([result.to_frame("polars")], path)
    if "-" not in paths:
        show_json(document()) if as_json else print(result)
