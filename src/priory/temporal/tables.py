"""A call's tables, opened once and laid out as sequences of steps."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from itertools import chain
from typing import Any

import numpy as np

from priory.data.cases import Cases
from priory.data.grouping import Groups
from priory.data.layout import StepLayout, Survey, Wishes
from priory.data.row_order import by_sequence_rows, by_table_rows
from priory.data.sequences import Opened, Sequences, has_headings, is_table
from priory.data.side_columns import Revisited
from priory.data.source import library_of, open_cases, open_column
from priory.data.spacing import are_alike
from priory.runtime.arrays import Ints, starts
from priory.runtime.errors import DataError
from priory.temporal.channels import Channels


def lay_out(sequences: Sequences, channels: Channels, wishes: Wishes) -> Sequences:
    """The same sequences, with each table cut by its names and put in order by its times."""
    if sequences.opened is not None:
        return sequences
    if sequences.groups is not None:
        if wishes.by is not None:
            raise DataError("These rows are grouped already. Leave out by=.")
        wishes = wishes._replace(by=sequences.groups)
    is_named = wishes.names or wishes.has_columns
    if not (is_named or sequences.styles or has_headings(sequences.items[0])):
        return sequences
    opened, layouts = [], []
    for number, item in enumerate(sequences.items):
        is_listed = sequences.are_several and sequences.groups is None
        with sequences.naming(number) if is_listed else nullcontext():
            survey, source = survey_of(item, channels, wishes)
            layouts.append(survey.lay_out() if survey else None)
        opened.append(source)
    if not any(layouts):
        return sequences._replace(opened=opened)
    _require_one_step(layouts, channels)
    is_cut = any(layout and layout.keys for layout in layouts)
    firsts = starts([len(layout.bounds) - 1 if layout else 1 for layout in layouts])
    return sequences._replace(
        are_several=sequences.are_several or is_cut, opened=opened, layouts=layouts, firsts=firsts
    )


def survey_of(
    item: Any, channels: Channels, wishes: Wishes, *, is_strict: bool = True
) -> tuple[Survey | None, Opened]:
    """What one sequence has beside its readings, and what to read those from.

    Unless `is_strict`, it need not have the columns that the call names.
    """
    source = item
    if is_table(item):
        table = source = Revisited(channels.open_table(item, wishes.names, **wishes.opening))
    elif (cases := _beside_steps(item, channels, wishes, is_strict)) is None:
        return None, Opened(item)
    else:
        table = Revisited(cases)
    are_unread = channels.are_unread if has_headings(item) else _are_all_read
    survey = Survey(table, wishes, are_unread, is_strict=is_strict)
    return survey, Opened(source, [name for name in survey.set_aside if not channels.reads(name)])


def _are_all_read(headings: Sequence[str]) -> list[bool]:
    return [False] * len(headings)


def _beside_steps(item: Any, channels: Channels, wishes: Wishes, is_strict: bool) -> Cases | None:
    """A table with a row for each item of a list, an array or a series, if it needs one."""
    names, has_columns = wishes.names, wishes.has_columns
    if library_of(item) == "pandas" and hasattr(item, "iloc"):
        is_plain = item.index.name is None and item.index.dtype.kind in "iu"
        is_plain = is_plain and not isinstance(wishes.by, Groups)
        return None if is_plain and not (names or has_columns) else open_column(item, "reading")
    if has_headings(item):
        records = [step if isinstance(step, Mapping) else {} for step in item]
        keys = dict.fromkeys(chain.from_iterable(records))
        is_plain = not (names or has_columns) and all(channels.reads(str(key)) for key in keys)
        return None if is_plain else open_cases(records)
    if names and is_strict:
        raise DataError(
            f"These readings have no column {names[0]}. Give a frame or a file that has one; or "
            "give by= or time= an array, with a value for each step."
        )
    return open_column(np.zeros(len(item)), "reading") if has_columns and is_strict else None


def _require_one_step(layouts: list[StepLayout | None], channels: Channels) -> None:
    timelines = [layout.timeline if layout else None for layout in layouts]
    if channels.takes_times:
        if any(timelines) and not all(timelines):
            raise DataError(
                f"Sequence {timelines.index(None)} (counted from 0) has no times, and others do. "
                "Give them all times, or give time=False."
            )
        return
    strides = [(n, line.stride) for n, line in enumerate(timelines) if line and line.stride]
    for number, stride in strides[1:]:
        if not are_alike(strides[0][1], stride):
            raise DataError(
                f"Sequences {strides[0][0]} and {number} (counted from 0) have steps of different "
                'lengths. Give the length of a step with every=, or every="row" to make each row '
                "a step."
            )


def in_step_order(sequences: Sequences, bounds: Ints, *, is_by_table: bool) -> tuple[Ints, Ints]:
    """Which of some things each step has, and their new bounds, from those of their sequences."""
    counts, places, lengths, first = np.diff(bounds), [], [], 0
    for layout in sequences.layouts:
        own = counts[first : first + (1 if is_by_table or not layout else len(layout.bounds) - 1)]
        if layout is None:
            found = np.arange(own[0]), starts(own)
        elif is_by_table or not layout.keys:
            found = by_table_rows(layout, int(own[0]))
        else:
            found = by_sequence_rows(layout, own)
        places.append(np.where(found[0] < 0, -1, found[0] + bounds[first]))
        lengths.append(np.diff(found[1]))
        first += len(own)
    return np.concatenate(places), starts(np.concatenate(lengths))


def require_same_order(dates: Ints | None, places: Ints | None, bounds: Ints) -> None:
    """Refuse things that go with rows by position, if their own dates say that they do not."""
    if dates is None:
        return
    places = np.arange(len(dates)) if places is None else places
    owners = np.repeat(np.arange(len(bounds) - 1), np.diff(bounds))[places >= 0]
    if ((np.diff(dates[places[places >= 0]]) < 0) & (np.diff(owners) == 0)).any():
        raise DataError(
            "The inputs or labels have dates of their own, in another order than those of the "
            "readings. Give both in one table, or in the same order."
        )
