"""The `priory` command. Each subcommand is the function of its name in the module of its name."""

import gc
import os
import signal
import sys
from importlib import import_module
from typing import NoReturn

import click

from priory.runtime.errors import PrioryError
from priory.runtime.settings import settings
from priory.runtime.wording import printable

COMMANDS = (
    "query",
    "predict",
    "sample",
    "fit",
    "learn",
    "validate",
    "effect",
    "diagnose",
    "decide",
    "track",
    "draw",
    "view",
    "edit",
    "info",
    "independent",
    "convert",
    "examples",
    "compile",
)


def main() -> None:
    """Run the command line. A refusal is one message and exit status 1."""
    settings.verbose = True
    gc.set_threshold(100_000)  # Imports leave no garbage, and the search slows start-up.
    _prepare_streams()
    _clean_up_when_stopped()
    try:
        try:
            _root(prog_name="priory", windows_expand_args=False)  # Else * becomes file names.
        except BaseException as end:
            if getattr(end, "code", 1):
                import_module("priory.runtime.background").abandon()
            raise
        finally:
            sys.stdout.flush()
    except PrioryError as refusal:
        _fail(str(refusal))
    except MemoryError:
        _fail("The machine ran out of memory. Set PRIORY_MEMORY_LIMIT to what it can spare.")
    except BrokenPipeError:
        _fail("")
    except OSError as fault:
        place = f"{fault.filename}: " if fault.filename else ""
        _fail(f"{place}{fault.strerror or fault}.")
    except KeyboardInterrupt:  # Click handles the first, but not one during its own cleaning up.
        _fail("")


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


def _prepare_streams() -> None:
    """Text is UTF-8 everywhere, and a stream that the caller closed is an empty one."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]


def _clean_up_when_stopped() -> None:
    """Unwind on `kill` or a closed terminal, as on Ctrl-C, so that no draft is left behind."""
    for name in ("SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)
        if number and signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, lambda number, _: sys.exit(128 + number))


def _fail(message: str) -> NoReturn:
    if message:
        print("priory:", *map(printable, message.splitlines()), file=sys.stderr)
    # Output that could not be written would fail again, with a traceback, at exit.
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(1)
