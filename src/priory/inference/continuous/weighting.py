"""Likelihood weighting with continuous variables. A range is drawn within, and weights the draw."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from priory.core.distribution import Distribution
from priory.core.findings import Findings, finding_weights
from priory.core.variable import Variable
from priory.display.blocks import Block, Grid, Paragraph
from priory.inference.anytime.method import Anytime
from priory.inference.continuous.anytime import MixedAnytime
from priory.inference.continuous.draws import block_length, draw_within, regress
from priory.inference.continuous.method import directed
from priory.inference.continuous.mixture import Mixture, Normals
from priory.inference.continuous.normal import LOG_ROOT_TWO_PI
from priory.inference.continuous.posterior import MixedPosterior, sort_findings
from priory.inference.continuous.system import regressions_of
from priory.inference.factorisation import Factorisation, Network
from priory.inference.method import Method
from priory.inference.sampling.estimate import Estimate
from priory.inference.sampling.forward import Forward, in_blocks
from priory.inference.sampling.methods import LikelihoodWeighting
from priory.inference.sampling.uniforms import Uniforms
from priory.runtime.arrays import Floats, Ints
from priory.runtime.errors import ModelError, NotConverged, TooLarge
from priory.runtime.settings import require_memory
from priory.runtime.wording import format_count

_COMPONENTS = 400


class MixtureEstimate(Mixture):
    """A `Mixture` that was estimated by sampling. Each component stands for neighbouring draws."""

    _errors: Floats
    _effective: float
    _draws: int

    @property
    def standard_error(self) -> Any:
        """About how far `mean` is from the truth."""
        return self._errors.item() if len(self._errors) == 1 else self._errors.copy()

    @property
    def effective_samples(self) -> float:
        """How many independent draws from the posterior would be as good."""
        return self._effective

    def _component_blocks(self, names: list[str]) -> list[Block]:
        rows = list(zip(names, self._errors.tolist(), strict=True))
        note = f"{format_count(self._effective)} effective samples from {self._draws:,} draws."
        return [Grid(("Variable", "Standard error of the mean"), rows), Paragraph(note)]


class _Tally(NamedTuple):
    """Draws gathered into bins. Each bin has one combination of the discrete variables asked."""

    cells: Ints
    weights: Floats
    means: Floats
    covariances: Floats
    squares: Floats
    """For each bin, the sum of the squared weights."""
    tilted: Floats
    """For each bin and variable, their sums times the distance from its mean, and its square."""

    def scaled(self, factor: float) -> "_Tally":
        return self._replace(
            weights=self.weights * factor,
            squares=self.squares * factor**2,
            tilted=self.tilted * factor**2,
        )

    def gathered(self) -> "_Tally":
        """Fewer bins, of about equal weight along the first variable. No moment changes."""
        keys = self.means[:, 0] if self.means.size else self.cells
        order = np.lexsort((keys, self.cells)) if self.cells.any() else np.argsort(keys)
        order = order[self.weights[order] > 0]
        if not len(order):
            return self
        cells, weights, means, covariances, squares, tilted = _Tally._make(
            each[order] for each in self
        )
        # The tails get narrower bins, as in a t-digest.
        shares = np.arcsin(np.sqrt(np.minimum(np.cumsum(weights) / weights.sum(), 1))) * 2 / np.pi
        bins = (shares * _COMPONENTS * (means.size > 0)).astype(np.int64)
        is_first = np.append(True, (np.diff(bins) != 0) | (np.diff(cells) != 0))
        firsts, owners = np.flatnonzero(is_first), np.cumsum(is_first) - 1

        def added(terms: Floats) -> Floats:
            return np.add.reduceat(terms, firsts, axis=0)

        totals = added(weights)
        parts = (weights / totals[owners])[:, None]
        centres = means[firsts] + added(parts * (means - means[firsts][owners]))
        apart = means - centres[owners]
        spread = added(parts[:, None] * (covariances + apart[:, None] * apart[:, :, None]))
        moved = _about(squares, tilted, apart)
        return _Tally(cells[firsts], totals, centres, spread, added(squares), added(moved))


def _about(squares: Floats, tilted: Floats, apart: Floats) -> Floats:
    """`tilted`, about points that each bin's mean is `apart` from."""
    first = tilted[:, 0] + squares[:, None] * apart
    return np.stack([first, tilted[:, 1] + (tilted[:, 0] + first) * apart], axis=1)


