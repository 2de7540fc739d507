"""The states or symbols that sequences show."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from priory.core.errors import DataError
from priory.core.labels import Label, number_key, plain, text_key
from priory.data.cases import Cases
from priory.data.matching import Markers, Missing
from priory.learning.spellings import Spellings, states_of


def labels_seen(
    columns: Iterable[tuple[Cases, int]], missing: Missing, *, are_tables: bool, advice: str
) -> list[Label]:
    """The labels in these columns, in the order that a fitted network's states have.

    In tables, which people type, spellings that differ in letter case are one label.
    In lists, as of the letters of a text, they are not.
    """
    markers, is_all_text = Markers(missing), True
    spellings: Spellings = Counter()
    for cases, column in columns:
        is_all_text &= bool(cases.file)
        for block in cases.blocks():
            (cells,) = block.distinct([column])
            rows = np.bincount(cells.indexes[cells.indexes >= 0]) if are_tables else None
            for index in cells.present():
                if (value := plain(cells.values[index])) in markers:
                    continue
                if not _is_label(value, bool(cases.file)):
                    raise DataError(f"{value!r} cannot be a state or a symbol. {advice}")
                spellings[type(value), value] += 1 if rows is None else rows.item(index)
    labels = states_of(spellings, is_all_text) if spellings else []
    if are_tables:
        return labels
    places = {_identity(label): place for place, label in enumerate(labels)}
    labels += {value.strip() for _, value in spellings if isinstance(value, str)}.difference(labels)
    return sorted(labels, key=lambda label: (places[_identity(label)], str(label)))


def _identity(label: Label) -> object:
    number = number_key(label)
    return text_key(label) if number is None else number


def _is_label(value: object, is_from_file: bool) -> bool:
    number = number_key(value) if is_from_file or not isinstance(value, Label) else None
    if number is None:
        return isinstance(value, Label)
    return abs(number) < 10**18 and number == int(number)
