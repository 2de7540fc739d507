"""Climbing to a peak of a smooth function: BFGS, with the curvature measured before it may stop.

A small gradient or a small gain proves nothing, since both are small on a plateau too. A climb has
converged only if the measured curvature leaves less than the tolerance to gain, and no direction
that curves upward gains more. SciPy's optimisers offer no such test, and stop at a point where the
function is -inf.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from priory.runtime.arrays import Flags, Floats
from priory.temporal.kalman.system import symmetric

_LONGEST = 2.0  # A step's first try moves no coordinate further.
_NUDGE = 1e-5
_ROUNDING = 2e-14
_FLAT = 1e-6  # A curvature this share of its coordinates' own cannot be told from none.
_UNSETTLED = 1e-4
_UNSEEN = 1e-5  # A gain that the function's own rounding may hide, where steps find none.
_SAME_HILL = 0.5
_TRIES = 40


class Place(NamedTuple):
    """A point, with the function's value and gradient there."""

    point: Floats
    value: float
    slope: Floats


class Curvature(NamedTuple):
    """Minus the Hessian, as the curvature along each of some conjugate directions."""

    directions: Floats
    """One in each column."""
    values: Floats

    @property
    def is_flat(self) -> Flags:
        """The directions along which the function has no peak."""
        return self.values < _UNSETTLED

    def inverse(self) -> Floats:
        """Of the matrix with every curvature made positive."""
        return self.directions / np.maximum(np.abs(self.values), _FLAT) @ self.directions.T


class Climb:
    """The steps from one start. `visit` gives -inf as the value where there is none.

    Along the coordinates that `are_scales`, the function's features shrink as they near 0.
    """

    def __init__(self, visit: Callable[[Floats], Place], start: Place, are_scales: Flags) -> None:
        self._visit, self.place, self._are_scales = visit, start, are_scales
        self.history = [start.value]
        self.curvature: Curvature | None = None
        """At the peak, once the climb has converged."""
        self._inverse: Floats | None = None

    def approach(
        self, tolerance: float, limit: int, peak: Floats | None = None, steps: int | None = None
    ) -> None:
        """Step until little seems left to gain, or until close to a `peak` that is known."""
        stop = limit if steps is None else min(limit, len(self.history) + steps)
        while len(self.history) <= stop and _size(self.place.slope):
            old, inverse = self.place, self._inverse
            if peak is not None and _size(np.abs(old.point) - np.abs(peak)) < _SAME_HILL:
                return
            step = old.slope / _size(old.slope) if inverse is None else inverse.dot(old.slope)
            is_near = inverse is not None and step.dot(old.slope) / 2 < self._least(tolerance)
            if is_near or not self._search(step):
                return
            self._learn(self.place.point - old.point, old.slope - self.place.slope)

    def finish(self, tolerance: float, limit: int) -> None:
        """Step until the measured curvature shows a peak, or no step helps, or to the limit."""
        while True:
            self.approach(tolerance / 4, limit, steps=50 + 10 * len(self.place.point))
            if (curvature := self._measure()) is None:
                return
            self._inverse = curvature.inverse()
            step, before = self._inverse @ self.place.slope, self.place.value
            left, least = step @ self.place.slope / 2, self._least(tolerance)
            if len(self.history) > limit:
                is_peak = left < least and curvature.values.min() > -_UNSETTLED
                self.curvature = curvature if is_peak and tolerance else None
                return
            if left >= least:
                self._search(step)
            if not self.place.value > before + least:
                self._leave_saddle(curvature, max(least, _UNSEEN / 100))
            if not self.place.value > before + least:
                self.curvature = curvature if left < max(least, _UNSEEN) else None
                return

    def _least(self, tolerance: float) -> float:
        return max(tolerance, _ROUNDING * abs(self.place.value))

    def _search(self, step: Floats) -> bool:
        """Move along a line: back until it gains enough, or on while it stays as steep."""
        start, best = self.place, None
        step = step * min(1, _LONGEST / _size(step))
        rise, share, has_shrunk = float(step.dot(start.slope)), 1.0, False
        for _ in range(_TRIES):
            tried = self._visit(start.point + share * step)
            gain = tried.value - start.value
            if gain > 1e-4 * share * rise and (best is None or tried.value > best.value):
                best = tried
                if has_shrunk or step.dot(tried.slope) < 0.6 * rise:
                    break
                share *= 2.5
            elif best or not share * rise > _ROUNDING * abs(start.value):
                break
            else:
                has_shrunk = True
                share *= min(max(share * rise / (share * rise - gain) / 2, 0.1), 0.5)
        return self._move(best)

    def _leave_saddle(self, curvature: Curvature, least: float) -> None:
        """Try ever longer steps along the direction that curves upward most, if one does."""
        if curvature.values[0] > 0:
            return
        direction, best = curvature.directions[:, 0], self.place
        direction = direction / _size(direction)
        direction *= 1 if direction @ self.place.slope >= 0 else -1
        for length in 4.0 ** np.arange(-5, 3):
            tried = self._visit(self.place.point + length * direction)
            if not tried.value > best.value - least:
                break
            best = max(best, tried, key=lambda place: place.value)
        if best.value > self.place.value + least:
            self._move(best)

    def _move(self, place: Place | None) -> bool:
        if place is not None:
            self.place = place
            self.history.append(place.value)
        return place is not None

    def _learn(self, step: Floats, fall: Floats) -> None:
        bend = float(step.dot(fall))
        if not bend > 0:
            return
        if self._inverse is None:
            self._inverse = np.eye(len(step)) * float(step @ step) / bend
        moved = self._inverse.dot(fall) / bend
        half = step[:, None] * ((1 + fall.dot(moved)) / bend / 2 * step - moved)
        self._inverse = self._inverse + half + half.T

    def _measure(self) -> Curvature | None:
        """From the gradient, a nudge along each coordinate."""
        point, _, slope = self.place
        nudges = _NUDGE * np.where(self._are_scales, np.abs(point).clip(1e-3, 1), 1)
        if (np.abs(slope) * np.minimum(np.abs(point), nudges)).max() > 0.1:
            return None  # So steep a rise so near to 0 is a pole.
        nudged = [self._visit(point + nudge) for nudge in np.diag(nudges)]
        if min(place.value for place in nudged) == -np.inf:
            return None
        matrix = symmetric(np.array([slope - place.slope for place in nudged]).T / nudges)
        scales = np.sqrt(np.maximum(np.abs(matrix.diagonal()), _FLAT * np.abs(matrix).max(axis=0)))
        scales = np.where(scales > 1e-12, scales, 1)
        values, vectors = np.linalg.eigh(matrix / scales / scales[:, None])
        return Curvature(vectors / scales[:, None], values)


def _size(vector: Floats) -> float:
    return float(max(map(abs, vector.tolist())))
