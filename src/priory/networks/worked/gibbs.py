"""One step of Gibbs sampling, and a whole run in summary."""

from contextlib import suppress
from typing import Any

import numpy as np

from priory.core.factor import Factor
from priory.core.tabulation import assigned
from priory.display.formulas import math
from priory.display.worked import Worked, require, step
from priory.display.working import equation, grid, times
from priory.inference.factorisation import Network
from priory.inference.sampling.draws import draw
from priory.inference.sampling.methods import Gibbs
from priory.inference.sampling.replay import blanket_terms
from priory.networks.worked.question import Question
from priory.networks.worked.replays import read_states
from priory.networks.worked.sampling import as_counted, seeded
from priory.runtime.errors import ModelError, TooLarge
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
    states = read_states(network, question.observed, state, set(blanket), "The state")
    if wrong := [v for v, seen in question.observed.items() if states[v] != seen]:
        raise ModelError(
            f"The state disagrees with the finding on {listing(question.named(wrong))}. Correct it."
        )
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
            f"Redraw {axis.name} given all the others. Only the tables that mention it matter, "
            f"and so only its Markov blanket: {listing(members, 20) or 'nothing'}.",
            equation(local.symbol, math("α {}", times(symbols))),
        ),
        step("Products", grid((axis.name, "Entries", "Product"), rows)),
        last,
    )
    return Worked(steps, answer)


def explain_gibbs(question: Question, method: Gibbs) -> Worked:
    """What the chains do, one step as an example, and the query's own estimate."""
    estimate, seed = seeded(question, method)
    network = question.network
    steps = [
        step(
            "Question",
            f"Estimate {question.symbol} by Gibbs sampling, from the seed {seed}. A sweep redraws "
            "each variable that is not observed, given the others; variables that are tied "
            f"together are redrawn together. Each of {method.chains:,} chains discards "
            f"{method.burn_in:,} sweeps, and then they count {method.n:,} in all.",
        )
    ]
    hidden = [v for v in question.targets if v not in question.observed]
    with suppress(TooLarge):  # The example needs one exact draw.
        if hidden:
            codes = draw(network, question.findings, 1, seed)[:, 0].tolist()
            state = {v.name: v.states[i] for v, i in zip(network.variables, codes, strict=False)}
            example = explain_gibbs_step(Question(network, question.findings, hidden[:1]), state)
            note = "The step below starts from a state drawn from the posterior, as an example."
            steps = [step(steps[0].title, *steps[0].blocks, note), *example.steps]
    steps.append(step("Estimate and its error", *estimate.blocks()))
    return Worked(tuple(steps), as_counted(estimate, method.n))
