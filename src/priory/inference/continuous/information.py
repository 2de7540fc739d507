"""How much one variable would tell about a discrete target."""

import math
from collections.abc import Sequence

import numpy as np

from priory.core.distribution import Distribution
from priory.inference.continuous.mixture import Mixture
from priory.runtime.arrays import Floats

_DEVIATIONS = np.array([-9, -6, -4, -3, -2, -1, 0, 1, 2, 3, 4, 6, 9])
_MOST_PANELS = 600
_ROUNDING = 1e-14


def mutual_information(weights: Floats, given: Sequence[Distribution]) -> float:
    """In bits, from the variable's posterior in each state of the target, which has `weights`."""
    mixtures = [each for each in given if isinstance(each, Mixture)]
    masses = _masses(mixtures) if mixtures else np.array([each.probabilities for each in given])
    overall = weights @ masses
    gap = masses - overall
    ratio = np.maximum(gap / np.maximum(overall, 1e-300), -1 + 1e-16)
    # Each term is second order in the gap, so independence leaves no noise to speak of.
    bits = float(weights @ (masses * np.log1p(ratio) - gap).sum(axis=1)) / math.log(2)
    return bits if bits > _ROUNDING**2 * 100 else 0.0


def _masses(mixtures: Sequence[Mixture]) -> Floats:
    """Each mixture as probabilities: at the nodes of one quadrature, and at the certain values."""
    edges, points = [], []
    for normals in (mixture.normals for mixture in mixtures):
        means, covariances = normals.moments()
        deviations = np.sqrt(covariances[:, 0])
        is_point = deviations[:, 0] == 0
        points.append((means[is_point, 0], normals.weights[is_point]))
        edges.append((means + deviations * _DEVIATIONS)[~is_point & (normals.weights > 1e-12)])
        if normals.cut is not None and normals.loadings is not None:  # The density may jump there.
            ends = normals.means + normals.loadings * np.column_stack(normals.cut).clip(-50, 50)
            edges.append(ends[~is_point])
    bounds = np.unique(np.concatenate(edges, axis=None))
    bounds = np.append(bounds[: -1 : len(bounds) // _MOST_PANELS + 1], bounds[-1:])
    nodes, shares = np.polynomial.legendre.leggauss(10)
    halves = np.diff(bounds)[:, None] / 2
    places, widths = (bounds[:-1, None] + halves * (1 + nodes)).ravel(), (halves * shares).ravel()
    values = np.unique(np.concatenate([own for own, _ in points]))
    return np.array(
        [
            np.append(
                mixture.pdf(places) * widths,
                np.bincount(values.searchsorted(own), weights, len(values)),
            )
            for mixture, (own, weights) in zip(mixtures, points, strict=True)
        ]
    )
