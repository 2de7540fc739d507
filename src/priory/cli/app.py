"""The `priory` command. Each subcommand is the function of its name in the module of its name."""

import os
import sys
from importlib import import_module
from typing import NoReturn

import typer

from priory.core.errors import PrioryError
from priory.core.settings import settings
from priory.display.text import printable

COMMANDS = (
    "query",
    "predict",
    "sample",
    "fit",
    "learn",
    "diagnose",
    "decide",
    "track",
    "draw",
    "view",
    "info",
    "independent",
    "convert",
    "examples",
)


def main() -> None:
    """Run the command line. A refusal is one message and exit status 1."""
    settings.verbose = True
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    try:
        try:
            _build(sys.argv[1:2])(prog_name="priory")
        finally:
            sys.stdout.flush()
    except PrioryError as refusal:
        _fail(str(refusal))
    except MemoryError:
        _fail("The machine ran out of memory. Set PRIORY_MEMORY_LIMIT to what it can spare.")
    except BrokenPipeError:
        _fail("")
    except OSError as fault:
        _fail(f"{fault.filename}: {fault.strerror}." if fault.filename else f"{fault}.")


def _build(first_argument: list[str]) -> typer.Typer:
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_root)
    # Importing only the command that was asked for keeps start-up short.
    for name in [name for name in first_argument if name in COMMANDS] or COMMANDS:
        app.command(name)(getattr(import_module(f"priory.cli.{name}"), name))
    return app


def _root() -> None:
    """Reason and decide under uncertainty."""


def _fail(message: str) -> NoReturn:
    if message:
        print("priory:", *map(printable, message.splitlines()), file=sys.stderr)
    # Output that could not be written would fail again, with a traceback, at exit.
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(1)
