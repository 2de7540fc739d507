"""The matrices of a linear Gaussian model, checked, with each covariance split into sources."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from priory.core.numbers import floats, read_numbers
from priory.runtime.arrays import Flags, Floats, Ints, Numbers, frozen
from priory.runtime.errors import DataError, ModelError
from priory.temporal.kalman.factors import DIFFUSE

BETWEEN_STEPS = ("transition", "process_noise", "control")
AT_STEPS = ("observation", "observation_noise")
PARTS = ("transition", "process_noise", *AT_STEPS, "mean", "covariance", "control")
NOISES = ("process_noise", "observation_noise", "covariance")
_ROUNDING = 1e-9  # How far a correlation may be from a valid one and pass as rounded.
_MOST_FINITE = 1e90  # Just under `factors.VAST`.
_EPSILON = float(np.finfo(float).eps)


class System:
    """A model with `n` states, `m` readings and `k` inputs. A matrix with a third axis varies.

    `titles` has the user's name for any part that goes by another.
    """

    def __init__(self, parts: dict[str, Any], titles: Mapping[str, str] | None = None) -> None:
        self.titles = {name: name for name in PARTS} | dict(titles or {})
        self.is_diffuse = _is_diffuse(parts.get("covariance"), parts.get("mean"))
        optional = ("control", "mean", "covariance") if self.is_diffuse else ("control",)
        parts = parts | {"covariance": None} if self.is_diffuse else parts
        given = {
            name: read_numbers(parts[name], self.titles[name])
            for name in PARTS
            if name not in optional or parts.get(name) is not None
        }
        self.n = n = given["transition"].shape[-1] if given["transition"].ndim else 1
        self.m = m = given["observation"].shape[-2] if given["observation"].ndim > 1 else 1
        control = given.get("control", np.empty((n, 0)))
        self.k = k = control.shape[-1] if control.ndim > 1 else 1
        if not (n and m):
            raise ModelError("A Kalman model needs at least one state and one reading.")
        given.setdefault("mean", np.zeros(n))
        shapes = [(n, n), (n, n), (m, n), (m, m), (n,), (n, n), (n, k)]
        self.given: dict[str, Numbers] = {
            name: frozen(self._shaped(name, given[name], shape))
            for name, shape in zip(PARTS, shapes, strict=True)
            if name in given
        }
        """Each part in its full shape, with fractions kept. A diffuse start has no covariance."""
        self.parts: dict[str, Floats] = {"control": frozen(np.empty((n, 0)))}
        self.parts |= {name: frozen(floats(array)) for name, array in self.given.items()}
        self.parts.setdefault("covariance", DIFFUSE * np.eye(n))
        self.lengths = _lengths(self.parts)
        """How many matrices there are of each part that varies."""
        self.noises = {name: read_noise(self.parts[name], self.titles[name]) for name in NOISES}
        self.cache: dict[object, Any] = {}
        if self.lengths:
            self._check_lengths()
        for name in ("process_noise", "observation_noise"):
            self.require_finite(self.parts[name].max(initial=0), self.titles[name])

    def changed(self, parts: dict[str, Floats], noises: "dict[str, Noise]") -> "System":
        """This system with other parts, which the caller vouches for, and their sources."""
        other = object.__new__(System)
        other.__dict__ = self.__dict__ | {"parts": self.parts | parts, "cache": {}}
        other.noises, other.lengths = self.noises | noises, _lengths(other.parts)
        return other

    def floors(self) -> Floats:
        """The variance of each reading's own noise, given that of the others."""
        if "floors" not in self.cache:
            self.cache["floors"] = self.noises["observation_noise"].own_variances()
        floors: Floats = self.cache["floors"]
        return floors

    def diffuse(self) -> "System":
        """This system, with nothing known of the first state."""
        prior = Noise(np.eye(self.n), np.full(self.n, DIFFUSE))
        other = self.changed({"covariance": np.diag(prior.variances)}, {"covariance": prior})
        other.is_diffuse = True
        return other

    def arguments(self) -> dict[str, Any]:
        """The parts as they were given, by the user's names."""
        given = self.given | {"covariance": "diffuse"} if self.is_diffuse else self.given
        return {self.titles[name]: given[name] for name in PARTS if name in given}

    def require_finite(self, variance: float, what: str) -> None:
        """Refuse a variance that a diffuse start would take for infinite."""
        if self.is_diffuse and variance > _MOST_FINITE:
            raise ModelError(
                f"A variance of {variance:.3g} in {what} is past {_MOST_FINITE:g}, which a diffuse "
                "start takes for infinite. Use larger units, or give numbers for the covariance."
            )

    def require_steps(self, steps: int, what: str, exactly: bool = True) -> None:
        """Refuse a number of steps that the varying matrices are not for."""
        for name, length in self.lengths.items():
            needed = steps - (name in BETWEEN_STEPS)
            if length < needed or (exactly and length > steps):
                raise DataError(
                    f"{what} has {steps:,} steps, which need {max(needed, 0):,} matrices of "
                    f"{name}, but the model has {length:,}."
                )

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"cache": {}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__ = state
        for array in (*self.given.values(), *self.parts.values()):
            frozen(array)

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
            f"{self.titles[name]} is {found if array.ndim else 'one number'}, but needs to be "
            f"{'x'.join(map(str, shape)) if shape[1:] else f'{shape[0]} in a row'}: the rows of "
            f"{self.titles['transition']} are {self.n} states, and those of "
            f"{self.titles['observation']} {self.m} readings.{hint}"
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


def _is_diffuse(covariance: object, mean: object) -> bool:
    if isinstance(covariance, str) and covariance.strip().lower() == "diffuse":
        return True
    if covariance is None or mean is None:
        raise ModelError(
            'Give the mean and covariance of the first state, or covariance="diffuse" if nothing '
            "is known of it."
        )
    return False


def _lengths(parts: dict[str, Floats]) -> dict[str, int]:
    return {name: len(array) for name, array in parts.items() if array.ndim == 3}


def at(matrix: Floats, steps: slice | int | Ints) -> Floats:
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

    def own_variances(self) -> Floats:
        """The variance of each variable given the others; all 0 if the covariance is singular."""
        if self.rows.shape[-1] == 1:
            return self.variances * self.rows[..., 0] ** 2
        is_full = np.asarray(self.variances.all(axis=-1, keepdims=True))
        rows = np.where(is_full[..., None], self.rows, np.eye(self.rows.shape[-1]))
        with np.errstate(all="ignore"):
            precisions = (np.linalg.inv(rows) ** 2 / self.variances[..., None, :]).sum(axis=-1)
            return np.where(is_full, 1 / precisions, 0)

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
    if covariance.ndim == 2 and np.count_nonzero(covariance) == np.count_nonzero(diagonal):
        return Noise(np.eye(len(covariance)), diagonal[0].copy())
    deviations = np.sqrt(diagonal)
    slack = _ROUNDING * deviations[:, :, None] * deviations[:, None, :]
    require(np.abs(stack - stack.mT) <= slack, "it is not symmetric. Give both triangles alike.")
    noise, rest = _split(symmetric(stack), diagonal)
    require(
        np.abs(rest) <= slack,
        "it is not positive semidefinite, so some combination would have a negative variance. "
        "Check its correlations; if it is singular and was rounded, give more digits.",
    )
    return Noise(
        noise.rows.reshape(covariance.shape), noise.variances.reshape(covariance.shape[:-1])
    )


def sources_of(stack: Floats) -> Noise:
    """The sources of each of a stack of covariances that were computed, and so need no check."""
    return _split(stack.copy(), stack.diagonal(0, 1, 2))[0]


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
