"""What is given for each row of a table, such as inputs, taken into the order of its steps."""

import numpy as np

from priory.data.layout import StepLayout
from priory.runtime.arrays import Ints, starts
from priory.runtime.errors import DataError


def by_table_rows(layout: StepLayout, count: int) -> tuple[Ints, Ints]:
    """For `count` things that go with the table's rows: each step's, or -1; and their bounds.

    One sequence may have more than it has rows, as for a forecast, or none for its last step.
    """
    places = layout.rows_of(range(int(layout.bounds[-1])))
    if len(layout.bounds) == 2:
        return _matched(layout, places, np.array([layout.height]), np.array([count]))
    if count != layout.height:
        raise DataError(
            f"The table has {layout.height:,} rows, but what goes with them has {count:,}. Give "
            f"one for each row, or a list with an item for each of its {len(layout.bounds) - 1:,} "
            "sequences."
        )
    return places, layout.bounds


def by_sequence_rows(layout: StepLayout, counts: Ints) -> tuple[Ints, Ints]:
    """The same for things laid end to end, `counts` of them for the rows of each sequence."""
    rows = layout.rows_of(range(int(layout.bounds[-1])))
    owners = np.repeat(np.arange(len(counts)), np.diff(layout.bounds))
    real = np.flatnonzero(rows >= 0)
    heights = np.bincount(owners[real], minlength=len(counts))
    places = np.full(len(rows), -1)
    as_given = real[np.lexsort((rows[real], owners[real]))]
    places[as_given] = np.arange(len(real)) - np.repeat(starts(heights)[:-1], heights)
    return _matched(layout, places, heights, counts)


def of_sequence(layout: StepLayout, sequence: int, count: int) -> Ints:
    """The position of the thing for each step of one sequence. A gap repeats the one before."""
    span = range(*layout.bounds[sequence : sequence + 2].tolist())
    rows, is_whole = layout.rows_of(span), len(layout.bounds) == 2
    own = layout._replace(rows=rows, bounds=np.array([0, len(span)]))
    if is_whole:
        places = by_table_rows(own, count)[0]
    elif count == layout.height:
        places = rows
    else:
        places = by_sequence_rows(own, np.array([count]))[0]
    return places[np.maximum.accumulate(np.where(places >= 0, np.arange(len(places)), 0))]


def _matched(layout: StepLayout, places: Ints, heights: Ints, counts: Ints) -> tuple[Ints, Ints]:
    bounds, firsts = layout.bounds, starts(counts)[:-1]
    owners = np.repeat(np.arange(len(counts)), np.diff(bounds))
    is_lacking = places >= counts[owners]
    if (is_faulty := is_lacking & (np.arange(len(places)) + 1 < bounds[owners + 1])).any():
        sequence = int(owners[is_faulty.argmax()])
        whose = f"The sequence {layout.name(sequence)}" if layout.keys else "The table"
        raise DataError(
            f"{whose} has {heights[sequence]:,} rows, but what goes with them has "
            f"{counts[sequence]:,}. Give one for each row, in the order of the table."
        )
    extras = np.maximum(counts - heights, 0)
    later = np.repeat(firsts + heights - starts(extras)[:-1], extras) + np.arange(extras.sum())
    found = np.where(places < 0, -1, places + firsts[owners])[~is_lacking]
    lengths = np.bincount(owners[~is_lacking], minlength=len(counts))
    return np.insert(found, np.repeat(starts(lengths)[1:], extras), later), starts(lengths + extras)
