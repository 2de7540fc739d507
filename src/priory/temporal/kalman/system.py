"""The matrices of a linear Gaussian model, checked, with each covariance split into sources."""

from typing import Any, NamedTuple

import numpy as np

from priory.core.numbers import floats, read_numbers
from priory.runtime.arrays import Flags, Floats, Numbers, frozen
from priory.runtime.errors import DataError, ModelError

BETWEEN_STEPS = ("transition", "process_noise", "control")
AT_STEPS = ("observation", "observation_noise")
PARTS = ("transition", "process_noise", *AT_STEPS, "mean", "covariance", "control")
_ROUNDING = 1e-9  # How far a correlation may be from a valid one and pass as rounded.
_EPSILON = float(np.finfo(float).eps)


class System:
    """A model with `n` states, `m` readings and `k` inputs. A matrix with a third axis varies."""

    def __init__(self, parts: dict[str, Any]) -> None:
        given = {
            name: read_numbers(parts[name], name)
            for name in PARTS
            if name != "control" or parts.get(name) is not None
        }
        self.n = n = given["transition"].shape[-1] if given["transition"].ndim else 1
        self.m = m = given["observation"].shape[-2] if given["observation"].ndim > 1 else 1
        control = given.get("control", np.empty((n, 0)))
        self.k = k = control.shape[-1] if control.ndim > 1 else 1
        if not (n and m):
            raise ModelError("A Kalman model needs at least one state and one reading.")
        shapes = [(n, n), (n, n), (m, n), (m, m), (n,), (n, n), (n, k)]
        self.given: dict[str, Numbers] = {
            name: frozen(self._shaped(name, given[name], shape))
            for name, shape in zip(PARTS, shapes, strict=True)
            if name in given
        }
        """Each part in its full shape, with fractions kept."""
        self.parts: dict[str, Floats] = {"control": frozen(np.empty((n, 0)))}
        self.parts |= {name: frozen(floats(array)) for name, array in self.given.items()}
        self.lengths = {name: len(array) for name, array in self.given.items() if array.ndim == 3}
        """How many matrices there are of each part that varies."""
        self.noises = {
            name: read_noise(self.parts[name], name)
            for name in ("process_noise", "observation_noise", "covariance")
        }
        self.process, self.sensor, self.prior = self.noises.values()
        self.cache: dict[bool, Any] = {}
        if self.lengths:
            self._check_lengths()

    def require_steps(self, steps: int, what: str, exactly: bool = True) -> None:
        """Refuse a number of steps that the varying matrices are not for."""
        for name, length in self.lengths.items():
            needed = steps - (name in BETWEEN_STEPS)
            if length < needed or (exactly and length > steps):
                raise DataError(
                    f"{what} has {steps:,} steps, which need {max(needed, 0):,} matrices of "
                    f"{name}, but the model has {length:,}."
                )

    def __reduce__(self) -> tuple[Any, ...]:
        return System, (self.given,)

    def _shaped(self, name: str, array: Numbers, shape: tuple[int, ...]) -> Numbers:
        may_vary = name in BETWEEN_STEPS + AT_STEPS
        if array.shape == shape or (may_vary and array.shape[1:] == shape):
            return array
        # A number, or a lone row or column, can be read in only one way.
        is_line = array.ndim <= 1 or (name == "mean" and array.shape == (*shape, 1))
        if is_line and array.size == max(shape) == np.prod(shape):
            return array.reshape(shape)
        found = "x".join(map(str, array.shape)) if array.ndim > 1 else f"{array.size} in a row"
        hint = f" To vary by step, give the shape {('steps', *shape)}." if may_vary else ""
        if array.ndim <= 1 and array.size in (1, shape[0]) and name.endswith(("noise", "ance")):
            hint = " For independent variances, give np.diag([...])."
        raise ModelError(
            f"{name} is {found if array.ndim else 'one number'}, but needs to be "
            f"{'x'.join(map(str, shape)) if shape[1:] else f'{shape[0]} in a row'}: the rows of "
            f"transition are {self.n} states, and those of observation {self.m} readings.{hint}"
        )

    def _check_lengths(self) -> None:
        try:
            self.require_steps(max(self.lengths.values()), "The model")
        except DataError:
            counts = ", ".join(f"{length:,} of {name}" for name, length in self.lengths.items())
            raise ModelError(
                f"The matrices that vary are for different numbers of steps: {counts}. For T "
                "steps, give T of those about readings, and T or T - 1 of the others."
            ) from None


