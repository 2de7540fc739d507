"""One step of Gibbs sampling."""

from typing import Any

import numpy as np

from priory.core.factor import Factor
from priory.core.tabulation import assigned, headings
from priory.display.formulas import joined, math
from priory.display.notation import phrase
from priory.display.worked import Worked, require, step
from priory.display.working import equation, grid, times
from priory.inference.factorisation import Network
from priory.inference.sampling.replay import blanket_terms
from priory.networks.worked.question import Question
from priory.networks.worked.replays import read_states
from priory.runtime.errors import ModelError
from priory.runtime.wording import listing

_MOST_TABLES = 1_000


def explain_gibbs_step(question: Question, state: Any) -> Worked:
    """The distribution that one variable is redrawn from, given the states of the others."""
    network = question.network
    if len(question.targets) != 1:
        raise ModelError("A Gibbs step redraws one variable. Name only that one.")
    (target,), (axis,) = question.targets, question.axes
    if target in question.observed:
        raise ModelError(f"{axis.name} is observed, so it is never redrawn. Name another variable.")
    tables = [table for table, scope in enumerate(network.scopes) if target in scope]
    require(len(tables), _MOST_TABLES, "tables that mention the variable")
    blanket = sorted({v for table in tables for v in network.scopes[table]} - {target})
    states = read_current_state(question, state, set(blanket))
    others = {v: states[v] for v in blanket}
    if isinstance(network, Network):
        terms = blanket_terms(network, target, others)
    else:
        terms = {table: network.factor_given(table, others, True).array for table in tables}
    symbols, arrays = [question.table_symbol(t, others) for t in terms], list(terms.values())
    if target in question.findings:
        symbol, factor = question.weights(target)
        symbols, arrays = [*symbols, symbol], [*arrays, factor.array]
    product = Factor.from_array((axis,), np.prod(arrays, axis=0)).array
    if not product.any():
        raise ModelError(f"No state of {axis.name} is possible beside the others. Change one.")

    local = Question(network, others, [target])
    members = assigned([network.variables[v] for v in blanket], others.values())
    rows = [(own, times(a[i] for a in arrays), product[i]) for i, own in enumerate(axis.states)]
    last, answer = local.normalise(product, "Product")
    steps = (
        step(
            "A Gibbs step",
            phrase(
                "Redraw {} given all the others. Only the tables that mention it matter, and so "
                "only its Markov blanket: {}.",
                axis.name,
                joined(", ", members or ["nothing"], 20),
            ),
            equation(local.symbol, math("α {}", times(symbols))),
        ),
        step("Products", grid((*headings([axis]), "Entries", "Product"), rows)),
        last,
    )
    return Worked(steps, answer)


def read_current_state(question: Question, state: Any, needed: set[int]) -> dict[int, int]:
    """The findings, and the user's state for at least the variables needed."""
    states = read_states(question.network, question.observed, state, needed, "The state")
    if wrong := [v for v, seen in question.observed.items() if states[v] != seen]:
        raise ModelError(
            f"The state disagrees with the finding on {listing(question.named(wrong))}. Correct it."
        )
    return states
