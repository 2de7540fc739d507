"""The arguments, options and output that the commands share."""

import json
import math
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any, TypeVar

import click

import priory as pr
from priory.core.labels import Labels, number_key
from priory.core.variable import Names
from priory.display.blocks import Block
from priory.display.text import to_text
from priory.runtime.errors import ModelError
from priory.runtime.whole_files import FilePath

if TYPE_CHECKING:
    from priory.display.notation import Notation
    from priory.display.worked import Worked

F = TypeVar("F", bound=Callable[..., Any])

_NOTATION = "priory.notation"


class _Described(click.Argument):
    """An argument with a line of help, which Click has no keyword for before version 8.5."""

    def __init__(self, names: Sequence[str], description: str, **keywords: Any) -> None:
        super().__init__(names, **keywords)
        self.help = description

    def get_help_record(self, ctx: click.Context) -> tuple[str, str]:
        return self.metavar or self.human_readable_name, self.help or ""


def argument(name: str, *, help: str, **keywords: Any) -> Callable[[F], F]:
    """As `click.argument`, with a line of help."""

    def decorate(command: F) -> F:
        # Early versions of Click 8.1 forget `cls` once a decorator has been used.
        return click.argument(name, cls=_Described, description=help, **keywords)(command)

    return decorate


model_argument = argument("model", help="A model file, or the name of a bundled example.")
structure_argument = argument(
    "model", help='A model file, the name of a bundled example, or arcs such as "A->B, A->C".'
)
state_counts_option = click.option(
    "--states",
    multiple=True,
    metavar="[NAME=]COUNT",
    help="With arcs, how many states one variable has, or all have; 2 by default.",
)
cases_argument = argument(
    "cases", help="A CSV, TSV, Excel or Parquet file of cases, or - for standard input."
)
output_option = click.option(
    "--output",
    "-o",
    metavar="FILE",
    help="A CSV, TSV, Excel or Parquet file to write, in place of standard output.",
)
missing_option = click.option(
    "--missing",
    multiple=True,
    metavar="TEXT",
    callback=lambda context, option, texts: texts or None,
    help='A cell that means "not observed", in place of NA, N/A, ? and *; repeat it for more.',
)
sheet_option = click.option("--sheet", metavar="NAME", help="The sheet of a workbook to read.")
exclude_option = click.option(
    "--exclude",
    multiple=True,
    metavar="COLUMN",
    help="A column to pass over; repeat it for more.",
)
decimal_option = click.option(
    "--decimal",
    type=click.Choice([".", ","]),
    help="The decimal mark, where 1.234 could be read either way.",
)


def table_options(command: F) -> F:
    """The options that say how to read a table, named as the library's keywords are."""
    return missing_option(exclude_option(sheet_option(decimal_option(command))))


json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, with every digit.")
given_option = click.option(
    "--given",
    "-g",
    multiple=True,
    metavar="NAME=STATE",
    help="A finding; repeat it for more. NAME=A,B means one of those states, "
    "NAME=1.5 is a number, NAME=20..60 or NAME=70.. is a range, "
    "and NAME=A:0.7,B:0.3 is a likelihood.",
)
evidence_option = click.option(
    "--evidence", metavar="FILE", help="Apply the findings stored in this file."
)
format_option = click.option(
    "--format",
    "form",
    type=click.Choice(["text", "markdown", "latex", "html"], case_sensitive=False),
    help="The form of --explain; text by default.",
)


def _keep_notation(context: click.Context, _: click.Parameter, texts: Sequence[str]) -> None:
    """Read --notation for `show_worked`, so that no command has to pass it on."""
    if not texts:
        return
    from priory.display.notation import Notation

    settings: dict[str, Any] = {}
    for word in ",".join(texts).lower().replace(" ", "").split(","):
        name, _mark, number = word.replace("-", "_").partition("=")
        if word in ("fractions", "signs"):
            settings[word] = True
        elif word in ("voi", "vpi"):
            settings["information"] = word.upper()
        elif name in ("decimals", "time_from") and number.isdecimal() and len(number) < 9:
            settings[name] = int(number)
        else:
            raise click.BadParameter(
                f"{word!r} is not one of fractions, decimals=N, time-from=1, signs and vpi"
            )
    try:
        context.meta[_NOTATION] = Notation(**settings)
    except ModelError as fault:
        raise click.BadParameter(str(fault)) from None


def _chosen_notation() -> "Notation | None":
    return click.get_current_context().meta.get(_NOTATION)


def explain_option(command: F) -> F:
    """Add --explain, and the --notation that goes with it."""
    notation = click.option(
        "--notation",
        multiple=True,
        metavar="WORD,...",
        expose_value=False,
        callback=_keep_notation,
        help="How --explain writes: fractions or decimals=N; time-from=1; signs, for +a; vpi.",
    )
    explain = click.option("--explain", is_flag=True, help="Show the steps, in exact fractions.")
    return explain(notation(command))


def is_arcs(source: str) -> bool:
    """Whether a command's model is a bare graph, such as "A->B, A->C"."""
    return "->" in source and not os.path.isfile(source)


def state_counts(graph: "pr.Graph", texts: Sequence[str]) -> dict[str, int]:
    """Each variable's number of states, from `--states 3` and `--states NAME=4`."""
    pairs = [part.rpartition("=") for text in texts for part in text.split(",")]
    counts: dict[str, int] = {}
    for name, _, count in sorted(pairs, key=lambda pair: bool(pair[0].strip())):
        if not count.strip().isdecimal() or len(count) > 20:
            raise click.BadParameter("write a COUNT, or NAME=COUNT", param_hint="--states")
        positions = graph.positions(name.strip()) or range(len(graph.variables))
        counts |= {graph.variables[v]: int(count) for v in positions}
    return counts


