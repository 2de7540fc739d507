"""`priory fit`, and the options and output that it shares with `priory learn`."""

import os
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from tempfile import TemporaryDirectory
from typing import Any

import click

import priory as pr
from priory.cli.fit_over_time import is_new_kind, learn_new, refit, time_model_options
from priory.cli.options import (
    F,
    argument,
    as_file,
    cases_argument,
    is_arcs,
    open_model,
    table_options,
)
from priory.cli.steps import refuse_unused, step_keywords, step_options, those_set
from priory.runtime.errors import FormatError
from priory.runtime.progress import notify
from priory.runtime.wording import printable

model_file_option = click.option(
    "--output",
    "-o",
    metavar="FILE",
    help="The model file to write, in place of TOML on standard output.",
)
weights_option = click.option(
    "--weights", metavar="COLUMN", help="How many cases each row stands for."
)
states_option = click.option(
    "--states",
    multiple=True,
    metavar="NAME=A,B",
    help="A variable's states in order, NAME=3 for 0, 1, 2, or NAME=gaussian if it is "
    "continuous. For a new HMM or chain, leave out NAME=.",
)
bins_option = click.option(
    "--bins",
    multiple=True,
    metavar="NAME=4",
    help="Cut a column at quantiles, or at edges with NAME=2.5,10 (one edge: NAME=10,). A "
    "number alone cuts every measurement.",
)
seed_option = click.option("--seed", type=int, default=0, help="The seed of all random choices.")


def learning_options(command: F) -> F:
    """The options that say how to read a table and its columns, and the seed."""
    return weights_option(table_options(states_option(bins_option(seed_option(command)))))


@click.command
@argument(
    "model",
    help='A model file, a bundled example, arcs such as "A->B->C, A->D"; or hmm, chain or '
    "structural, for a new model over time.",
)
@cases_argument
@model_file_option
@click.option("--pseudo-count", type=float, default=0, help="A count to add to every cell.")
@click.option(
    "--prior-weight",
    type=float,
    default=0,
    help="Count each row of the model's tables as this many cases.",
)
@click.option("--fixed", multiple=True, metavar="NAME", help="Keep this part as it is.")
@weights_option
@table_options
@states_option
@bins_option
@click.option("--max-iterations", type=int, help="The most that EM may take.")
@click.option("--tolerance", type=float, help="Stop EM when less log-likelihood than this is left.")
@click.option("--restarts", type=int, help="Starts, for hidden variables.")
@seed_option
@step_options
@time_model_options
def fit(
    model: str,
    cases: str,
    output: str | None,
    pseudo_count: float,
    prior_weight: float,
    fixed: Sequence[str],
    weights: str | None,
    states: Sequence[str],
    bins: Sequence[str],
    max_iterations: int | None,
    tolerance: float | None,
    restarts: int | None,
    seed: int,
    stepping: dict[str, Any],
    shaping: dict[str, Any],
    **reading: Any,
) -> None:
    """Fit a model's numbers to a table of cases.

    For a model over time, each row is a step. Arcs such as "A[-1]->A" make a dynamic network.
    """
    is_new = is_new_kind(model)
    structure = None if is_new else read_graph([model]) if is_arcs(model) else open_model(model)
    em = {"max_iterations": max_iterations, "restarts": restarts, "tolerance": tolerance}
    priors = {"pseudo_count": pseudo_count or None, "prior_weight": prior_weight or None}
    columns = column_options(weights, () if is_new else states, bins)
    options = those_set(columns | reading | em | priors | {"fixed": fixed})
    over_time = step_keywords(stepping) | shaping
    with model_file(output) as path, as_file(cases) as data, _warning_last():
        if is_new:
            net = learn_new(model, data, states, seed, options | over_time)
        elif not isinstance(structure, pr.Graph | pr.BayesNet):
            net = refit(structure, data, options | over_time)
        else:
            is_dynamic = isinstance(structure, pr.Graph) and "[-1]" in model
            refuse_unused(lambda: None, "a network", shaping if is_dynamic else stepping | shaping)
            net = pr.fit(structure, data, seed=seed, **options, **over_time)
        pr.save(net, path)
        report(net.fit_report)
        net.fit_report.warn_unless_converged()


def read_graph(texts: Sequence[str]) -> "pr.Graph":
    """The graph of texts such as "A->B->C, D"."""
    chains = _chains(texts)
    return pr.Graph(read_arcs(texts), [name for chain in chains for name in chain])


def read_arcs(texts: Sequence[str]) -> list[tuple[str, str]]:
    """The arcs in texts such as "A->B->C, A->D"."""
    return [arc for chain in _chains(texts) for arc in pairwise(chain)]


def column_options(
    weights: str | None,
    states: Sequence[str],
    bins: Sequence[str],
) -> dict[str, Any]:
    """The keywords that say what columns become."""
    is_one_count = bins and len(bins) == 1 and bins[0].isdecimal()
    return {
        "weights": weights,
        "states": _declared(_by_name(states, "--states")),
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


@contextmanager
def _warning_last() -> Iterator[None]:
    """Show warnings once each, after everything else, and without Python's file and line."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        yield
    for message in dict.fromkeys(str(warning.message) for warning in caught):
        print("priory: warning:", printable(message), file=sys.stderr)


def _chains(texts: Sequence[str]) -> list[list[str]]:
    chains = (chain for text in texts for chain in text.split(",") if chain.strip())
    return [[name.strip() for name in chain.split("->")] for chain in chains]


def _declared(states: dict[str, Any] | None) -> dict[str, Any] | None:
    gaussian = (["gaussian"], ["Gaussian"])
    return states and {
        name: pr.Gaussian if own in gaussian else own for name, own in states.items()
    }


def _by_name(texts: Sequence[str], option: str) -> dict[str, Any] | None:
    given: dict[str, Any] = {}
    for text in texts:
        name, mark, value = text.partition("=")
        if not mark:
            raise click.BadParameter(f"write {text!r} as NAME=COUNT or NAME=A,B", param_hint=option)
        parts = [part.strip() for part in value.split(",") if part.strip()]
        given[name] = int(value) if value.strip().isdecimal() else parts
    return given or None
