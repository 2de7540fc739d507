"""The part of `priory fit` that is for models over time."""

import os
from collections.abc import Callable, Sequence
from typing import Any

import click

import priory as pr
from priory.cli.steps import gathering, headed, inputs_option, is_over_time, refuse_unused
from priory.data.frame_types import SequenceReadOptions
from priory.runtime.errors import DataError, ModelError
from priory.runtime.whole_files import FilePath
from priory.runtime.wording import listing

_KINDS = ("hmm", "chain", "structural")
_SENSORS = click.Choice(["categorical", "gaussian", "poisson"], case_sensitive=False)

time_model_options = gathering(
    "shaping",
    free=click.option(
        "--free", multiple=True, metavar="PART", help="A part of a Kalman model to learn too."
    ),
    scaled=click.option(
        "--scaled", multiple=True, metavar="PART", help="A noise to learn only the size of."
    ),
    inputs=inputs_option,
    readings=click.option(
        "--readings", metavar="COLUMN", help="The one column to learn from, for a new model."
    ),
    emission=click.option("--emission", type=_SENSORS, help="The kind of a new HMM's one sensor."),
    sensors=click.option(
        "--sensors",
        "--sensor",
        multiple=True,
        metavar="COLUMN[=KIND]",
        help="A new HMM's sensor, perhaps categorical, gaussian or poisson; repeat it for more.",
    ),
    labels=click.option(
        "--labels", metavar="COLUMN", help="The column of a new HMM's states, if they are known."
    ),
    left_to_right=click.option(
        "--left-to-right", is_flag=True, help="A new HMM's states only move on."
    ),
    slope=click.option("--slope", is_flag=True, help="Give a structural model a slope."),
    seasons=click.option(
        "--seasons", type=click.IntRange(2), metavar="N", help="Give it a season of N steps."
    ),
)


def is_new_kind(model: str) -> bool:
    """Whether MODEL names a kind of model to learn from nothing."""
    return model.lower() in _KINDS and not os.path.isfile(model)


def refit(model: Any, data: FilePath, options: dict[str, Any]) -> Any:
    """A time model, fitted from its present numbers. The options are those that were given."""
    kind = type(model).__name__
    if not is_over_time(model):
        raise ModelError(f"This command fits a BayesNet or a model over time, not a {kind}.")
    if isinstance(model, pr.MarkovChain):
        return _chain(data, options | {"states": list(model.states)})
    return _call(model.fit, f"this {kind}", data, options)


def learn_new(
    kind: str, data: FilePath, states: Sequence[str], seed: int, options: dict[str, Any]
) -> Any:
    """A new HMM, chain or structural model. `states` are the texts of `--states`."""
    if states:
        names = [name.strip() for text in states for name in text.split(",") if name.strip()]
        is_count = len(names) == 1 and names[0].isdecimal()
        options = options | {"states": int(names[0]) if is_count else names}
    if kind.lower() == "hmm":
        return _hmm(data, seed, options)
    return _chain(data, options) if kind.lower() == "chain" else _structural(data, options)


def _hmm(data: FilePath, seed: int, options: dict[str, Any]) -> Any:
    kinds = dict(_sensor(text) for text in options.pop("sensors", ()))
    emission = _kind(options.pop("emission")) if "emission" in options else None
    column = options.pop("readings", None)
    if kinds and (emission or column):
        raise click.UsageError("Give each sensor with --sensor, or the only one with --emission.")
    kinds = {column: emission} if column else kinds
    options |= {"sensors": kinds} if kinds else {"emission": emission}
    if "labels" in options:
        return _call(pr.HMM.count, "an HMM with --labels", data, options)
    if "states" not in options:
        raise click.UsageError("Say how many states to learn: --states 3, or --states low,high.")
    return _call(pr.HMM.learn, "a new HMM", data, options | {"seed": seed})


def _chain(data: FilePath, options: dict[str, Any]) -> Any:
    from priory.temporal.channels import header_advice
    from priory.temporal.transitions import STATE

    named = options.pop("readings", None)
    if named is None and STATE.lower() in map(str.lower, _columns(data, options)):
        return _call(pr.MarkovChain.fit, "a chain", data, options)
    column = named or _only_column(data, options)
    table = headed(data, column, STATE, options)[0]
    chain = _call(pr.MarkovChain.fit, "a chain", table, options)
    if named is None and column in map(str, chain.states):
        raise DataError(header_advice(data))
    return chain


def _structural(data: FilePath, options: dict[str, Any]) -> Any:
    column = options.pop("readings", None) or _only_column(data, options)
    shape = {name: options.pop(name) for name in ("slope", "seasons") if name in options}
    start = pr.Kalman.structural(**shape, readings=[column])
    return _call(start.fit, "a structural model", data, options)


def _call(fit: Callable[..., Any], what: str, data: Any, options: dict[str, Any]) -> Any:
    refuse_unused(fit, what, options)
    return fit(data, **options)


def _columns(data: FilePath, options: dict[str, Any]) -> list[str]:
    """The columns that are not excluded, and are neither times nor the names of sequences."""
    from priory.temporal.channels import Channels
    from priory.temporal.reader import Reader

    reading = {
        k: value for k, value in options.items() if k in SequenceReadOptions.__optional_keys__
    }
    return Reader(Channels([]), **reading).headings(data) or []


def _only_column(data: FilePath, options: dict[str, Any]) -> str:
    from priory.core.labels import number_key
    from priory.temporal.channels import header_advice

    columns = _columns(data, options)
    if len(columns) != 1:
        raise DataError(
            f"{data} has the columns {listing(columns)} to learn from. Name one with --readings."
            if columns
            else f"{data} has no column of readings."
        )
    if number_key(columns[0]) is not None:
        raise DataError(header_advice(data))
    return columns[0]


def _sensor(text: str) -> tuple[str, Any]:
    column, mark, kind = text.rpartition("=")
    if not mark:
        return text, None
    if kind.strip().lower() not in _SENSORS.choices:
        reason = f"write {text!r} as COLUMN=KIND, with one of {', '.join(_SENSORS.choices)}"
        raise click.BadParameter(reason, param_hint="--sensor")
    return column, _kind(kind)


def _kind(name: str) -> Any:
    return getattr(pr, name.strip().capitalize())
