"""The options that say how a file's rows become sequences of steps."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

_OPTIONS = (
    click.option(
        "--by",
        "--sequence",
        "sequence",
        multiple=True,
        metavar="COLUMN",
        help="The column with one value for each sequence; repeat it for more.",
    ),
    click.option("--no-by", is_flag=True, help="Take the file as one sequence, whatever it holds."),
    click.option(
        "--time", metavar="COLUMN", help="The column of times; by default, the only one of dates."
    ),
    click.option("--no-time", is_flag=True, help="Take the rows as they come."),
    click.option(
        "--every",
        metavar="STEP",
        help="The length of a step, such as 1d, 15min, 1mo or 0.5; or row, for a step a row.",
    ),
    click.option(
        "--day-first/--month-first",
        default=None,
        help="How to read 01/02/2024, where no other date settles it.",
    ),
)


def step_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command these options as `stepping`: the keywords of Python for those that are set."""

    @wraps(command)
    def gathered(
        *,
        sequence: tuple[str, ...],
        no_by: bool,
        time: str | None,
        no_time: bool,
        every: str | None,
        day_first: bool | None,
        **others: Any,
    ) -> None:
        for name, is_both in {
            "by": sequence and no_by,
            "time": time is not None and no_time,
        }.items():
            if is_both:
                raise click.UsageError(f"Choose one of --{name} and --no-{name}.")
        keywords = {
            "by": False if no_by else sequence or None,
            "time": False if no_time else time,
            "every": every,
            "day_first": day_first,
        }
        command(stepping={k: value for k, value in keywords.items() if value is not None}, **others)

    for option in reversed(_OPTIONS):
        option(gathered)
    return gathered
