"""The options that choose a method of inference."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

import priory as pr
from priory.cli.options import F

if TYPE_CHECKING:
    from priory.core.distribution import Distribution
    from priory.inference.method import Method

METHODS = (
    *("exact", "anytime", "enumeration", "elimination"),
    *("rejection", "likelihood-weighting", "gibbs"),
)


class MethodName(click.Choice):  # type: ignore[type-arg]  # Generic only from Click 8.2.
    """Takes a method in any letter case, with a hyphen, an underscore or neither."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        """The method's own name."""
        names = {name.replace("-", ""): name for name in METHODS} | {"lw": "likelihood-weighting"}
        letters = "".join(filter(str.isalpha, value)).lower()
        return str(super().convert(names.get(letters, value), param, ctx))


seconds_option: Callable[[F], F] = click.option(
    "--seconds",
    type=click.FloatRange(0, min_open=True),
    help="How long --method anytime may take over a question; 10 by default.",
)
seed_option: Callable[[F], F] = click.option(
    "--seed", type=click.IntRange(0), help="The seed of an estimate's draws."
)


def anytime_options(command: F) -> F:
    """Add --method, which is exact or anytime, and --seconds."""
    method = click.option(
        "--method",
        default="exact",
        type=MethodName(METHODS[:2]),
        help="anytime is exact where it can be in --seconds, and otherwise estimates.",
    )
    return method(seconds_option(command))


def anytime(name: str, seconds: float | None, seed: int | None) -> "Method[Distribution] | None":
    """`Anytime`, if that is the method named."""
    if name == "anytime":
        return pr.Anytime(seed=seed) if seconds is None else pr.Anytime(seconds, seed)
    if seconds is not None:
        raise click.BadParameter("it goes with --method anytime", param_hint="--seconds")
    return None
