"""`--given` and `--evidence`: findings that are typed, and findings in a file."""

import math
from collections.abc import Sequence
from typing import Any

import click

import priory as pr
from priory.core.labels import Labels

given_option = click.option(
    "--given",
    "-g",
    multiple=True,
    metavar="NAME=STATE",
    help="A finding; repeat it for more. NAME=A,B means one of those states, and "
    "NAME=A:0.7,B:0.3 is a likelihood.",
)
evidence_option = click.option(
    "--evidence", metavar="FILE", help="Apply the findings stored in this file."
)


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


def _read(model: Any, names: Labels, text: str) -> tuple[str, object]:
    # Names and states may hold "=" themselves, as in "Age=>=65".
    splits = [(text[:i], text[i + 1 :]) for i, mark in enumerate(text) if mark == "="]
    if not splits:
        raise click.BadParameter(f"write {text!r} as NAME=STATE", param_hint="--given")
    name, value = next((s for s in splits if names.find(s[0]) is not None), splits[0])
    return name, _finding(Labels(model.states(name)), value)


def _finding(states: Labels, text: str) -> object:
    if "," not in text or states.find(text) is not None:
        return text
    parts = text.split(",")
    if all(":" in part and states.find(part) is None for part in parts):
        return pr.Likelihood(
            {state: weight for state, _, weight in (p.rpartition(":") for p in parts)}
        )
    return parts