class _Weighted(NamedTuple):
    """The tallies of some draws, in units of the heaviest weight."""

    heaviest: tuple[float, float]
    """How many findings it gives a probability and not a density, and its logarithm."""
    tallies: list[_Tally]


class MixedWeighting(Method[Distribution]):
    """`LikelihoodWeighting`, as it runs on a network with continuous variables."""

    def __init__(self, n: int, seed: int | None) -> None:
        self.n, self.seed = n, seed

    def posteriors(
        self, network: Factorisation, findings: Findings, questions: Sequence[tuple[int, ...]]
    ) -> list[Distribution]:
        """An estimate for each question, all from the same draws."""
        variables = network.variables
        for targets in questions:
            cells = np.prod([float(len(variables[v].states) or 1) for v in targets])
            size = 16 * cells + 48 * len(targets) ** 2 * block_length(directed(network))
            require_memory(size, "The joint distribution of these variables")
        _, tallies = self._tally(directed(network), findings, questions)
        return [
            self._estimate(tuple(variables[v] for v in targets), tally)
            for targets, tally in zip(questions, tallies, strict=True)
        ]

    def event_probability(
        self, network: Factorisation, findings: Findings, events: Sequence[Findings]
    ) -> float:
        """The share of the weight on draws in which one of them holds."""
        _, (tally,) = self._tally(directed(network), findings, [()], events)
        return float(tally.weights @ tally.cells / tally.weights.sum())

    def log_total(self, network: Factorisation, findings: Findings) -> float:
        """That of the mean weight."""
        heaviest, (tally,) = self._tally(directed(network), findings, [()])
        return heaviest + float(np.log(tally.weights.sum() / self.n))

    def _cannot(self, what: str) -> ModelError:
        return ModelError(f"LikelihoodWeighting cannot give {what}. Leave out the method.")

    def _tally(
        self,
        network: Network,
        findings: Findings,
        questions: Sequence[tuple[int, ...]],
        events: Sequence[Findings] = (),
    ) -> tuple[float, list[_Tally]]:
        asked = [v for each in (findings, *questions, *events) for v in each]
        sampler = _WeightedDraws(network, findings, asked, Uniforms(self.seed))

        def job(block: int, length: int) -> _Weighted:
            values, logs, certainties = sampler.draw(block, length)
            most = certainties.max(where=logs > -np.inf, initial=-1)
            logs[certainties != most] = -np.inf
            if most < 0:
                return _Weighted((most, -np.inf), [])
            weights = np.exp(logs - logs.max())
            holds = np.any([_holds(network, event, values) for event in events], axis=0)
            tallies = [_of_draws(network, targets, values, weights, holds) for targets in questions]
            return _Weighted((most, logs.max()), tallies)

        total = _Weighted((-1, -np.inf), [])
        for part in in_blocks(self.n, block_length(network), job):
            total = _added(total, part)
        if not total.tallies:
            with suppress(TooLarge):
                MixedPosterior(network, findings).possible()
            raise NotConverged(
                f"All {self.n:,} draws have weight zero: none of them allows the evidence. Draw "
                "more or, for a number on a variable that has no noise, leave out the method."
            )
        return float(total.heaviest[1]), total.tallies

    def _estimate(self, axes: tuple[Variable, ...], tally: _Tally) -> Distribution:
        tally = tally.scaled(1 / tally.weights.sum())
        scope = tuple(axis for axis in axes if not axis.is_continuous)
        shape, squares = [len(axis) for axis in scope], float(tally.squares.sum())
        if len(scope) == len(axes):
            shares, own = np.zeros((2, *shape))
            shares.flat[tally.cells], own.flat[tally.cells] = tally.weights, tally.squares
            # The delta method for a ratio of sums.
            errors = np.sqrt((1 - shares) ** 2 * own + shares**2 * np.maximum(squares - own, 0))
            return Estimate.of(axes, shares, errors, self.n, 1 / squares)
        codes = np.column_stack(np.unravel_index(tally.cells, [*shape, 1]))[:, :-1]
        normals = Normals(tally.weights, tally.means, tally.covariances, codes)
        estimate = MixtureEstimate.from_normals(axes, normals, scope)
        about = _about(tally.squares, tally.tilted, tally.means - estimate.mean)
        estimate._errors = np.sqrt(np.maximum(about[:, 1].sum(axis=0), 0))
        estimate._effective, estimate._draws = 1 / squares, self.n
        return estimate


