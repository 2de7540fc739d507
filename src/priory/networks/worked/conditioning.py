"""Conditioning a small Gaussian network, a finding at a time.

The engine holds covariances as factors and never forms the joint matrix, so here it is written
in the textbook's form, in fractions. Densities are not rational, so a mixture's weights are floats.
"""

import math as real
from collections.abc import Mapping, Sequence
from fractions import Fraction
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from priory.core.findings import Findings, describe_findings
from priory.core.numbers import exact, exact_array
from priory.display.blocks import Block, Grid
from priory.display.formulas import Ratio, math
from priory.display.worked import Step, Worked, require, step, under
from priory.display.working import call, dot, equation, grid, meant, plus, times
from priory.inference.continuous.posterior import MixedPosterior
from priory.inference.continuous.system import regressions_of
from priory.inference.factorisation import Network
from priory.runtime.arrays import Numbers
from priory.runtime.errors import ModelError
from priory.runtime.wording import listing

_MOST_VARIABLES, _MOST_COMBINATIONS = 12, 16


class WorkedMoments(NamedTuple):
    """The answer about continuous variables. It is in fractions unless densities weigh it."""

    mean: Any
    """A number for one variable, and an array for several."""
    covariance: Numbers

    @property
    def variance(self) -> Any:
        """Shaped as `mean` is."""
        return self.covariance.item() if self.covariance.size == 1 else self.covariance.diagonal()


class _Normal(NamedTuple):
    names: list[str]
    mean: Numbers
    covariance: Numbers

    def only(self, kept: Sequence[int]) -> "_Normal":
        own = np.array(kept, np.intp)
        return _Normal([self.names[i] for i in kept], self.mean[own], self.covariance[own][:, own])

    def table(self) -> Grid:
        titles = [f"Covariance with {name}" for name in self.names]
        rows = [(name, self.mean[i], *self.covariance[i]) for i, name in enumerate(self.names)]
        return grid(["Variable", "Mean", *(titles if titles[1:] else ["Variance"])], rows)


def explain_conditioning(network: Network, findings: Findings, targets: Sequence[int]) -> Worked:
    """For each combination of discrete parents the joint normal, conditioned; then their mixture.

    With no targets, it is the density of the findings.
    """
    regressions, variables = regressions_of(network), network.variables
    posterior = MixedPosterior(network, findings).possible()
    if posterior.sorted.ranges:
        raise ModelError("Steps are shown for findings that are numbers, and not for ranges.")
    asked = [v for v in targets if variables[v].is_continuous]
    if asked and len(asked) < len(targets):
        raise ModelError("Explain the discrete variables and the continuous ones separately.")
    needed = regressions.with_ancestors([*findings, *targets])
    order = [v for v in regressions.order if v in needed]
    require(len(order), _MOST_VARIABLES, "continuous variables")
    switches = {s for v in order for s in regressions.switches[v]} - posterior.sorted.states.keys()
    scope = sorted(switches.union(targets).difference(asked))
    combinations = real.prod(len(variables[v]) for v in scope)
    require(combinations, _MOST_COMBINATIONS, "combinations of discrete states")
    before = MixedPosterior(network, {v: f for v, f in findings.items() if v not in needed})
    priors = before.joint(scope).ravel().tolist()
    given = describe_findings(variables, findings)
    subject = listing(variables[v].name for v in targets)
    steps = [
        step(
            "Question",
            f"Find the distribution of {subject}{' given ' * bool(given)}{given}."
            if targets
            else f"Find the density of {given}.",
            "Each continuous variable is linear in its parents, with normal noise, so "
            + (f"for each state of {listing(variables[v].name for v in scope)} " * bool(scope))
            + "they are jointly normal. E is a mean, Var a variance and Cov a covariance.",
        )
    ]
    parts = []
    every = product(*(range(len(variables[v])) for v in scope))
    for codes, prior in zip(every, priors, strict=True):
        if prior:
            states = dict(zip(scope, codes, strict=True))
            own, normal = _joint(network, order, {**posterior.sorted.states, **states})
            more, normal, certain, log = _conditioned(normal, order, posterior.sorted.numbers)
            title = describe_findings(variables, states)
            steps += under(title, [own, *more]) if scope else [own, *more]
            kept = normal.only([order.index(v) for v in asked])
            log = log if certain == posterior.certainties else -real.inf
            parts.append(_Part(title, states, meant(prior), log, kept))
    return _result(network, steps, parts, targets, before.log_total)


class _Part(NamedTuple):
    title: str
    states: Mapping[int, int]
    prior: Fraction | float
    log_density: float
    normal: _Normal


def _joint(network: Network, order: list[int], states: Mapping[int, int]) -> tuple[Step, _Normal]:
    """Parents first: each variable's moments follow from theirs."""
    regressions, names = regressions_of(network), [network.names.labels[v] for v in order]
    mean, covariance = exact_array(np.zeros(len(order))), exact_array(np.zeros((len(order),) * 2))
    blocks: list[Block] = []
    for i, v in enumerate(order):
        table, row = regressions.tables[v], tuple(states[s] for s in regressions.switches[v])
        intercept, slopes = exact(table.intercepts[row]), exact_array(table.slopes[row])
        noise = exact(meant(float(table.variances[row])))
        parents = np.array([order.index(parent) for parent in regressions.parents[v]], np.intp)
        mean[i] = intercept + sum(slopes * mean[parents])
        terms = [intercept, *([dot(slopes, mean[parents])] if slopes.any() else [])]
        blocks.append(equation(call("E", [names[i]]), plus(terms), mean[i]))
        for j in range(i if slopes.any() else 0):
            covariance[i, j] = covariance[j, i] = slopes @ covariance[parents, j]
            if covariance[i, j]:
                working = dot(slopes, covariance[parents, j])
                blocks.append(
                    equation(call("Cov", [names[i], names[j]]), working, covariance[i, j])
                )
        covariance[i, i] = noise + sum(slopes * covariance[parents, i])
        terms = [noise, *([dot(slopes, covariance[parents, i])] if slopes.any() else [])]
        blocks.append(equation(call("Var", [names[i]]), plus(terms), covariance[i, i]))
    normal = _Normal(names, mean, covariance)
    rule = (
        "A mean is the intercept plus each slope times its parent's mean. A covariance is the sum "
        "of each slope times its parent's covariance, and a variance adds the noise to that."
    )
    return step("The joint distribution", rule, *blocks, normal.table()), normal


