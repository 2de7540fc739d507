"""Whether a column's whole numbers are a measurement, such as ages, or codes, such as stores.

Neighbouring values of a measurement go with like values of the other columns, and neighbouring
codes are no more alike than any two. So the differences between neighbours are set against the
differences between all, as in von Neumann's ratio.
"""

from collections.abc import Sequence

import numpy as np

from priory.runtime.arrays import Floats

_BEYOND_CHANCE = 5.0  # Standard deviations.
_AS_ROUGH_AS_CODES = 0.4  # The ratio is near 1 for codes, and near 0 for a smooth effect.
_WORTH_KEEPING = 0.1  # Of all that the column says about the others.
_LEAST_IN_A_ROW, _LEAST_IN_A_COLUMN = 3, 10
_WELL_REPEATED = 10
_BARS = 20
_SMOOTH_BEYOND_CHANCE = 3.3  # Standard deviations of the ratio, which are about 1 / √values.


def are_codes(values: Floats, counts: Floats, tables: Sequence[Floats]) -> bool:
    """Judge ascending values by their counts, and their counts against each other column."""
    if _follow_a_curve(values, counts) or _form_one_hump(values, counts):
        return False
    effects = [effect for table in tables if (effect := _effect(table))]
    if effects:
        rough = sum(size for size, is_rough in effects if is_rough)
        return rough > _WORTH_KEEPING * sum(size for size, _ in effects)
    # Nothing depends on the column, so only its own look is left. A measurement has rare values
    # in its tails, or else fills its range evenly.
    if counts.min() < _LEAST_IN_A_ROW or counts.mean() < _WELL_REPEATED:
        return False
    steps = np.diff(values).astype(np.int64)
    is_scattered = steps.mean() > 2 * np.gcd.reduce(steps)
    jumps = 2 * np.diff(np.sqrt(counts), 2) ** 2 / 3  # Each is about 1 by chance.
    return bool(is_scattered or np.median(jumps) > 3)


def _follow_a_curve(values: Floats, counts: Floats) -> bool:
    """Whether the counts change smoothly from one value to the next, as those of codes do not.

    That outweighs rough effects, which outliers and repeated subjects give to any measurement.
    Counts that only fall may be those of codes that were numbered by size, from 0 or 1.
    """
    roots = np.sqrt(counts)
    if roots.var() < 0.5:  # Chance alone gives 0.25.
        return False
    roughness = np.mean(np.diff(roots) ** 2) / (2 * roots.var())
    if roughness > min(0.5, 1 - _SMOOTH_BEYOND_CHANCE / np.sqrt(len(counts))):
        return False
    low, high = counts.cumsum().searchsorted(np.array([0.1, 0.9]) * counts.sum())
    if (np.diff(values[low : high + 1]) > 2 * np.diff(values).min()).any():  # Blocks of codes.
        return False
    has_stragglers = values[0] == 0 and values[-1] > 1.1 * len(values)
    has_peak = roots.max() > max(roots[0], roots[-1]) * 1.4 + 1
    return bool(has_stragglers or has_peak or values[0] % 10 > 1)


def _form_one_hump(values: Floats, counts: Floats) -> bool:
    """Whether a coarse histogram rises and falls once, as it does for prices that end in 95."""
    if len(values) < 2 * _BARS or counts.max() > 0.2 * counts.sum():  # One big code is no hump.
        return False
    bars = np.histogram(values, _BARS, weights=counts)[0]
    low, high = bars.cumsum().searchsorted(np.array([0.05, 0.95]) * bars.sum())
    evened = np.convolve(bars, [1, 2, 1], "valid")  # Bars differ in how many heaps they hold.
    heights = np.sqrt(evened / evened.max())
    ends = heights[[0, -1]]
    has_tails = ends.max() < 0.6 and ends.min() < 0.25
    is_one_piece = high - low >= 3 and bars[low : high + 1].all()
    return bool(
        has_tails and is_one_piece and np.abs(np.diff(heights)).sum() < 1.2 * (2 - ends.sum())
    )


def _effect(table: Floats) -> tuple[float, bool] | None:
    """How far a table's rows differ, if beyond chance, and whether neighbours differ as much."""
    table = table[:, table.sum(axis=0) >= _LEAST_IN_A_COLUMN]
    table = table[table.sum(axis=1) >= _LEAST_IN_A_ROW]
    if min(table.shape) < 2 or not table.sum(axis=0).all():
        return None
    counts, freedom = table.sum(axis=1), (table.shape[0] - 1) * (table.shape[1] - 1)
    rows, usual = table / counts[:, None], table.sum(axis=0) / counts.sum()
    among_all = counts @ ((rows - usual) ** 2 / usual).sum(axis=1) - freedom
    if among_all < _BEYOND_CHANCE * np.sqrt(2 * freedom):
        return None
    pairs = 1 / (1 / counts[1:] + 1 / counts[:-1])
    among_neighbours = pairs @ (np.diff(rows, axis=0) ** 2 / usual).sum(axis=1) - freedom
    spread = among_all / (counts.sum() - counts @ counts / counts.sum())
    roughness = among_neighbours / (2 * pairs.sum()) / spread
    is_sure = among_neighbours > _BEYOND_CHANCE / 2 * np.sqrt(3 * freedom)
    return float(among_all), bool(is_sure and roughness > _AS_ROUGH_AS_CODES)
