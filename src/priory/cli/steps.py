"""The options that the commands for models over time share."""

from collections.abc import Callable, Mapping
from functools import wraps
from inspect import signature
from typing import TYPE_CHECKING, Any

import click

from priory.cli.options import open_model
from priory.data.frame_types import SequenceReadOptions
from priory.runtime.errors import DataError, ModelError
from priory.runtime.whole_files import FilePath

if TYPE_CHECKING:
    from priory.data.cases import Cases

Command = Callable[..., None]


def gathering(name: str, **options: Any) -> Callable[[Command], Command]:
    """Give a command these options as one argument: a mapping of those that are set."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def gathered(**given: Any) -> None:
            values = {key: given.pop(key) for key in options}
            command(**given, **{name: those_set(values)})

        for option in reversed(options.values()):
            option(gathered)
        return gathered

    return decorate


def those_set(options: Mapping[str, Any]) -> dict[str, Any]:
    """Without the options that were left out. A 0 was not left out."""
    return {k: v for k, v in options.items() if not (v is None or v is False or v == ())}


inputs_option = click.option(
    "--inputs", metavar="FILE", help="A Kalman model's inputs, if they are in a file of their own."
)
start_option = click.option("--start", metavar="STATE", help="The first state of a Markov chain.")
every_option = click.option(
    "--every",
    metavar="STEP",
    help="The length of a step, such as 1d, 15min, 1mo or 0.5; or row, for a step a row.",
)
step_options = gathering(
    "stepping",
    sequence=click.option(
        "--by",
        "--sequence",
        "sequence",
        multiple=True,
        metavar="COLUMN",
        help="The column with one value for each sequence; repeat it for more.",
    ),
    no_by=click.option("--no-by", is_flag=True, help="Take the file as one sequence."),
    time=click.option(
        "--time", metavar="COLUMN", help="The column of times; by default, the only one of dates."
    ),
    no_time=click.option("--no-time", is_flag=True, help="Take the rows as they come."),
    every=every_option,
    day_first=click.option("--day-first", is_flag=True, help="01/02/2024 is in February."),
    month_first=click.option("--month-first", is_flag=True, help="01/02/2024 is in January."),
)


def step_keywords(stepping: Mapping[str, Any]) -> dict[str, Any]:
    """What `step_options` gathered, as the keywords of Python."""
    keywords = {"by" if name == "sequence" else name: value for name, value in stepping.items()}
    for name, opposite in {"by": "no_by", "time": "no_time", "day_first": "month_first"}.items():
        if keywords.pop(opposite, False):
            if name in keywords:
                raise click.UsageError(
                    f"Choose one of --{name} and --{opposite}.".replace("_", "-")
                )
            keywords[name] = False
    return keywords


def is_over_time(model: object) -> bool:
    """Whether this is a model over time. Asking this way imports none of them."""
    return hasattr(model, "tracker")


def open_time_model(source: str) -> Any:
    """The model over time in a file, or the example of that name."""
    if not is_over_time(model := open_model(source)):
        raise ModelError(
            f"{source} holds a {type(model).__name__}; this command takes an HMM, a Kalman model, "
            "a DynamicNet or a MarkovChain."
        )
    return model


def refuse_unused(call: Callable[..., Any], what: str, options: Mapping[str, Any]) -> None:
    """Refuse an option that stands for a keyword which this call does not take."""
    parameters = signature(call).parameters
    takes_tables = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    known = parameters.keys() | (SequenceReadOptions.__optional_keys__ if takes_tables else ())
    if unused := sorted(options.keys() - known):
        raise click.UsageError(f"--{unused[0].replace('_', '-')} does not apply to {what}.")


def headed(
    path: FilePath, column: str, name: str, options: Mapping[str, Any]
) -> tuple["Cases", "Cases"]:
    """A table in which `column` goes by the `name` that a model reads, and the table as it is."""
    from priory.core.labels import Labels
    from priory.data.side_columns import Revisited
    from priory.data.source import open_cases

    opening = {key: options[key] for key in ("sheet", "decimal") if key in options}
    cases = open_cases(path, keep_empty_rows=True, expected=[column], **opening)
    table, headings = Revisited(cases), Labels(dict.fromkeys(cases.columns), are_states=False)
    if (position := headings.find(column)) is None:
        raise DataError(str(headings.unknown(column, f"a column of {path}")))
    renamed = {headings.labels[position]: name}
    if (rival := headings.find(name)) is not None and rival != position:
        renamed[headings.labels[rival]] = f"{name} (not read)"
    table.columns = tuple(renamed.get(heading, heading) for heading in cases.columns)
    return table, cases
