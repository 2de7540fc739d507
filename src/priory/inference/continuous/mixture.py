"""The answer about continuous variables: a mixture of normal distributions."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from priory.core.distribution import Distribution
from priory.core.framing import FrameColumns
from priory.core.labels import Label
from priory.core.variable import Names, Variable
from priory.display.blocks import SHOWN_ROWS, Block, Grid, Paragraph
from priory.inference.continuous.normal import LOG_ROOT_TWO_PI, Cut, unexplained
from priory.runtime.arrays import Floats, Ints
from priory.runtime.errors import ModelError

_CELLS_AT_ONCE = 1 << 18
_SHOWN_COMPONENTS = 12
_FARTHEST = 40  # Deviations, past which no float holds the tail.


class Component(NamedTuple):
    """One part of a mixture. For several variables, `mean` and `sd` have an entry for each."""

    weight: float
    mean: Any
    sd: Any
    covariance: Floats
    states: dict[str, Label]
    """The states of the discrete variables that choose it."""

    @property
    def variance(self) -> Any:
        """The square of `sd`."""
        return _plain(np.diagonal(self.covariance))


class Normals(NamedTuple):
    """Weighted normal distributions. Each array has them along its first axis."""

    weights: Floats
    means: Floats
    covariances: Floats
    codes: Ints
    """The states of the discrete variables that choose each."""
    loadings: Floats | None = None
    """Covariances with a standard normal that a finding has cut to a range, if there is one."""
    low: Floats | None = None
    high: Floats | None = None

    def only(self, kept: Any) -> "Normals":
        """Some of them."""
        return Normals._make(None if each is None else each[kept] for each in self)

    @property
    def cut(self) -> Cut | None:
        """The range of that standard normal."""
        return None if self.low is None or self.high is None else Cut(self.low, self.high)

    def moments(self) -> tuple[Floats, Floats]:
        """The means and covariances, after any cut."""
        if (cut := self.cut) is None or self.loadings is None:
            return self.means, self.covariances
        shift, variance = cut.moments()
        shared = self.loadings[:, :, None] * self.loadings[:, None]
        covariances = self.covariances - shared + shared * variance[:, None, None]
        own = np.arange(self.means.shape[1])
        covariances[:, own, own] = np.maximum(covariances[:, own, own], 0)
        return self.means + self.loadings * shift[:, None], covariances


class Mixture(Distribution):
    """The distribution of a continuous variable, or the joint one of several variables.

    For several, `mean`, `sd` and `variance` are arrays over the continuous ones, and indexing by
    a name gives one variable's own distribution.
    """

    _scope: tuple[Variable, ...] = ()
    _alone: tuple[float, float] | None = None
    """The mean and variance of one plain normal, which then needs no arrays."""

    def __init__(self) -> None:
        raise ModelError("A Mixture is the answer to a query. To type a normal, use Gaussian.")

    @classmethod
    def from_normals(
        cls, axes: tuple[Variable, ...], normals: Normals, scope: tuple[Variable, ...] = ()
    ) -> Self:
        """Label normals over the continuous `axes`. `scope` has the variables of their codes."""
        mixture = cls.__new__(cls)
        is_whole = len(normals.weights) == 1 or normals.weights.all()
        mixture._axes, mixture._scope = axes, scope
        mixture._normals = normals if is_whole else normals.only(normals.weights > 0)
        return mixture

    @classmethod
    def from_moments(cls, variable: Variable, mean: float, variance: float) -> Self:
        """One variable's normal distribution."""
        mixture = cls.__new__(cls)
        mixture._axes, mixture._alone = (variable,), (mean, variance)
        return mixture

    @cached_property
    def _normals(self) -> Normals:
        mean, variance = self._alone or (0.0, 0.0)
        codes = np.empty((1, 0), np.int64)
        return Normals(np.ones(1), np.array([[mean]]), np.array([[[variance]]]), codes)

    @property
    def mean(self) -> Any:
        """The expected value."""
        if self._alone:
            return self._alone[0]
        means = self._normals.moments()[0]
        return _plain(means[0] if len(means) == 1 else self._centre(means))

    @property
    def covariance(self) -> Floats:
        """The covariance matrix of the continuous variables, in the order asked."""
        weights, (means, covariances) = self._normals.weights, self._normals.moments()
        if len(weights) == 1:
            return np.array(covariances[0])
        apart = means - self._centre(means)
        total: Floats = np.tensordot(weights, covariances, 1) + (apart.T * weights) @ apart
        return (total + total.T) / 2

    @property
    def variance(self) -> Any:
        """The variance of the whole mixture."""
        return self._alone[1] if self._alone else _plain(self.covariance.diagonal())

    @property
    def sd(self) -> Any:
        """The standard deviation of the whole mixture."""
        return self.variance**0.5

    @property
    def components(self) -> list[Component]:
        """A normal for each possible combination of the discrete variables that matter."""
        normals, scope = self._merged()
        return list(_components(normals, scope))

    @property
    def normals(self) -> Normals:
        """The components as arrays, with none merged."""
        return self._normals

    def pdf(self, x: Any) -> Any:
        """The density at `x`, a number or an array. A point with no spread adds none."""
        normals, means, deviations = self._one("pdf")

        def densities(points: Floats) -> Floats:
            scores = (points - means) / deviations
            logs = -(scores**2) / 2 - LOG_ROOT_TWO_PI - np.log(deviations)
            if (cut := normals.cut) is not None and normals.loadings is not None:
                correlations = normals.loadings[:, 0] / deviations
                rest = unexplained(np.ones(len(means)), correlations)
                logs += Cut.of(*cut, correlations * scores, rest).log_mass() - cut.log_mass()
            return np.where((deviations > 0) & np.isfinite(scores), np.exp(logs), 0)

        return self._mixed(densities, x)

    def cdf(self, x: Any) -> Any:
        """The probability of a value no greater than `x`, which is a number or an array."""
        from scipy.special import ndtr

        normals, means, deviations = self._one("cdf")

        def shares(points: Floats) -> Floats:
            if (cut := normals.cut) is not None and normals.loadings is not None:
                loadings, lowest = normals.loadings[:, 0], np.full(points.shape, -np.inf)
                rest, top = unexplained(deviations**2, loadings), np.nextafter(points, np.inf)
                below = np.exp(
                    cut.log_mass_with(lowest, top, means, loadings, rest) - cut.log_mass()
                )
            else:
                below = ndtr((points - means) / deviations)
            return np.where(deviations > 0, np.minimum(below, 1), points >= means)

        return self._mixed(shares, x, most=1.0)

    def quantile(self, q: Any) -> Any:
        """The least value whose `cdf` is at least `q`, for one probability or an array."""
        self._one("quantile")
        shares = _numbers(q)
        if not ((shares > 0) & (shares < 1)).all():
            raise ModelError(f"A quantile is at a probability above 0 and below 1, not {q!r}.")
        means, covariances = self._normals.moments()
        reach = _FARTHEST * np.sqrt(covariances[:, 0])
        low = np.full(shares.shape, np.nextafter((means - reach).min(), -np.inf))
        high = np.full(shares.shape, (means + reach).max())
        for _ in range(90):
            middle = low / 2 + high / 2
            if ((middle == low) | (middle == high)).all():
                break
            is_enough = self.cdf(middle) >= shares
            low, high = np.where(is_enough, low, middle), np.where(is_enough, middle, high)
        for point in np.unique(means[reach == 0]):
            high = np.where((low < point) & (point <= high), point, high)
        return high if high.ndim else float(high)

    def outline(self, points: int) -> tuple[Floats, Floats, Floats, Floats]:
        """For drawing: places and their densities, then each certain value and its probability."""
        self._one("plot")
        weights, (means, covariances) = self._normals.weights, self._normals.moments()
        means, deviations = means[:, 0], np.sqrt(covariances[:, 0, 0])
        values, which = np.unique(means[deviations == 0], return_inverse=True)
        masses = np.bincount(which, weights[deviations == 0], len(values)).astype(np.float64)
        order = np.argsort(-weights)
        shown = order[: 1 + np.searchsorted(np.cumsum(weights[order]), 0.999)]
        low = (means - 3.5 * deviations)[shown].min()
        high = (means + 3.5 * deviations)[shown].max()
        # A narrow peak would fall between evenly spaced places.
        narrow = [k for k in shown[:8] if 0 < deviations[k] < 2 * (high - low) / points]
        peaks = means[narrow, None] + deviations[narrow, None] * np.arange(-3, 4)
        places = np.unique(np.append(np.linspace(low, high, points), peaks))
        return places, self.pdf(places), values, masses

    def plot(self, *, ax: Any = None) -> Any:
        """The density, with the mean marked, on the Matplotlib axes `ax` or else new ones."""
        from priory.pictures.plots import plot_density

        return plot_density(self.variables[0], *self.outline(400), self.mean, ax)

    def query(self, *variables: str, by: Any = None) -> Any:
        """The distribution of some of the `variables`. `by` is refused."""
        asked = [self._axes[i] for i in Names(self.variables).distinct_indexes(variables)]
        if by is not None or not asked:
            raise ModelError("Name at least one of a mixture's variables, and leave out by=.")
        normals, own = self._normals, [axis for axis in self._axes if axis.is_continuous]
        if kept := [own.index(axis) for axis in asked if axis.is_continuous]:
            normals = normals._replace(
                means=normals.means[:, kept],
                covariances=normals.covariances[:, kept][:, :, kept],
                loadings=None if normals.loadings is None else normals.loadings[:, kept],
            )
            return Mixture.from_normals(tuple(asked), normals, self._scope)
        array = np.zeros([len(axis) for axis in asked])
        codes = tuple(normals.codes[:, self._scope.index(axis)] for axis in asked)
        np.add.at(array, codes, normals.weights)
        return Distribution.from_array(tuple(asked), array)

    def to_dict(self, components: bool = False) -> dict[Any, Any]:
        """The mean, the deviation and any covariance as plain data, with `components` if asked."""

        def moments(own: Mixture | Component) -> dict[str, Any]:
            keys = ("mean", "sd", "covariance") if np.ndim(own.mean) else ("mean", "sd")
            return {key: np.array(getattr(own, key)).tolist() for key in keys}

        parts = self.components if components else []
        listed = [{"states": own.states, "weight": own.weight, **moments(own)} for own in parts]
        return moments(self) | ({"components": listed} if components else {})

    def _summary(self) -> Floats:
        return np.append(self.mean, self.sd)

    def __getitem__(self, key: object) -> Any:
        if len(self._axes) == 1 or not isinstance(key, str):
            raise self._has_no_states()
        return self.query(key)

    def __iter__(self) -> Iterator[Any]:
        raise self._has_no_states()

    def __bool__(self) -> bool:
        return True

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Mixture)
            and self._axes == other._axes
            and all(map(np.array_equal, self._normals, other._normals))  # type: ignore[arg-type]
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).from_normals, (self._axes, self._normals, self._scope), self.__dict__

    def blocks(self) -> list[Block]:
        """Each variable's mean and deviation, and then the heaviest components."""
        names = [axis.name for axis in self._axes if axis.is_continuous]
        covariance = self.covariance
        numbers = [np.atleast_1d(self.mean), np.sqrt(covariance.diagonal())]
        header = ["Variable", "Mean", "SD"]
        if 1 < len(names) <= _SHOWN_COMPONENTS:
            numbers += list(covariance)
            header += [f"Covariance with {name}" for name in names]
        rows = list(zip(names[:SHOWN_ROWS], *(each.tolist() for each in numbers), strict=False))
        return [Grid(header, rows, len(names) - len(rows)), *self._component_blocks(names)]

    def _frame_columns(self) -> FrameColumns:
        names = [axis.name for axis in self._axes if axis.is_continuous]
        summary = {key: np.atleast_1d(getattr(self, key)) for key in ("mean", "sd")}
        if (errors := getattr(self, "standard_error", None)) is not None:
            summary["standard_error"] = np.atleast_1d(errors)
        return [("variable", names), *summary.items()]

    def _component_blocks(self, names: list[str]) -> list[Block]:
        normals, scope = self._merged()
        if not scope or len(names) > _SHOWN_COMPONENTS:
            return []
        count = len(normals.weights)
        heaviest = np.sort(np.argsort(-normals.weights, kind="stable")[:_SHOWN_COMPONENTS])
        rows = [
            (*each.states.values(), each.weight, *np.ravel([each.mean, each.sd], "F").tolist())
            for each in _components(normals.only(heaviest), scope)
        ]
        titles = [f"{what} of {name}" for name in names for what in ("Mean", "SD")]
        header = (*(v.name for v in scope), "Weight", *(titles if names[1:] else ("Mean", "SD")))
        note = f"A mixture of {count:,} component{'s' * (count > 1)}:"
        return [Paragraph(note), Grid(header, rows, count - len(rows))]

    @property
    def _array(self) -> Any:  # type: ignore[override]
        raise self._has_no_states()

    def _has_no_states(self) -> ModelError:
        name = next(axis.name for axis in self._axes if axis.is_continuous)
        return ModelError(
            f"{name} is continuous, so it has no states. Use mean, sd, cdf(x), quantile(q) or "
            "components, or ask the network for probability_of a Between(low, high)."
        )

    def _centre(self, means: Floats) -> Floats:
        """The mean, which is exact if all the components share it."""
        usual: Floats = means[self._normals.weights.argmax()]
        return usual + self._normals.weights @ (means - usual)

    def _one(self, what: str) -> tuple[Normals, Floats, Floats]:
        normals = self._normals
        if normals.means.shape[1] > 1:
            name = next(axis.name for axis in self._axes if axis.is_continuous)
            raise ModelError(f"{what} is for one variable. Pick it first: [{name!r}].{what}(...).")
        return normals, normals.means[:, 0], np.sqrt(normals.covariances[:, 0, 0])

    def _mixed(self, by_component: Callable[[Floats], Floats], x: Any, most: float = np.inf) -> Any:
        points, weights = _numbers(x), self._normals.weights
        pieces = np.array_split(points.ravel(), 1 + points.size * len(weights) // _CELLS_AT_ONCE)
        with np.errstate(all="ignore"):
            mixed = np.concatenate(
                [(by_component(p[:, None]) * weights).sum(axis=1) for p in pieces]
            )
        mixed /= weights.sum()
        mixed = np.minimum(mixed, most).reshape(points.shape)
        return mixed if mixed.ndim else float(mixed)

    def _merged(self) -> tuple[Normals, tuple[Variable, ...]]:
        """Without the discrete variables that were not asked for and make no difference."""
        normals, scope = self._normals, list(self._scope)
        for variable in self._scope:
            if variable in self._axes:
                continue
            codes = np.delete(normals.codes, scope.index(variable), axis=1)
            sizes = [len(other) for other in scope if other is not variable]
            keys = np.ravel_multi_index(tuple(codes.T), sizes) if sizes else np.zeros(len(codes))
            _, firsts, groups = np.unique(keys, return_index=True, return_inverse=True)
            numbers = [each for each in (*normals[1:3], *normals[4:]) if each is not None]
            if all(np.allclose(each, each[firsts[groups]], 1e-12, 0) for each in numbers):
                weights = np.bincount(groups, normals.weights).astype(np.float64)
                normals = normals._replace(codes=codes).only(firsts)._replace(weights=weights)
                scope.remove(variable)
        return normals, tuple(scope)


def _components(normals: Normals, scope: tuple[Variable, ...]) -> Iterator[Component]:
    parts = (normals.weights.tolist(), *normals.moments(), normals.codes.tolist())
    for weight, mean, covariance, codes in zip(*parts, strict=True):
        states = {v.name: v.states[code] for v, code in zip(scope, codes, strict=True)}
        deviations = np.sqrt(covariance.diagonal())
        yield Component(weight, _plain(mean), _plain(deviations), covariance.copy(), states)


def _plain(vector: Floats) -> Any:
    return vector.item() if len(vector) == 1 else np.array(vector)


def _numbers(given: Any) -> Floats:
    try:
        numbers = np.asarray(given, np.float64)
    except (TypeError, ValueError):
        numbers = np.array(np.nan)
    if np.isnan(numbers).any():
        raise ModelError(f"Give a number or an array of numbers, not {given!r:.80}.")
    return numbers
