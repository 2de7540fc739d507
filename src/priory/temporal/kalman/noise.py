"""A covariance matrix, checked and split into independent sources."""

from typing import NamedTuple

import numpy as np

from priory.core.arrays import Flags, Floats
from priory.core.errors import ModelError

_ROUNDING = 1e-9  # How far a correlation may be from a valid one and pass as rounded.
_EPSILON = float(np.finfo(float).eps)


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
