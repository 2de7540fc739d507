"""How far each reading was from its prediction."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from priory.data.frames import number_frame
from priory.display.blocks import SHOWN_ROWS, Block
from priory.inference.sampling.uniforms import Uniforms
from priory.runtime.arrays import Floats, frozen, logarithm
from priory.temporal.readings import Readings, Values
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


def normal_score(below: Floats, above: Floats) -> Floats:
    """The normal quantile that has these two tails, which are given as logarithms."""
    from scipy.special import ndtri_exp

    # The smaller tail keeps its digits, however far out the reading is.
    scores: Floats = ndtri_exp(np.minimum(below, above)) * np.where(below < above, 1, -1)
    return scores


def label_scores(predicted: Floats, codes: Values, uniforms: Floats) -> Floats:
    """The normal scores of labels in their declared order, from a distribution for each step."""
    places, codes = np.arange(predicted.shape[1]), codes.astype(np.int64)[:, None]
    below, equal, above = (
        predicted.sum(axis=1, where=where)
        for where in (places < codes, places == codes, places > codes)
    )
    scores = normal_score(
        logarithm(below + uniforms * equal), logarithm(above + (1 - uniforms) * equal)
    )
    return np.where(codes[:, 0] < 0, np.nan, scores)


def tie_breakers(seed: int | None, channel: int, steps: int) -> Floats:
    """A uniform number for each step, unrelated to those of a sample that has the same seed."""
    return Uniforms(seed).block((channel, 0), steps)