def suited(method: Method[Any]) -> Method[Any]:
    """The form of a user's method that takes continuous variables."""
    if isinstance(method, LikelihoodWeighting):
        return MixedWeighting(method.n, method.seed)
    if isinstance(method, Anytime):
        return MixedAnytime(method.seconds, MixedWeighting(LikelihoodWeighting().n, method.seed))
    if type(method).__module__.startswith("priory.") and not isinstance(method, MixedWeighting):
        raise ModelError(
            f"{type(method).__name__} needs discrete variables, and this network has continuous "
            "ones. Leave out the method for an exact answer, or use LikelihoodWeighting."
        )
    return method


class _WeightedDraws:
    """Draws of some variables and their ancestors, with the findings held."""

    def __init__(
        self, network: Network, findings: Findings, asked: Sequence[int], uniforms: Uniforms
    ) -> None:
        self._network, self._uniforms = network, uniforms
        self._regressions = regressions = regressions_of(network)
        self._findings, places = sort_findings(network, findings), regressions.discrete_place
        needed = regressions.with_ancestors(asked)
        self._order = [v for v in regressions.order if v in needed]
        own = {places[v]: finding for v, finding in findings.items() if v in places}
        self._forward = network.discrete_part and Forward(network.discrete_part, own)

    def draw(self, block: int, length: int) -> tuple[Floats, Floats, Ints]:
        """The values, the logarithms of the weights, and how many findings were certain."""
        values = np.empty((len(self._network.variables), length))
        logs, certainties = np.zeros(length), np.zeros(length, np.int64)
        if self._forward:
            numbers = self._uniforms.split_block(block, self._forward.rows, length)
            codes, (logs, _) = self._forward.draw(numbers)
            values[list(self._network.discrete)] = np.maximum(
                codes[: len(self._network.discrete)], 0
            )
        generator = self._uniforms.generator((block, 9))
        for v in self._order:
            means, deviations = regress(self._regressions, v, values)
            if (number := self._findings.numbers.get(v)) is not None:
                values[v], is_certain = number, deviations == 0
                with np.errstate(all="ignore"):
                    densities = -(((number - means) / deviations) ** 2) / 2 - np.log(deviations)
                agrees = np.where(np.isclose(means, number, 1e-9, 0), 0, -np.inf)
                logs += np.where(is_certain, agrees, densities - LOG_ROOT_TWO_PI)
                certainties += is_certain
            elif (ends := self._findings.ranges.get(v)) is not None:
                values[v], cut = draw_within(ends, means, deviations, generator)
                logs += cut.log_mass()
            else:
                values[v] = means + deviations * generator.standard_normal(length)
        return values, logs, certainties


def _holds(network: Network, event: Findings, values: Floats) -> Any:
    holds = np.ones(values.shape[1], bool)
    for v, finding in event.items():
        if network.variables[v].is_continuous:
            low, high = np.asarray(finding)
            holds &= (low <= values[v]) & (values[v] < high)
        else:
            holds &= finding_weights(finding, len(network.variables[v]))[values[v].astype(int)] > 0
    return holds


def _of_draws(
    network: Network, targets: Sequence[int], values: Floats, weights: Floats, holds: Any
) -> _Tally:
    cells = np.zeros(len(weights), np.int64) + holds
    continuous = [v for v in targets if network.variables[v].is_continuous]
    for v in targets:
        if v not in continuous:
            cells = cells * len(network.variables[v]) + values[v].astype(np.int64)
    count, size = len(weights), len(continuous)
    spread, tilted = np.zeros((count, size, size)), np.zeros((count, 2, size))
    return _Tally(cells, weights, values[continuous].T, spread, weights**2, tilted).gathered()


def _added(one: _Weighted, other: _Weighted) -> _Weighted:
    lighter, heavier = sorted((one, other), key=lambda each: each.heaviest)
    if not lighter.tallies or lighter.heaviest[0] < heavier.heaviest[0]:
        return heavier
    factor = float(np.exp(lighter.heaviest[1] - heavier.heaviest[1]))
    tallies = [
        _Tally._make(map(np.concatenate, zip(a.scaled(factor), b, strict=True))).gathered()
        for a, b in zip(lighter.tallies, heavier.tallies, strict=True)
    ]
    return heavier._replace(tallies=tallies)
