"""A sensor that reads a number, or a vector of them, with normal noise."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from priory.core.gaussian import TypedGaussian
from priory.core.variable import Names, check_name
from priory.runtime.arrays import Flags, Floats, Ints, frozen
from priory.runtime.errors import ModelError
from priory.runtime.kernel import lean_kernel
from priory.temporal.hmm.sensors.sensor import Refit, Sensor
from priory.temporal.readings import Values
from priory.temporal.results import Origin, ReadingForecast

_LARGEST = 1e150  # Squares must not overflow.

# A fitted variance is at least this share of that of all the readings. With no bound, a state
# that settles on one value has infinite likelihood.
LEAST_VARIANCE = 1e-10

_ROOT_TWO_PI = float(np.sqrt(2 * np.pi))
_SURVEYED = 20_000
_TIED_IF_ROUNDED = 0.75


class Gaussian(Sensor, TypedGaussian):
    """A normal reading with a `mean` in each state, and one of `sd`, `variance` and `covariance`.

    Each is `{state: value}`, a list in the states' order, or one spread for all states. For a
    vector, `sd` and `variance` mean independent parts, and `columns` names the parts in a frame.
    In a model, `mean`, `sd`, `variance` and `covariance` are arrays with the states first.

    In a network, `mean` is the intercept, `slopes` has one for each continuous parent, and the
    spread may be 0. Each is a number, or is keyed by the discrete parents' states.

    >>> heat = Gaussian(mean={"good": 60, "worn": 70}, sd=4)
    """

    mean: Floats
    covariance: Floats
    expects = f"a number between -{_LARGEST:g} and {_LARGEST:g}"

    def __init__(
        self,
        mean: Any = None,
        *,
        sd: Any = None,
        variance: Any = None,
        covariance: Any = None,
        columns: Sequence[str] | None = None,
        slopes: Mapping[str, Any] | None = None,
    ) -> None:
        if mean is None or sum(spread is not None for spread in (sd, variance, covariance)) != 1:
            raise ModelError("A Gaussian takes mean=, and one of sd=, variance= and covariance=.")
        super().__init__(
            mean=mean,
            sd=sd,
            variance=variance,
            covariance=covariance,
            columns=columns,
            slopes=slopes,
        )

    @property
    def width(self) -> int | None:
        """How many numbers make a reading, if it is a vector."""
        return self.mean.shape[1] if self.mean.ndim == 2 else None

    @property
    def variance(self) -> Floats:
        """Each state's variance, shaped as `mean` is."""
        return np.diagonal(self.covariance, axis1=1, axis2=2).reshape(self.mean.shape)

    @property
    def sd(self) -> Floats:
        """Each state's standard deviation, shaped as `mean` is."""
        return np.sqrt(self.variance)

    @property
    def free_parameters(self) -> int:
        """In each state a mean for each part, and its variance or its covariances."""
        states, size = self._means.shape
        return states * (size + (size * (size + 1) // 2 if "covariance" in self._given else size))

    @property
    def centres(self) -> Floats:
        """The mean of the first part."""
        return self._means[:, 0]

    def floor(self, values: Values) -> Floats:
        """The variance at which a rounded reading would be certain; 0 if they are not rounded.

        A narrower state would give a reading more than all the probability there is.
        """
        surveyed = values[:: len(values) // _SURVEYED + 1]
        return np.array([_rounding(own, len(self.state)) ** 2 / (2 * np.pi) for own in surveyed.T])

    def faults(self, values: Values) -> Flags:
        """Which numbers are too large to square."""
        faulty: Flags = np.abs(values) > _LARGEST
        return faulty

    def log_likelihoods(self, values: Values) -> Floats:
        """A new array of states by steps. Parts that were not read are integrated out."""
        logs = np.zeros((len(self.state), len(values)))
        if not self._is_joint:
            spreads, columns = self.sd.reshape(self._means.shape), np.array(values.T, order="C")
            _add_logs.sized(len(logs) * values.size)(columns, self._means, spreads, logs)
            return logs
        for steps, seen in _patterns(values):
            lower = np.linalg.cholesky(self.covariance[:, seen][:, :, seen])
            scales = np.diagonal(lower, axis1=1, axis2=2)
            apart = values[steps].T[seen] - self._means[:, seen, None]
            with np.errstate(over="ignore"):
                white = np.linalg.inv(lower) @ apart
                terms = np.square(white, out=white).sum(axis=1)
            terms += (np.log(2 * np.pi) + 2 * np.log(scales)).sum(axis=1, keepdims=True)
            terms *= -0.5
            logs[:, steps] = terms
        return logs

    def statistics(self, values: Values, weights: Floats) -> Floats:
        """Each state's expected sum of z z', where z is 1 and then the reading less its mean.

        Parts that were not read enter by their regression on those that were.
        """
        size = len(self.columns)
        sums = np.zeros((len(self.state), size + 1, size + 1))
        for steps, seen in _patterns(values):
            weight = np.ascontiguousarray(weights[steps].T)
            columns, means = (
                np.array(a, order="C") for a in (values[steps].T[seen], self._means[:, seen])
            )
            total, count = weight.sum(axis=1), len(columns)
            first, second = np.zeros((len(total), count, 1)), np.zeros((len(total), count, count))
            moments = _add_moments.sized(weight.size * count)
            moments(columns, means, weight, self._is_joint, first, second)
            if not seen.all():
                across = self.covariance[:, seen]
                slopes = np.linalg.solve(across[:, :, seen], across).mT
                unexplained = (self.covariance - slopes @ across) * np.outer(~seen, ~seen)
                first = slopes @ first
                second = slopes @ second @ slopes.mT + total[:, None, None] * unexplained
            sums[:, 0, 0] += total
            sums[:, 1:, :1] += first
            sums[:, 1:, 1:] += second
        return sums

    def refit(self, statistics: Floats, pseudo_count: float, floor: Floats | float = 0.0) -> Refit:
        """The sensor of greatest likelihood. Independent parts stay independent."""
        totals = statistics[:, 0, 0]
        used = totals > np.finfo(float).tiny
        if not used.any():
            return Refit(self, ~used)
        moments = statistics[used] / totals[used, None, None]
        shift = moments[:, 1:, :1]
        means, covariance = self._means.copy(), self.covariance.copy()
        means[used] += shift[:, :, 0]
        covariance[used] = moments[:, 1:, 1:] - shift @ shift.mT
        is_full = "covariance" in self._given
        covariance = (covariance + covariance.mT) / 2 if is_full else covariance * self._identity
        collapsed = _lift(covariance, means, np.where(used, totals, 0) / totals.sum(), floor)
        variance = np.diagonal(covariance, axis1=1, axis2=2).reshape(self.mean.shape)
        sensor = Gaussian(
            means.reshape(self.mean.shape),
            variance=None if is_full else variance,
            covariance=covariance if is_full else None,
            columns=self._given.get("columns"),
        )
        where = "at what their rounding allows" if np.any(floor) else "just above 0"
        notes = tuple(
            f"The readings of {self.name} in the state {self.state.states[i]} do not vary in "
            f"every direction, so their variance is held {where}."
            for i in np.flatnonzero(collapsed)
        )
        return Refit(sensor.under(self.name, self.state), ~used, notes, collapsed)

    def tails(self, values: Values, uniforms: Floats) -> Floats:
        """The logarithms of the chances of a lower reading and of a higher one, part by part."""
        from scipy.special import log_ndtr

        spreads = self.sd.reshape(self._means.shape)
        scores = (values.T[:, None] - self._means.T[:, :, None]) / spreads.T[:, :, None]
        logs: Floats = log_ndtr(np.stack([scores, -scores]))
        return logs

    def draw(self, states: Ints, generator: "np.random.Generator") -> Values:
        """A reading for each of these states."""
        lower = np.linalg.cholesky(self.covariance)
        values: Floats = self._means[states]
        for part in range(len(self.columns)):
            values += lower[states, :, part] * generator.standard_normal((len(states), 1))
        return values

    def forecast(self, beliefs: Floats, origin: Origin) -> ReadingForecast:
        """The mean and covariance of the reading at each step."""
        return self._mixture(origin, beliefs, self._means, self.covariance)

    def _check(self) -> None:
        if "slopes" in self._given:
            raise ModelError(f"The sensor {self.name} has no continuous parent: leave out slopes=.")
        self.mean = self._by_state("mean", ())
        if self.mean.ndim > 2 or not self.mean.size:
            raise ModelError(f"The mean of {self.name} is a number or a vector for each state.")
        self._means = self.mean.reshape(len(self.state), -1)
        self._identity = np.eye(self._means.shape[1])
        self._is_joint = "covariance" in self._given and len(self._identity) > 1
        self._require(~self.faults(self.mean), f"the mean must be {self.expects}")
        self.covariance = frozen(self._read_covariance())
        parts = [f"{self.name}[{i}]" for i in range(len(self._identity))]
        columns = self._given.get("columns", parts if len(parts) > 1 else [self.name])
        if not isinstance(columns, list | tuple) or len(columns) != len(parts):
            raise ModelError(f"The columns of {self.name} must be a list of {len(parts)} names.")
        self.columns = Names(map(check_name, columns)).labels

    def _read_covariance(self) -> Floats:
        states, size = self._means.shape
        kind = next(key for key in ("sd", "variance", "covariance") if key in self._given)
        is_matrix = kind == "covariance" and self.mean.ndim == 2
        spread = self._by_state(kind, (size, size) if is_matrix else ())
        if kind == "covariance" and size == 1 and spread.size == states:
            spread = spread.reshape(states, 1, 1)
        shapes = [(states, size, size)] if kind == "covariance" else [(states,), self.mean.shape]
        if spread.shape not in shapes:
            raise ModelError(
                f"The {kind} of {self.name} has the shape {spread.shape}, and needs {shapes[-1]}."
            )
        if kind != "covariance":
            least, most = (1 / _LARGEST, _LARGEST) if kind == "sd" else (1e-300, 1e300)
            is_sound = (spread >= least) & (spread <= most)
            self._require(is_sound, f"the {kind} must be positive ({least:g} to {most:g})")
            return spread.reshape(states, -1, 1) ** (2 if kind == "sd" else 1) * self._identity
        rule = "the covariance must be symmetric and positive definite"
        variances = np.diagonal(spread, axis1=1, axis2=2)
        self._require(variances > 0, rule)
        correlation = spread / _outer(np.sqrt(variances))
        self._require(np.abs(correlation - correlation.mT) < 1e-8, rule)
        self._require(np.linalg.eigvalsh(correlation) > 1e-15 * size, rule)
        return (spread + spread.mT) / 2

    def _shown(self) -> dict[str, Floats]:
        spreads = (("Mean", self._means), ("SD", self.sd.reshape(self._means.shape)))
        return {
            f"{what} of {column}": numbers[:, part]
            for part, column in enumerate(self.columns)
            for what, numbers in spreads
        }

    def _parameters(self) -> tuple[Floats, ...]:
        return (self.mean, self.covariance)


@lean_kernel
def _add_logs(columns: Floats, means: Floats, spreads: Floats, logs: Floats) -> None:
    """Add to each state's row the log density of each independent part that was read."""
    for state in range(len(logs)):
        for part in range(len(columns)):
            row, read, mean = logs[state], columns[part], means[state, part]
            scale, peak = 1 / spreads[state, part], -np.log(spreads[state, part] * _ROOT_TWO_PI)
            for t in range(len(row)):
                score = (read[t] - mean) * scale
                row[t] += 0.0 if np.isnan(score) else peak - 0.5 * score * score


@lean_kernel
def _add_moments(
    columns: Floats, means: Floats, weights: Floats, is_joint: bool, first: Floats, second: Floats
) -> None:
    """Each state's weighted sums of the readings less its means, and of their products."""
    for state in range(len(weights)):
        weight = weights[state]
        for i in range(len(columns)):
            for j in range(0 if is_joint else i, i + 1):
                x, y, x_mean, y_mean = columns[i], columns[j], means[state, i], means[state, j]
                total = products = 0.0
                for t in range(len(weight)):
                    weighted = weight[t] * (x[t] - x_mean)
                    total += weighted
                    products += weighted * (y[t] - y_mean)
                first[state, i, 0] = total
                second[state, i, j] = second[state, j, i] = products


def _patterns(values: Floats) -> Iterator[tuple[slice | Ints, Flags]]:
    """The steps at which the same parts were read, and those parts."""
    if not np.isnan(values.min(initial=0)):
        yield slice(None), np.ones(values.shape[1], bool)
        return
    seen = ~np.isnan(values)
    steps = np.flatnonzero(seen.any(axis=1))
    steps = steps[np.lexsort(seen[steps].T)]
    changes = np.flatnonzero((seen[steps[1:]] != seen[steps[:-1]]).any(axis=1))
    for alike in np.split(steps, changes + 1) if len(steps) else ():
        yield alike, seen[alike[0]]


def _rounding(numbers: Floats, states: int) -> float:
    """The step between the values that readings take, if most of them are tied."""
    distinct, counts = np.unique(numbers[~np.isnan(numbers)], return_counts=True)
    is_tied = counts > 1
    # With a state for each value, the values themselves are the regimes.
    if len(distinct) <= states or np.count_nonzero(is_tied) < 3:
        return 0.0
    if counts[is_tied].sum() < _TIED_IF_ROUNDED * counts.sum():
        return 0.0
    steps = np.sort(np.diff(distinct[is_tied]))
    return float(steps[len(steps) // 4])


def _outer(scales: Floats) -> Floats:
    return scales[..., :, None] * scales[..., None, :]


def _lift(covariance: Floats, means: Floats, shares: Floats, floor: Floats | float) -> Flags:
    """Raise variances to the least allowed, whatever the units. Gives the states changed."""
    centre = shares @ means
    own = np.diagonal(covariance, axis1=1, axis2=2)
    overall = np.maximum(shares @ (own + (means - centre) ** 2), (1e-8 * centre) ** 2)
    overall = np.maximum(overall, own)
    overall = np.maximum(np.where(overall > 1e-280, overall, 1), floor / LEAST_VARIANCE)
    units = _outer(np.sqrt(overall))
    variances, axes = np.linalg.eigh(covariance / units)
    collapsed: Flags = (shares > 0) & (variances[:, 0] < LEAST_VARIANCE)
    lifted = (axes * np.maximum(variances, LEAST_VARIANCE)[:, None]) @ axes.mT * units
    covariance[collapsed] = lifted[collapsed]
    return collapsed
