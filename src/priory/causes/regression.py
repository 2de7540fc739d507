"""Adjustment with measurements: regress the outcome, set the cause, and average over the cases."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np

from priory.causes.evaluation import MissingStratum
from priory.core.findings import describe_finding
from priory.core.variable import Variable
from priory.data.examples import Examples
from priory.runtime.arrays import Flags, Floats, Ints
from priory.runtime.errors import DataError
from priory.runtime.settings import fits_in_memory, require_memory
from priory.runtime.wording import listing

_KNOTS = (0.05, 0.275, 0.5, 0.725, 0.95)  # Quantiles, as Harrell places them.
_MOST_BEYOND = 0.25  # The share of cases for which the regression may have to extrapolate.
_CASES_A_COEFFICIENT = 5
_MOST_PAIRED = 6
_RIDGE = 1e-6  # Enough to keep a logistic fit finite where the classes are apart.
_NEWTON_STEPS = 60


class Standardisation:
    """The outcome's regression on the adjusted variables, among the cases that got the setting.

    Each combination of the discrete variables has its own level, if the data has them all. BIC
    chooses whether the measurements act in lines or in splines and pairs, and alike or not in
    each combination.
    """

    def __init__(
        self,
        variables: Sequence[Variable],
        examples: Examples,
        outcome: int,
        settings: Mapping[int, float],
        conditions: Mapping[int, float],
    ) -> None:
        self._variables, self._examples = variables, examples
        numbers = dict(zip(examples.continuous, examples.numbers, strict=True))
        self._is_treated = self._agree({**settings, **conditions})
        self._is_averaged = self._agree(conditions)
        if not self._is_averaged.any():
            known = (describe_finding(variables[v], int(state)) for v, state in conditions.items())
            raise MissingStratum(listing(known))
        discrete = [v for v in range(len(variables)) if v not in numbers and v != outcome]
        strata, are_combinations = self._strata(discrete, settings)
        self._is_measured = outcome in numbers
        if self._is_measured:
            self._outcome = numbers.pop(outcome)[self._is_treated, None]
        else:
            self._outcome = np.eye(len(variables[outcome]))[
                examples.codes[outcome, self._is_treated]
            ]
        for v, column in numbers.items():
            self._check_overlap(variables[v].name, column, settings.get(v))
        # The cases as they were, and then as they would be.
        after = numbers | {
            v: np.full_like(numbers[v], settings[v]) for v in numbers if v in settings
        }
        columns = [
            np.append(numbers[v][self._is_treated], after[v][self._is_averaged]) for v in after
        ]
        count, weights = len(self._outcome), examples.repeats[self._is_treated]
        cases = max(weights.sum(), count)
        best = -np.inf
        most = cases / _CASES_A_COEFFICIENT
        for design in _designs(strata, are_combinations, columns, count, most):
            coefficients, log_likelihood = self._fit(
                design[:count], weights * cases / weights.sum()
            )
            if (score := log_likelihood - np.log(cases) / 2 * coefficients.size) > best:
                best, self._start = score, coefficients
                self._seen, self._set = design[:count], design[count:]

    def estimate(self, weights: Floats) -> Floats:
        """With these weights on the cases: each state's probability, or the mean and deviation."""
        seen, averaged = weights[self._is_treated], weights[self._is_averaged]
        coefficients, _ = self._fit(self._seen, seen, self._start)
        predicted = self._set @ coefficients
        if not self._is_measured:
            return np.asarray(np.average(_chances(predicted), 0, averaged))
        mean = np.average(predicted[:, 0], None, averaged)
        between = np.average((predicted[:, 0] - mean) ** 2, None, averaged)
        within = np.average((self._outcome - self._seen @ coefficients)[:, 0] ** 2, None, seen)
        return np.array([mean, np.sqrt(between + within)])

    def _agree(self, states: Mapping[int, float]) -> Flags:
        agree = np.ones(self._examples.codes.shape[1], bool)
        for v, state in states.items():
            if not self._variables[v].is_continuous:
                agree &= self._examples.codes[v] == state
        return agree

    def _strata(self, discrete: list[int], settings: Mapping[int, float]) -> tuple[Floats, bool]:
        """A column for each combination of the discrete variables, once the causes are set; or
        else, if a few cases are in combinations that never got the setting, for each state."""
        codes = self._examples.codes[discrete]
        wanted = codes[:, self._is_averaged]
        for row, v in enumerate(discrete):
            wanted[row] = settings.get(v, wanted[row])
        both = np.hstack((codes[:, self._is_treated], wanted))
        count = int(self._is_treated.sum())
        places = np.unique(both, axis=1, return_inverse=True)[1].ravel()
        is_unseen = ~np.isin(places[count:], places[:count])
        if not is_unseen.any():
            return _indicators([places]), True
        weights = self._examples.repeats[self._is_averaged]
        is_new = np.array([~np.isin(own[count:], own[:count]) for own in both])
        if not is_new.any() and np.average(is_unseen, None, weights) <= _MOST_BEYOND:
            levels = _indicators([np.unique(own, return_inverse=True)[1] for own in both])
            seen = levels[:count]
            # States that always came together cannot be told apart.
            if np.linalg.matrix_rank(seen.T @ seen) == np.linalg.matrix_rank(levels.T @ levels):
                return levels, False
        stratum = dict(zip(discrete, wanted[:, is_unseen.argmax()].tolist(), strict=True))
        if is_new.any():  # One state is the cause, so the others would only mislead.
            case = is_new.any(axis=0).argmax()
            stratum = {
                v: int(wanted[row, case])
                for row, v in enumerate(discrete)
                if is_new[row, case] or v in settings
            }
        raise MissingStratum(
            listing(describe_finding(self._variables[v], s) for v, s in stratum.items())
        )

    def _check_overlap(self, name: str, column: Floats, setting: float | None) -> None:
        low, high = column[self._is_treated].min(), column[self._is_treated].max()
        wanted = column[self._is_averaged] if setting is None else np.array([setting])
        weights = self._examples.repeats[self._is_averaged] if setting is None else None
        if np.average((wanted < low) | (wanted > high), None, weights) > _MOST_BEYOND:
            raise DataError(
                f"The cases that got the setting have {name} from {low:g} to {high:g}, and the "
                f"answer depends on values from {wanted.min():g} to {wanted.max():g}. Gather such "
                "cases, or keep only the rows within that range.",
                column=name,
            )

    def _fit(
        self, design: Floats, weights: Floats, start: Floats | None = None
    ) -> tuple[Floats, float]:
        """The coefficients, and their log-likelihood."""
        if not self._is_measured:
            return _logistic(design, self._outcome, weights, start)
        weighted = design.T * weights
        centre = np.average(self._outcome, 0, weights)
        coefficients = np.linalg.lstsq(weighted @ design, weighted @ self._outcome, rcond=1e-13)[0]
        variance = np.average((self._outcome - design @ coefficients)[:, 0] ** 2, None, weights)
        floor = 1e-20 * (centre.item() ** 2 + 1e-200)
        return coefficients, float(-weights.sum() / 2 * np.log(variance + floor))