def at(matrix: Floats, steps: slice | int) -> Floats:
    """A matrix at some steps, if it varies, and otherwise itself."""
    return matrix[steps] if matrix.ndim == 3 else matrix


def apply(matrix: Floats, vectors: Floats) -> Floats:
    """Each vector times the matrix, or times its own matrix of a stack."""
    return vectors @ matrix.T if matrix.ndim == 2 else np.einsum("tij,tj->ti", matrix, vectors)


class Noise(NamedTuple):
    """The covariance `rows.T @ diag(variances) @ rows`, or a stack with one for each step."""

    rows: Floats
    variances: Floats

    @property
    def rank(self) -> int:
        """How many of the sources have any variance."""
        return int(np.count_nonzero(self.variances))

    def scaled_rows(self) -> Floats:
        """The loadings of sources whose variance is 1."""
        return self.rows * np.sqrt(self.variances)[..., None]


def read_noise(covariance: Floats, name: str) -> Noise:
    """The sources of a covariance, which must be symmetric and positive semidefinite."""
    stack = covariance.reshape(-1, *covariance.shape[-2:])

    def require(holds: Flags, fault: str) -> None:
        if not holds.all():
            step = f"[{np.argwhere(~holds)[0, 0]}]" if covariance.ndim > 2 else ""
            raise ModelError(f"{name}{step} is not a covariance matrix: {fault}")

    diagonal = stack.diagonal(0, 1, 2)
    require(diagonal >= 0, "a variance, on its diagonal, is negative.")
    deviations = np.sqrt(diagonal)
    slack = _ROUNDING * deviations[:, :, None] * deviations[:, None, :]
    require(np.abs(stack - stack.mT) <= slack, "it is not symmetric. Give both triangles alike.")
    noise, rest = _split(stack / 2 + stack.mT / 2, diagonal)
    require(
        np.abs(rest) <= slack,
        "it is not positive semidefinite, so some combination would have a negative variance. "
        "Check its correlations; if it is singular and was rounded, give more digits.",
    )
    return Noise(
        noise.rows.reshape(covariance.shape), noise.variances.reshape(covariance.shape[:-1])
    )


def weighted_square(rows: Floats, variances: Floats) -> Floats:
    """The covariance of these sources, exactly symmetric."""
    return symmetric(rows.mT @ (rows * variances[..., None]))


def symmetric(matrices: Floats) -> Floats:
    """The mean of each matrix and its transpose."""
    half = matrices / 2
    return half + half.mT


def _split(rest: Floats, diagonal: Floats) -> tuple[Noise, Floats]:
    """Cholesky's method, taking next whichever variable has most of its own variance left."""
    count, size = diagonal.shape
    if np.count_nonzero(rest) == np.count_nonzero(diagonal):
        return Noise(np.tile(np.eye(size), (count, 1, 1)), diagonal.copy()), 0 * rest
    noise, every = Noise(np.zeros_like(rest), np.zeros((count, size))), np.arange(count)
    scale = np.where(diagonal > 0, diagonal, np.inf)
    with np.errstate(all="ignore"):
        for source in range(size):
            shares = rest.diagonal(0, 1, 2) / scale
            pivot = shares.argmax(axis=1)
            is_real = shares[every, pivot] > 4 * size * _EPSILON
            column = rest[every, pivot] * is_real[:, None]
            noise.variances[:, source] = column[every, pivot]
            noise.rows[:, source] = column / np.where(is_real, column[every, pivot], 1)[:, None]
            rest -= column[:, :, None] * noise.rows[:, source, None, :]
            rest[every[is_real], :, pivot[is_real]] = 0
    return noise, rest
