"""How far an answer could move: the same question, put to draws from the tables' posterior."""

from collections.abc import Callable, Sequence

import numpy as np

from priory.core.findings import Findings, finding_weights, read_event
from priory.core.numbers import read_count, read_number
from priory.core.table import Table
from priory.inference.exact import questions as exact
from priory.inference.exact.engine import engine_of
from priory.inference.factorisation import Factorisation, Network
from priory.runtime.arrays import Floats
from priory.runtime.errors import ModelError
from priory.runtime.progress import progress
from priory.runtime.wording import listing

_JEFFREYS = 0.5
_DRAWS_A_TAIL, _FEWEST_DRAWS, _MOST_DRAWS = 100, 2000, 20_000

Answerer = Callable[[np.random.Generator], float]


def credible_interval(
    model: Factorisation, findings: Findings, variable: str, state: object, level: float, seed: int
) -> tuple[float, float]:
    """The central interval that holds P(variable = state | findings) with probability `level`."""
    level = float(read_number(level, "The level"))
    if not 0 < level < 1:
        raise ModelError(f"The level must lie between 0 and 1, such as 0.95, not {level:g}.")
    generator = np.random.default_rng(read_count(seed or 0, "The seed"))
    event = read_event(model.names, model.variables, {variable: state})
    if not isinstance(model, Network) or not any(table.support for table in model.tables):
        raise ModelError(
            "An interval needs the counts behind the tables, and this network has none. Fit it to "
            "data, and save it as .toml or .json: other formats do not keep counts."
        )
    relevant = sorted(model.graph.with_ancestors([*event, *findings]))
    answer = _discrete_answerer(model, findings, event, _fitted(model, relevant))
    tail = (1 - level) / 2
    answers = np.empty(int(np.clip(_DRAWS_A_TAIL / tail, _FEWEST_DRAWS, _MOST_DRAWS)))
    with progress("Drawing tables", len(answers)) as show:
        for done in range(len(answers)):
            answers[done] = answer(generator)
            show(done)
    low, high = np.quantile(answers, (tail, 1 - tail)).clip(0, 1).tolist()
    return low, high


def _fitted(network: Network, variables: Sequence[int]) -> list[int]:
    """Those whose tables came from data. The rest are taken as known."""
    supports = {v: support for v in variables if (support := network.tables[v].support)}
    if unseen := [network.names.labels[v] for v, own in supports.items() if not own.cases.any()]:
        raise ModelError(
            f"No case was counted whole for the table of {listing(unseen)}, as with a hidden "
            "variable or a noisy table, so counts cannot say how far the answer could move. "
            "Keep such a table as known, with fixed=."
        )
    return list(supports)


def _concentrations(table: Table) -> Floats:
    """The parameters of each row's Dirichlet posterior."""
    assert table.support
    cases, prior = table.support
    return table.probabilities * (cases[..., None] + prior) + (0 if prior else _JEFFREYS)


def _gammas(generator: np.random.Generator, concentrations: Floats) -> Floats:
    """Draws that are Dirichlet once each row is normalised. Only a concentration of 0 gives 0."""
    drawn = generator.standard_gamma(concentrations)
    return np.maximum(drawn, np.finfo(float).tiny * (concentrations > 0))


def _discrete_answerer(
    network: Network, findings: Findings, event: Findings, fitted: Sequence[int]
) -> Answerer:
    """One plan serves every draw, since only the tables' values change."""
    ((target, finding),) = event.items()
    wanted = finding_weights(finding, len(network.variables[target]))
    engine, parameters = engine_of(network), network.parameters
    problem = exact.joint_problem(engine, findings, [target])
    plan, is_drawn = engine.plan(problem), parameters.of_nodes(fitted)
    tables = [_concentrations(network.tables[v]) for v in fitted]
    concentrations = np.concatenate([*tables, []], axis=None)

    def answer(generator: np.random.Generator) -> float:
        vector = parameters.given.copy()
        vector[is_drawn] = _gammas(generator, concentrations)
        vector /= parameters.spread(parameters.row_sums(vector))
        drawn = engine.with_values(parameters.values(vector))
        return float(exact.joint_by(drawn, plan, problem, findings, [target]) @ wanted)

    return answer