def _indicators(factors: list[Ints]) -> Floats:
    """A column for each value of each factor, less the first of all factors but one."""
    sizes = [int(own.max()) + 1 for own in factors]
    require_memory(24 * len(factors[0]) * sum(sizes), "The regression", "Merge rare states.")
    each = (own[:, None] == np.arange(min(i, 1), sizes[i]) for i, own in enumerate(factors))
    return np.hstack(list(each), dtype=float)


def _designs(
    strata: Floats, may_differ: bool, columns: list[Floats], count: int, most: float
) -> list[Floats]:
    """The simplest design, and each richer one that has at most so many columns."""
    lines = [(x - x[:count].mean()) / (x[:count].std() or 1) for x in columns]
    curves = [term for x in lines for term in _spline(x, np.unique(np.quantile(x[:count], _KNOTS)))]
    pairs = [a * b for a, b in combinations(lines, 2)] if len(lines) <= _MOST_PAIRED else []
    designs: list[Floats] = []
    for terms in (lines, lines + curves, lines + pairs, lines + curves + pairs):
        shared = np.reshape(terms, (len(terms), len(strata))).T
        for copies in dict.fromkeys((1, strata.shape[1] if may_differ else 1)):
            width = strata.shape[1] + copies * len(terms)
            if not designs or (width <= most and fits_in_memory(200 * width * len(strata))):
                own = (strata[:, :, None] * shared[:, None]) if copies > 1 else shared
                designs.append(np.hstack((strata, own.reshape(len(strata), -1))))
    return designs


def _spline(x: Floats, knots: Floats) -> list[Floats]:
    """What a natural cubic spline adds to a line. It is straight beyond the outer knots."""
    if len(knots) < 3:
        return []
    cubes = np.maximum(x - knots[:, None], 0) ** 3
    bends = (cubes[:-1] - cubes[-1]) / (knots[-1] - knots[:-1, None])
    return list(bends[:-1] - bends[-1])


def _logistic(
    design: Floats, outcomes: Floats, weights: Floats, start: Floats | None
) -> tuple[Floats, float]:
    """Multinomial regression by Newton's method, with the last state as the baseline."""
    width, others = design.shape[1], outcomes.shape[1] - 1
    ridge = _RIDGE * weights.sum() / max(len(weights), 1)
    coefficients = np.zeros((width, others)) if start is None else start

    def merit(trial: Floats) -> float:
        seen = (_chances(design @ trial) * outcomes).sum(axis=1)
        return float(weights @ np.log(seen + 1e-300) - ridge * (trial**2).sum() / 2)

    reached = merit(coefficients)
    for _ in range(_NEWTON_STEPS * (others > 0)):
        p = _chances(design @ coefficients)[:, :-1].T
        gradient = (design.T * weights) @ (outcomes[:, :-1] - p.T) - ridge * coefficients
        curvature = np.block(
            [
                [(design.T * (weights * p[a] * ((a == b) - p[b]))) @ design for b in range(others)]
                for a in range(others)
            ]
        )
        step = np.linalg.solve(curvature + ridge * np.eye(len(curvature)), gradient.T.ravel())
        step = step.reshape(others, width).T
        while (gain := merit(coefficients + step) - reached) < -1e-9 * weights.sum():
            step = step / 2
        coefficients, reached = coefficients + step, reached + gain
        if gain < 1e-10 * weights.sum():
            break
    return coefficients, reached


def _chances(odds: Floats) -> Floats:
    logs = np.hstack((odds, np.zeros((len(odds), 1))))
    chances = np.exp(logs - logs.max(axis=1, keepdims=True))
    return np.asarray(chances / chances.sum(axis=1, keepdims=True))
