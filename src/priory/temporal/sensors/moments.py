"""The forecast of a numeric reading."""

from typing import Any

import numpy as np

from priory.core.arrays import Floats, frozen
from priory.core.immutable import Immutable
from priory.display.blocks import SHOWN_ROWS, Block, Grid
from priory.display.showable import Showable
from priory.temporal.sensors.base import Sensor


class Moments(Immutable, Showable):
    """A reading's `mean`, `sd` and `covariance` at each step. As an array, its means.

    For a reading that is one number, `mean` and `sd` are flat.
    """

    def __init__(self, sensor: Sensor, steps: range, mean: Floats, covariance: Floats) -> None:
        sd = np.sqrt(np.diagonal(covariance, axis1=1, axis2=2))
        self.columns, self.steps = sensor.columns, steps
        self.mean = frozen(mean if sensor.width else mean[:, 0])
        self.sd = frozen(sd if sensor.width else sd[:, 0])
        self.covariance = frozen(covariance)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.array(self.mean, dtype)

    def blocks(self) -> list[Block]:
        """A row for each step."""
        numbers = np.column_stack([self.mean[:SHOWN_ROWS], self.sd[:SHOWN_ROWS]]).tolist()
        header = [f"{what} of {column}" for what in ("Mean", "SD") for column in self.columns]
        rows = [(step, *row) for step, row in zip(self.steps, numbers, strict=False)]
        return [Grid(("Step", *header), rows, len(self.mean) - len(rows))]


def mix(
    sensor: Sensor, steps: range, beliefs: Floats, means: Floats, covariances: Floats
) -> Moments:
    """The moments of the mixture over states at each step, by the law of total variance."""
    mean = beliefs @ means
    apart = means - mean[:, None]
    between = np.einsum("tk,tki,tkj->tij", beliefs, apart, apart)
    return Moments(sensor, steps, mean, np.tensordot(beliefs, covariances, 1) + between)
