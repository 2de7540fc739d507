"""How far each reading was from its prediction."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from priory.data.frames import number_frame
from priory.display.blocks import SHOWN_ROWS, Block
from priory.runtime.arrays import Floats, frozen
from priory.temporal.readings import Readings
from priory.temporal.results import ByStep, Origin, Several, answer_by_rows


class Residuals(ByStep):
    """Errors one step ahead, which are standard normal if the model is right.

    As an array it is steps by `columns`, with NaN where nothing was read.
    """

    def __init__(self, columns: Sequence[str], values: Floats, origin: Origin) -> None:
        self.columns, self.values, self._origin = tuple(columns), frozen(values.view()), origin

    def __getitem__(self, where: Any) -> Any:
        return self.values[where]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.array(self.values, dtype)

    def blocks(self) -> list[Block]:
        """A row for each step."""
        return [self._grid(self.columns, self.values[:SHOWN_ROWS].tolist())]

    def _frame(self, backend: str, index: Any) -> Any:
        columns = dict(zip(self.columns, self.values.T.copy(), strict=True))
        return number_frame(columns, backend, index=index)


def residuals_by_step(
    readings: Readings, values: Floats, log_likelihoods: Floats
) -> Residuals | Several[Residuals]:
    """Each sequence's residuals, from a row for every step with a column for each that is read."""
    columns = [column for channel in readings.channels for column in channel.columns]
    return answer_by_rows(
        readings, lambda span, origin: Residuals(columns, values[span], origin), log_likelihoods
    )
