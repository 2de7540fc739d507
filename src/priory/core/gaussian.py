"""A continuous variable: normal about a linear function of its continuous parents."""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice, product
from typing import Any, Self

import numpy as np

from priory.core.framing import FrameColumns, by_states
from priory.core.numbers import LARGEST, floats, read_numbers
from priory.core.reshaping import Surroundings, nearest_regression, repeated
from priory.core.rows import describe_row, numbers_by_state
from priory.core.table import Table
from priory.core.variable import Continuous, Names, Variable
from priory.display.blocks import SHOWN_ROWS, Block, Grid
from priory.runtime.arrays import Flags, Floats, Numbers, frozen
from priory.runtime.errors import ModelError, UnknownName
from priory.runtime.wording import listing


class GaussianTable(Table):
    """A linear regression with normal noise, for each combination of the discrete parents' states.

    Args:
        name: The continuous variable's name.
        parents: One that is given by name alone is continuous. For a discrete one, give its table's
            `.variable`.
        intercepts: An array with an axis for each discrete parent, in order.
        slopes: The same with one more axis, for the continuous parents.
        variances: Those of the noise, in the shape of `intercepts`. They may be 0.

    >>> GaussianTable("Dust", ["Efficiency"], intercepts=6.5, slopes=[1], variances=0.03).parents
    ('Efficiency',)
    """

    def __init__(
        self,
        name: str,
        parents: Iterable[str | Variable] = (),
        intercepts: Any = 0.0,
        slopes: Any = (),
        variances: Any = 1.0,
    ) -> None:
        self.variable = Continuous(name)
        listed = [parents] if isinstance(parents, str) else parents
        family = tuple([p if isinstance(p, Variable) else Continuous(p) for p in listed])
        self._parents, self._parent_variables = tuple([p.name for p in family]), family
        self.discrete_parents = tuple([p for p in family if not p.is_continuous])
        self.continuous_parents = tuple([p.name for p in family if p.is_continuous])
        self.shape = tuple(map(len, self.discrete_parents))
        self.intercepts = self._checked("mean", intercepts, self.shape, -LARGEST, LARGEST)
        wide = (*self.shape, len(self.continuous_parents))
        self.slopes = self._checked("slopes", slopes, wide, -LARGEST, LARGEST)
        self.variances = self._checked("variance", variances, self.shape, 0, LARGEST**2)

    @property
    def parameters(self) -> tuple[Floats, ...]:
        """The intercepts, the slopes and the variances."""
        return self.intercepts, self.slopes, self.variances

    @property
    def typed(self) -> tuple[Numbers, ...]:
        """`parameters`, which are always floats."""
        return self.parameters

    @property
    def parameter_axes(self) -> tuple[tuple[Variable, ...], ...]:
        """The discrete parents, for each array."""
        return (self.discrete_parents,) * 3

    @property
    def free_parameters(self) -> int:
        """How many numbers it takes to fix the regressions."""
        return math.prod(self.shape) * (len(self.continuous_parents) + 2)

    def with_parameters(
        self, parameters: Sequence[Numbers], family: Sequence[Variable] | None = None
    ) -> Self:
        """The node with other intercepts, slopes and variances."""
        *parents, own = family or (*self.parent_variables, self.variable)
        return type(self)(own.name, parents, *parameters)

    def with_parent(self, parent: Variable) -> Table:
        """The slope on the new parent is 0, or its states all have the same regression."""
        arrays: list[Numbers] = list(self.parameters)
        if parent.is_continuous:
            arrays[1] = np.concatenate([self.slopes, np.zeros((*self.shape, 1))], axis=-1)
        else:
            arrays = [repeated(array, len(self.shape), parent, self.name) for array in arrays]
        return self.with_parameters(arrays, (*self.parent_variables, parent, self.variable))

    def without_parent(self, place: int, surroundings: Surroundings) -> Table:
        """The regression on the other parents that keeps the mean, variance and covariances."""
        family = [*self.parent_variables, self.variable]
        gone, names = family.pop(place), self.continuous_parents
        others = [parent for parent in self.discrete_parents if parent != gone]
        kept, shape = [i for i, name in enumerate(names) if name != gone.name], (*map(len, others),)
        # Each row mixes the regressions along one more axis: the parent's states, if it has any.
        if gone.is_continuous:
            arrays = [np.expand_dims(array, len(shape)) for array in self.parameters]
            is_idle = not self.slopes[..., names.index(gone.name)].any()
        else:
            axis = self.discrete_parents.index(gone)
            arrays = [np.moveaxis(array, axis, len(shape)) for array in self.parameters]
            is_idle = all((array == array.take([0], len(shape))).all() for array in arrays)
        intercepts, slopes, variances = (np.array(array.take(0, len(shape))) for array in arrays)
        slopes = slopes[..., kept]
        if not is_idle:
            shares = np.ones(1) if gone.is_continuous else surroundings.shares(gone, others)
            shares = np.broadcast_to(shares, arrays[0].shape)
            for row in np.ndindex(shape):
                given = {own.name: own.states[i] for own, i in zip(others, row, strict=True)}
                cases = [given | {gone.name: state} for state in gone.states] or [given]
                moments = [surroundings.moments(names, case) for case in cases]
                intercepts[row], slopes[row], variances[row] = nearest_regression(
                    shares[row], (arrays[0][row], arrays[1][row], arrays[2][row]), moments, kept
                )
        return self.with_parameters((intercepts, slopes, variances), family)

    def describe_row(self, number: int) -> str:
        """The regression's name, by the discrete parents' states."""
        row = [int(i) for i in np.unravel_index(number, self.shape)]
        return describe_row(self.name, self.discrete_parents, row) if row else self.name

    def under(self, parents: tuple[Variable, ...]) -> Self:
        """The node, once these are seen to be the parents that it was built for."""
        for known, parent in zip(self.parent_variables, parents, strict=True):
            if known.states != parent.states:
                raise ModelError(
                    f"{self.name} takes {parent.name} to {_kind(known)}, but here it must "
                    f"{_kind(parent)}.",
                    variable=self.name,
                )
        is_same = all(a == b.name for a, b in zip(self._parents, parents, strict=True))
        return self if is_same else type(self)(self.name, parents, *self.parameters)

    def __getitem__(self, key: object) -> Any:
        raise self._has_no_probabilities()

    def blocks(self) -> list[Block]:
        """A row for each combination of the discrete parents' states."""
        keys = islice(product(*(parent.states for parent in self.discrete_parents)), SHOWN_ROWS)
        count = math.prod(self.shape)
        parts = (self.intercepts, self.slopes, np.sqrt(self.variances))
        numbers = np.hstack([part.reshape(count, part.size // count) for part in parts])
        rows = [(*key, *row.tolist()) for key, row in zip(keys, numbers, strict=False)]
        header = (
            *(parent.name for parent in self.discrete_parents),
            f"{'Intercept' if self.continuous_parents else 'Mean'} of {self.name}",
            *(f"Slope on {parent}" for parent in self.continuous_parents),
            "SD",
        )
        return [Grid(header, rows, count - len(rows))]

    def _frame_columns(self) -> FrameColumns:
        slopes = {f"slope_{p}": self.slopes[..., i] for i, p in enumerate(self.continuous_parents)}
        deviations = np.sqrt(self.variances)
        return by_states(self.discrete_parents, intercept=self.intercepts, **slopes, sd=deviations)

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        self.__dict__.update(attributes)
        for array in self.parameters:
            frozen(array)

    @property
    def _rows(self) -> Any:  # type: ignore[override]
        raise self._has_no_probabilities()

    def _has_no_probabilities(self) -> ModelError:
        return ModelError(
            f"{self.name} is continuous, and this needs a table of probabilities. Use its "
            "intercepts, slopes and variances, or a network in which it is cut into bins.",
            variable=self.name,
        )

    def _checked(
        self, what: str, given: Any, shape: tuple[int, ...], least: float, most: float
    ) -> Floats:
        where = f"The {what} of {self.name}"
        numbers = floats(read_numbers(given, where))
        if numbers.shape != shape:
            if numbers.shape != shape[len(self.shape) :]:
                raise ModelError(
                    f"{where} has the shape {numbers.shape}, and needs {shape}.", variable=self.name
                )
            numbers = np.broadcast_to(numbers, shape).copy()
        is_sound: Flags = (numbers >= least) & (numbers <= most)
        if not is_sound.all():
            entry = int(is_sound.argmin())
            row = self.describe_row(entry * math.prod(self.shape) // numbers.size)
            raise ModelError(
                f"In {row}, the {what} must be from {least:g} to {most:g}, not "
                f"{numbers.flat[entry]:g}.",
                variable=self.name,
            )
        return frozen(numbers)


class TypedGaussian:
    """What the typed notation sees of a `Gaussian`: its arguments, as they were given."""

    _given: dict[str, Any]

    def in_network(self, name: str, parents: Sequence[Variable]) -> GaussianTable:
        """The node of a network, with these parents."""
        given = self._given
        if "covariance" in given or "columns" in given:
            raise ModelError(
                f"In a network, {name} is one number, with sd= or variance=. For a vector, give "
                "each part a variable, with slopes= on the earlier parts.",
                variable=name,
            )
        discrete = [parent for parent in parents if not parent.is_continuous]

        def read(what: str, value: Any) -> Floats:
            numbers = numbers_by_state(name, discrete, value, f"The {what} of {name}", ())
            if numbers.ndim > len(discrete):
                raise ModelError(f"The {what} of {name} must be one number in each row.")
            return numbers

        slopes = slopes_in_order(name, given.get("slopes", {}), parents)
        columns = [read(f"slope on {parent}", slope) for parent, slope in slopes.items()]
        spread = read("sd", given["sd"]) if "sd" in given else read("variance", given["variance"])
        if "sd" in given:
            if spread.min() < 0 or spread.max() > LARGEST:
                raise ModelError(f"The sd of {name} must be from 0 to {LARGEST:g}.", variable=name)
            spread = spread**2
        stacked = np.stack(columns, axis=-1) if columns else ()
        return GaussianTable(name, parents, read("mean", given["mean"]), stacked, spread)


def slopes_in_order(name: str, slopes: object, parents: Sequence[Variable]) -> dict[str, Any]:
    """A slope for each continuous parent, in the heading's order."""
    if not isinstance(slopes, Mapping):
        raise ModelError(f"The slopes of {name} must be keyed by parent: {{'Parent': 0.5}}.")
    if list(slopes) == [parent.name for parent in parents if parent.is_continuous]:
        return dict(slopes)
    names, found = Names(parent.name for parent in parents), {}
    for key, slope in slopes.items():
        if (position := names.find(key)) is None:
            raise UnknownName(
                f"{name} has a slope on {key!r}, which is not among its parents "
                f"({listing(names.labels) or 'none'}). List it as one, or leave out the slope.",
                names.nearest(key),
            )
        if not parents[position].is_continuous:
            raise ModelError(
                f"{key} is discrete, so {name} has no slope on it. Key the mean by its states.",
                variable=name,
            )
        if position in found:
            raise ModelError(f"The slopes of {name} name {key} twice.", variable=name)
        found[position] = slope
    needed = {i: parent.name for i, parent in enumerate(parents) if parent.is_continuous}
    if absent := [parent for i, parent in needed.items() if i not in found]:
        raise ModelError(
            f"{name} needs a slope on {listing(absent)}, as in slopes={{{absent[0]!r}: 1}}.",
            variable=name,
        )
    return {parent: found[i] for i, parent in needed.items()}


def require_no_gaussians(nodes: Iterable[Table], model: str, advice: str) -> None:
    """Refuse a continuous variable in a kind of model that takes none."""
    for node in nodes:
        if node.variable.is_continuous:
            raise ModelError(
                f"{node.name} is continuous, and {model} takes only discrete variables. {advice}",
                variable=node.name,
            )


def _kind(variable: Variable) -> str:
    return "be continuous" if variable.is_continuous else f"have the states {variable.states}"
