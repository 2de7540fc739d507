"""How far an answer could move: the same question, put to draws from the tables' posterior."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from priory.core.findings import Findings, finding_weights, read_event
from priory.core.gaussian import GaussianTable
from priory.core.numbers import read_count, read_number
from priory.core.table import Table
from priory.inference.exact import questions as exact
from priory.inference.exact.automatic import EXACT
from priory.inference.exact.engine import engine_of
from priory.inference.factorisation import Factorisation, Network
from priory.networks.belief import Belief
from priory.runtime.arrays import Floats
from priory.runtime.errors import ImpossibleEvidence, ModelError
from priory.runtime.progress import progress
from priory.runtime.wording import listing

_JEFFREYS, _COLLINEAR = 0.5, 1e-10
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
    fitted, tail = _fitted(model, relevant), (1 - level) / 2
    draws = int(np.clip(_DRAWS_A_TAIL / tail, _FEWEST_DRAWS, _MOST_DRAWS))
    if model.continuous:  # Each draw is then a new network, and costs far more.
        answer = _mixed_answerer(model, findings, {variable: state}, relevant, fitted)
        draws //= 4
    else:
        answer = _discrete_answerer(model, findings, event, fitted)
    answers = np.empty(draws)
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


def _mixed_answerer(
    network: Network,
    findings: Findings,
    event: Mapping[str, object],
    relevant: Sequence[int],
    fitted: Sequence[int],
) -> Answerer:
    from priory.inference.continuous.method import EXACT_MIXED

    tables, prior = {v: network.tables[v] for v in relevant}, Belief(network, {}, EXACT_MIXED)
    findings = {relevant.index(v): finding for v, finding in findings.items()}
    drawers = {
        v: _regression_drawer(prior, table)
        if isinstance(table := tables[v], GaussianTable)
        else partial(_drawn_table, table, _concentrations(table))
        for v in fitted
    }

    def answer(generator: np.random.Generator) -> float:
        drawn = tables | {v: draw(generator) for v, draw in drawers.items()}
        part = Network(drawn.values())
        return Belief(part, findings, EXACT_MIXED if part.continuous else EXACT).probability_of(
            event
        )

    return answer


def _drawn_table(table: Table, concentrations: Floats, generator: np.random.Generator) -> Table:
    gammas = _gammas(generator, concentrations)
    return table.with_parameters([gammas / gammas.sum(axis=-1, keepdims=True)])


def _regression_drawer(
    prior: Belief, table: GaussianTable
) -> Callable[[np.random.Generator], Table]:
    """The posterior of each regression under the reference prior, which is Student's t."""
    assert table.support
    cases, count = np.maximum(table.support.cases, 1), len(table.continuous_parents)
    centres, roots = _designs(prior, table)

    def draw(generator: np.random.Generator) -> Table:
        variances = table.variances * cases / generator.chisquare(np.maximum(cases - count - 1, 1))
        errors = generator.standard_normal((*table.shape, count + 1))
        errors *= np.sqrt(variances / cases)[..., None]
        tilts = (roots @ errors[..., 1:, None])[..., 0]
        intercepts = table.intercepts + errors[..., 0] - (tilts * centres).sum(axis=-1)
        return table.with_parameters((intercepts, table.slopes + tilts, variances))

    return draw


def _designs(prior: Belief, table: GaussianTable) -> tuple[Floats, Floats]:
    """In each cell, the continuous parents' mean and a root of their precision, as the network has
    them. They stand in for the data's own, which are not kept."""
    parents, axes = table.continuous_parents, table.discrete_parents
    means, roots = np.zeros(table.slopes.shape), np.zeros((*table.slopes.shape, len(parents)))
    for cell in product(*map(range, table.shape)) if parents else ():
        given = {axis.name: axis.states[i] for axis, i in zip(axes, cell, strict=True)}
        try:
            found: Any = prior.given(given).query(*parents)
        except ImpossibleEvidence:
            found = prior.query(*parents)
        covariance = np.array(found.covariance if len(parents) > 1 else [[found.variance]])
        scales = np.sqrt(np.where(covariance.diagonal() > 0, covariance.diagonal(), np.inf))
        values, vectors = np.linalg.eigh(covariance / scales / scales[:, None])
        lengths = np.sqrt(np.where(values > _COLLINEAR, values, np.inf))
        means[cell], roots[cell] = found.mean, vectors / lengths / scales[:, None]
    return means, roots
