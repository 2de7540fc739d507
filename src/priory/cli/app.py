"""The `priory` command. Each subcommand is the function of its name in the module of its name."""

import os
import sys
from importlib import import_module
from typing import NoReturn

import click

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
            _root(prog_name="priory")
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


class _Commands(click.Group):
    """Imports only the command that was asked for, which keeps start-up short."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = getattr(import_module(f"priory.cli.{cmd_name}"), cmd_name)
        return command


@click.group(
    cls=_Commands,
    context_settings={
        "help_option_names": ["-h", "--help"],
        "max_content_width": 100,
        "show_default": True,
    },
)
@click.version_option(package_name="priory")
def _root() -> None:
    """Reason and decide under uncertainty."""


def _fail(message: str) -> NoReturn:
    if message:
        print("priory:", *map(printable, message.splitlines()), file=sys.stderr)
    # Output that could not be written would fail again, with a traceback, at exit.
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(1)