def read_names(names: Names, texts: Sequence[str]) -> list[str]:
    """The variables named. A state after "=" is passed over, since only the graph counts."""

    def is_name(text: str) -> bool:
        return names.find(text) is not None

    parts = [part for text in texts for part in ([text] if is_name(text) else text.split(","))]
    return [names.labels[names.index(p if is_name(p) else p.partition("=")[0])] for p in parts]


def open_model(source: str, *kinds: type) -> Any:
    """The model in a file, or else the example of that name. It must be one of `kinds`, if any."""
    is_file = os.path.isfile(source) or "." in source or os.sep in source
    model = pr.load(source) if is_file else pr.example(source)
    if kinds and not isinstance(model, kinds):
        wanted = " or a ".join(kind.__name__ for kind in kinds)
        raise ModelError(f"{source} holds a {type(model).__name__}; this command takes a {wanted}.")
    return model


def costs_by_name(texts: Sequence[str]) -> dict[str, str]:
    """Each `--cost NAME=COST`."""
    costs = {name: amount for name, _, amount in (text.rpartition("=") for text in texts)}
    if "" in costs or len(costs) < len(texts):
        raise click.BadParameter("write each once, as NAME=COST", param_hint="--cost")
    return costs


class _Piped(os.PathLike[str]):
    """The copy of a pipe, which messages call by what it holds and not by its path."""

    def __init__(self, path: str) -> None:
        self._path = path

    def __fspath__(self) -> str:
        return self._path

    def __str__(self) -> str:
        return "the input"


@contextmanager
def as_file(cases: str) -> Iterator[FilePath]:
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
        yield _Piped(path)


def show(blocks: Iterable[Block]) -> None:
    """Print a result as aligned text."""
    print(to_text(blocks))


def show_json(document: object) -> None:
    """Print a result as JSON."""
    print(as_json_text(document))


def as_json_text(document: object) -> str:
    """JSON has no infinity or NaN, so they become null."""
    return json.dumps(_finite(document), indent=2, ensure_ascii=False)


def _finite(document: object) -> object:
    if isinstance(document, dict):
        return {key: _finite(value) for key, value in document.items()}
    if isinstance(document, list | tuple):
        return list(map(_finite, document))
    return None if isinstance(document, float) and not math.isfinite(document) else document


def apply_findings(model: Any, given: Sequence[str], evidence: str | None) -> Any:
    """The model's belief after the findings, which may come in any order."""
    names = Labels(model.variables, are_states=False)
    typed = [_read(model, names, text) for text in given]
    stored = pr.load_evidence(evidence) if evidence else {}
    turns = {names.find(d.name): turn for turn, d in enumerate(getattr(model, "decisions", ()))}
    if not turns:
        belief = model.given(stored)
    else:  # Decisions are fixed in their order, and before what they lead to.
        belief = model.given()
        typed = sorted(
            [*stored.items(), *typed], key=lambda pair: turns.get(names.find(pair[0]), math.inf)
        )
    for name, value in typed:
        belief = belief.given({name: value})
    return belief


def read_target(model: Any, text: str) -> tuple[str, str | None]:
    """The variable in NAME or NAME=STATE, and any state."""
    names = Labels(model.variables, are_states=False)
    return _split(names, text) if "=" in text and names.find(text) is None else (text, None)


def _split(names: Labels, text: str) -> tuple[str, str]:
    # Names and states may hold "=" themselves, as in "Age=>=65".
    splits = [(text[:i], text[i + 1 :]) for i, mark in enumerate(text) if mark == "="]
    return next((split for split in splits if names.find(split[0]) is not None), splits[0])


def _read(model: Any, names: Labels, text: str) -> tuple[str, object]:
    if "=" not in text:
        raise click.BadParameter(f"write {text!r} as NAME=STATE", param_hint="--given")
    name, value = _split(names, text)
    return name, _finding(Labels(model.states(name)), value)


def _finding(states: Labels, text: str) -> object:
    if states.find(text) is not None:
        return text
    ends = [end.strip() for end in text.split("..")]
    if len(ends) == 2 and any(ends) and all(number_key(end) is not None for end in ends if end):
        return pr.Between(*(float(end) if end else None for end in ends))
    if "," not in text:
        return text
    parts = text.split(",")
    if all(":" in part and states.find(part) is None for part in parts):
        return pr.Likelihood(
            {state: weight for state, _, weight in (p.rpartition(":") for p in parts)}
        )
    return parts


def check_explain(explain: bool, form: str | None, **others: object) -> None:
    """Refuse --format or --notation alone, and --explain beside any of these that is set."""
    for name, chosen in (("--format", form), ("--notation", _chosen_notation())):
        if chosen is not None and not explain:
            raise click.BadParameter("it goes with --explain", param_hint=name)
    for name, value in others.items():
        if explain and value:
            raise click.BadParameter(f"it cannot go with --{name}", param_hint="--explain")


def show_worked(form: str | None, *solutions: "Worked") -> None:
    """Print solutions as one document."""
    from priory.display.worked import Worked

    whole = Worked(tuple(step for solution in solutions for step in solution.steps), None)
    print(getattr(whole, form or "text")(_chosen_notation()))
