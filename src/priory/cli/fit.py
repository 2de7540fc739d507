"""`priory fit`, and the options and output that it shares with `priory learn`."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import typer

import priory as pr
from priory.cli.arguments import open_model
from priory.core.errors import FormatError
from priory.core.progress import notify

CasesArgument = Annotated[
    str,
    typer.Argument(metavar="CASES", help="A CSV, TSV or Parquet file with a row for each case."),
]
OutputOption = Annotated[
    str | None,
    typer.Option(
        "--output",
        "-o",
        metavar="FILE",
        help="The model file to write, in place of TOML on standard output.",
    ),
]
PseudoCountOption = Annotated[float, typer.Option(help="A count to add to every cell.")]
WeightsOption = Annotated[
    str | None, typer.Option(metavar="COLUMN", help="How many cases each row stands for.")
]
MissingOption = Annotated[
    list[str] | None,
    typer.Option(metavar="TEXT", help='A cell that means "not observed", not NA, N/A, ? and *.'),
]
StatesOption = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME=A,B", help="A variable's states in order, or NAME=3 for 0, 1, 2."),
]
BinsOption = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME=4",
        help="Cut a column at quantiles, or at edges with NAME=2.5,10 (one edge: NAME=10,). "
        "A number alone cuts every column that has too many values.",
    ),
]
SeedOption = Annotated[int, typer.Option(help="The seed of all random choices.")]


def fit(
    model: Annotated[
        str,
        typer.Argument(
            metavar="MODEL",
            help='A model file, the name of a bundled example, or arcs such as "A->B->C, A->D".',
        ),
    ],
    cases: CasesArgument,
    output: OutputOption = None,
    pseudo_count: PseudoCountOption = 0,
    prior_weight: Annotated[
        float, typer.Option(help="Count each row of the model's tables as this many cases.")
    ] = 0,
    weights: WeightsOption = None,
    missing: MissingOption = None,
    states: StatesOption = None,
    bins: BinsOption = None,
    max_iterations: Annotated[int | None, typer.Option(help="The most that EM may take.")] = None,
    tolerance: Annotated[
        float | None, typer.Option(help="Stop EM when less log-likelihood than this is left.")
    ] = None,
    restarts: Annotated[int | None, typer.Option(help="Starts, for hidden variables.")] = None,
    seed: SeedOption = 0,
) -> None:
    """Fit a network's tables to a table of cases."""
    is_arcs = "->" in model and not os.path.exists(model)
    structure = read_graph([model]) if is_arcs else open_model(model, pr.BayesNet)
    em: dict[str, Any] = {"max_iterations": max_iterations, "restarts": restarts}
    em = {name: value for name, value in em.items() if value is not None}
    options = reading_options(weights, missing, states, bins) | em
    with model_file(output) as path:
        net = pr.fit(
            structure, cases, pseudo_count, prior_weight, tolerance=tolerance, seed=seed, **options
        )
        pr.save(net, path)
    report(net.fit_report)


def read_graph(texts: Sequence[str]) -> "pr.Graph":
    """The graph of texts such as "A->B->C, D"."""
    chains = _chains(texts)
    return pr.Graph(read_arcs(texts), [name for chain in chains for name in chain])


def read_arcs(texts: Sequence[str]) -> list[tuple[str, str]]:
    """The arcs in texts such as "A->B->C, A->D"."""
    return [arc for chain in _chains(texts) for arc in pairwise(chain)]


def reading_options(
    weights: str | None, missing: list[str] | None, states: list[str] | None, bins: list[str] | None
) -> dict[str, Any]:
    """The keywords that say how to read the cases."""
    is_one_count = bins and len(bins) == 1 and bins[0].isdecimal()
    return {
        "weights": weights,
        "missing": missing or None,
        "states": _by_name(states, "--states"),
        "bins": int(bins[0]) if bins and is_one_count else _by_name(bins, "--bins"),
    }


@contextmanager
def model_file(output: str | None) -> Iterator[str]:
    """The path to save to. One that cannot be written is refused before any long work."""
    if output and not os.path.isdir(os.path.dirname(output) or "."):
        raise FormatError("Its folder does not exist. Create it first.", output)
    with TemporaryDirectory(prefix="priory-") as folder:
        trial = os.path.join(folder, os.path.basename(output or "model.toml"))
        try:
            pr.save(pr.BayesNet({"A": 0.5}), trial, numbered=".uai" in trial.lower())
        except FormatError as fault:
            fault.file = output
            raise
        yield output or trial
        if not output:
            with open(trial, encoding="utf-8") as file:
                print(file.read(), end="")


def report(result: object) -> None:
    """Show something that is not the result itself, on standard error."""
    for line in str(result).splitlines():
        notify(line)


def _chains(texts: Sequence[str]) -> list[list[str]]:
    chains = (chain for text in texts for chain in text.split(",") if chain.strip())
    return [[name.strip() for name in chain.split("->")] for chain in chains]


def _by_name(texts: Sequence[str] | None, option: str) -> dict[str, Any] | None:
    given: dict[str, Any] = {}
    for text in texts or ():
        name, mark, value = text.partition("=")
        if not mark:
            raise typer.BadParameter(f"write {text!r} as NAME=COUNT or NAME=A,B", param_hint=option)
        parts = [part.strip() for part in value.split(",") if part.strip()]
        given[name] = int(value) if value.strip().isdecimal() else parts
    return given or None