def _conditioned(
    normal: _Normal, order: list[int], numbers: Mapping[int, float]
) -> tuple[list[Step], _Normal, int, float]:
    """The steps, the result, how many findings were certain, and the log density of the rest."""
    steps, certain, log = [], 0, 0.0
    for i in (i for i, v in enumerate(order) if v in numbers):
        (names, mean, covariance), value = normal, exact(numbers[order[i]])
        title, gap = f"Observe {names[i]}={float(value):.15g}", value - mean[i]
        if not (variance := covariance[i, i]):
            agrees = real.isclose(value, mean[i], rel_tol=1e-9)
            verdict = "so nothing changes" if agrees else "so this cannot occur"
            steps.append(
                step(title, f"{names[i]} is certain to be {float(mean[i]):.15g}, {verdict}.")
            )
            certain, log = certain + 1, log if agrees else -real.inf
            continue
        own = -(real.log(2 * real.pi * variance) + gap**2 / variance) / 2
        gains, log = covariance[i] / variance, log + own
        normal = _Normal(names, mean + gains * gap, covariance - np.outer(gains, covariance[i]))
        density = math("ln N({}; {}, {})", value, mean[i], variance)
        blocks = [equation(math("ln p({})", names[i]), density, own)]
        for j in (j for j in range(len(names)) if j != i and gains[j]):
            gain, name = Ratio(covariance[i, j], variance), names[j]
            moved = math("{} + {} × ({} − {})", mean[j], gains[j], value, mean[i])
            shrunk = math("{} − {} × {}", covariance[j, j], gains[j], covariance[i, j])
            blocks += [
                equation(call("K", [name]), gain, gains[j]),
                equation(call("E", [name], [names[i]]), moved, normal.mean[j]),
                equation(call("Var", [name], [names[i]]), shrunk, normal.covariance[j, j]),
            ]
        rule = (
            f"A variable's gain K is its covariance with {names[i]} over the variance of "
            f"{names[i]}. Its mean moves by K times the surprise, and each of its covariances "
            f"falls by K times the same covariance of {names[i]}."
        )
        steps.append(step(title, rule, *blocks, normal.table()))
    return steps, normal, certain, log


def _result(
    network: Network, steps: list[Step], parts: list[_Part], targets: Sequence[int], log_rest: float
) -> Worked:
    logs = np.array([real.log(part.prior) + part.log_density for part in parts])
    log_total = float(np.logaddexp.reduce(logs))
    weights: list[Any] = np.exp(logs - log_total).tolist()
    if len({part.log_density for part in parts}) == 1:
        weights = [part.prior for part in parts]
    if len(parts) > 1:
        rows = [(p.title, p.prior, p.log_density, w) for p, w in zip(parts, weights, strict=True)]
        rule = (
            "Each weight is in proportion to the prior times the density of the numbers observed."
        )
        header = ["States", "Prior", "ln density", "Weight"]
        steps.append(step("Weights", rule, grid(header, rows)))
    if not targets:
        terms = plus([log_rest, log_total] if log_rest else [log_total])
        note = "The first term is for the discrete findings." if log_rest else ""
        line = equation(math("ln p(evidence)"), terms, log_rest + log_total)
        return Worked(
            (*steps, step("Result", note, line)), real.exp(min(log_rest + log_total, 709))
        )
    if not (names := parts[0].normal.names):
        answer = dict.fromkeys(product(*(network.variables[v].states for v in targets)), 0.0)
        for part, weight in zip(parts, weights, strict=True):
            answer[tuple(network.variables[v].states[part.states[v]] for v in targets)] += weight
        header = [*(network.names.labels[v] for v in targets), "Probability"]
        result = step("Result", grid(header, [(*key, p) for key, p in answer.items()]))
        return Worked((*steps, result), {k if k[1:] else k[0]: p for k, p in answer.items()})
    shares = np.array(weights, object)
    means = np.array([part.normal.mean for part in parts])
    mean = shares @ means
    within = np.tensordot(shares, np.array([part.normal.covariance for part in parts]), 1)
    mixed = _Normal(names, mean, within + ((means - mean).T * shares) @ (means - mean))
    blocks: list[Block] = []
    for i, name in enumerate(names if len(parts) > 1 else ()):
        spreads = (
            math("{} × ({} + {})", w, p.normal.covariance[i, i], times([gap, gap]))
            for p, w, gap in zip(parts, weights, means[:, i] - mean[i], strict=True)
        )
        blocks.append(equation(call("E", [name]), dot(weights, means[:, i]), mean[i]))
        blocks.append(equation(call("Var", [name]), plus(spreads), mixed.covariance[i, i]))
    rule = (
        "To each component's variance, add the square of its mean's distance from the whole mean."
    )
    moments = WorkedMoments(mean if len(mean) > 1 else mean[0], mixed.covariance)
    return Worked((*steps, step("Result", rule * bool(blocks), *blocks, mixed.table())), moments)
