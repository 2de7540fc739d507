"""A user's non-linear model, as a predict and a condition step whose functions are checked."""

import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from priory.core.numbers import floats, read_numbers
from priory.runtime.arrays import Flags, Floats
from priory.runtime.errors import ModelError
from priory.temporal.kalman.passes import NO_GATE, refusal
from priory.temporal.kalman.recursions import IMPOSSIBLE, OVERFLOW
from priory.temporal.kalman.system import System, read_noise
from priory.temporal.nonlinear.sigma_points import (
    CONTRADICTED,
    NOT_FINITE,
    SheetLayout,
    place_points,
    transform,
)

_NO_READING = np.empty(0)
_KEPT_NOISES = 1024
_WORK_ROWS = 8


class Nonlinearity(NamedTuple):
    """What a non-linear model has beside its numbers."""

    transition: Callable[..., Any]
    observation: Callable[..., Any]
    noise: Callable[..., Any] | None
    """The process noise of a step of some length, if it is a function."""
    angles: Flags
    is_unscented: bool
    moves_by_time: bool
    needs_times: bool


def time_parameter(function: Callable[..., Any]) -> inspect.Parameter | None:
    """A transition's second parameter, if it is for the time: it is required, or is named dt."""
    try:
        _, second, *_ = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):  # It has one parameter, or is built in.
        return None
    is_required = second.default is second.empty and second.kind < second.VAR_POSITIONAL
    return second if is_required or second.name == "dt" else None


class Dynamics:
    """The two halves of a step. Each fills a sheet from the one before."""

    def __init__(self, model: Nonlinearity, system: System, gate: Floats = NO_GATE) -> None:
        self.model, self.system, self.layout, self._gate = (
            model,
            system,
            SheetLayout.of(system.n),
            gate,
        )
        n, width = system.n, system.n + system.m
        process, sensor, _ = (noise.scaled_rows() for noise in system.noises.values())
        self._process, self.sensor = np.array(process, order="C"), np.array(sensor, order="C")
        self._noises: dict[float, Floats] = {}
        self._moving = np.empty((n + _WORK_ROWS, n))
        self.work = np.empty((width + _WORK_ROWS, width))
        """What the latest condition left."""
        time = time_parameter(model.transition)
        self._names_time = time is not None and time.kind == time.KEYWORD_ONLY
        self.expect(1)

    def expect(self, steps: int) -> None:
        """Choose the kernel's form for this many steps."""
        self._transform = transform.sized(steps * 12 * (self.system.n + self.system.m + 2) ** 2)

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_transform": None}  # A tracker calls `expect` at each step.

    def start(self, sheet: Floats) -> None:
        """The prior."""
        sheet[:], sheet[0] = 0, self.system.parts["mean"]
        sheet[self.layout.roots] = self.system.noises["covariance"].scaled_rows()
        place_points(sheet, self.model.is_unscented)

    def predict(self, old: Floats, new: Floats, dt: float | None, step: int) -> None:
        """The move into this step."""
        model, images = self.model, self.moved(old[self.layout.points], dt, step)
        noise = self.process_noise(dt)
        _, status = self._transform(
            old,
            images,
            noise,
            _NO_READING,
            model.angles,
            NO_GATE,
            model.is_unscented,
            new,
            self._moving,
        )
        if status:
            raise _not_finite("transition", images, step)

    def condition(self, old: Floats, new: Floats, reading: Floats, step: int) -> tuple[float, bool]:
        """The reading's log-likelihood, and whether the gate set it aside."""
        model, images = self.model, self.read(old[self.layout.points], step)
        score, status = self._transform(
            old,
            images,
            self.sensor,
            reading,
            model.angles,
            self._gate,
            model.is_unscented,
            new,
            self.work,
        )
        if status == NOT_FINITE:
            raise _not_finite("observation", images, step)
        if status == CONTRADICTED:
            raise refusal(IMPOSSIBLE, step)
        return score, bool(status)

    def moved(self, points: Floats, dt: float | None, step: int) -> Floats:
        """Where the transition takes some points. It gets a copy, which it may change."""
        model = self.model
        if dt is None or not model.moves_by_time:
            images = model.transition(points.copy())
        elif self._names_time:
            images = model.transition(points.copy(), dt=dt)
        else:
            images = model.transition(points.copy(), dt)
        return _checked(images, "transition", points.shape, step)

    def read(self, points: Floats, step: int) -> Floats:
        """What some points would read, without noise."""
        images = self.model.observation(points.copy())
        return _checked(images, "observation", (len(points), self.system.m), step)

    def process_noise(self, dt: float | None) -> Floats:
        """The sources of a step's noise, each with a variance of 1."""
        if self.model.noise is None or dt is None:
            return self._process
        if (rows := self._noises.get(dt)) is None:
            name, n = f"process_noise({dt:g})", self.system.n
            covariance = floats(read_numbers(self.model.noise(dt), name))
            if covariance.shape != (n, n) and (covariance.size, n) != (1, 1):
                raise ModelError(f"{name} has the shape {covariance.shape}, not {(n, n)}.")
            if len(self._noises) == _KEPT_NOISES:
                self._noises.clear()
            rows = self._noises[dt] = read_noise(covariance.reshape(n, n), name).scaled_rows()
        return rows


def _checked(given: Any, function: str, shape: tuple[int, ...], step: int) -> Floats:
    try:
        images = np.array(given, np.float64, order="C")
    except (TypeError, ValueError):
        images = _NO_READING
    if images.shape == shape:
        return images
    if (*images.shape, 1) == shape:
        return images[:, None]
    found = f"the shape {images.shape}" if images.size > 1 else f"{given!r:.60}"
    raise ModelError(
        f"At step {step}, {function} gave {found}, not the shape {shape}. It takes a row for each "
        "point and must give a row for each, so index a state as x[:, 0]."
    )


def _not_finite(function: str, images: Floats, step: int) -> Exception:
    if np.isfinite(images).all():
        return refusal(OVERFLOW, step)
    return ModelError(
        f"At step {step}, {function} gave NaN or infinity. It is also called at points round the "
        'mean, so make it safe there, or use method="extended", whose points lie close.'
    )
