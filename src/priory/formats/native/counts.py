"""The counts behind fitted tables: `cases` in each row, and `prior_cases` for the table."""

import numpy as np

from priory.core.numbers import read_amount
from priory.core.table import Support, Table
from priory.formats.native.documents import Document, inside_entry
from priory.formats.native.rows import read_rows
from priory.runtime.errors import ModelError


def with_counts(entry: Document, table: Table) -> Document:
    """A table's entry, with its counts if it was fitted."""
    if table.support is None:
        return entry
    cases, prior = table.support
    for row, count in zip(entry.get("rows", [entry]), cases.ravel().tolist(), strict=True):
        row["cases"] = _plain(count)
    return entry | {"prior_cases": _plain(prior)} if prior else entry


def take_counts(entry: Document) -> Document:
    """Remove any counts from an entry, and give them for `supported`."""
    taken: Document = {key: entry.pop(key) for key in ("cases", "prior_cases") if key in entry}
    rows = entry.get("rows")
    rows = [row for row in rows if isinstance(row, dict)] if isinstance(rows, list) else []
    if any("cases" in row for row in rows):
        taken["rows"] = [{"given": row.get("given"), "cases": row.pop("cases", 0)} for row in rows]
    return taken


def supported(table: Table, entry: Document, counts: Document) -> Table:
    """The table, with the counts that were taken from its entry."""
    if not counts:
        return table
    name, (axes, *_) = table.name, table.parameter_axes
    with inside_entry(entry):
        if ("rows" if "rows" in entry else "cases") not in counts or {"rows", "cases"} <= {*counts}:
            raise ModelError(f"Give cases = ... beside each distribution of {name}, or for none.")
        rows = read_rows(name, axes, counts["rows"], "cases") if axes else [counts["cases"]]
        cases = np.array([read_amount(count, f"The cases of {name}") for count in rows])
        prior = read_amount(counts.get("prior_cases", 0), f"The prior_cases of {name}")
    return table.with_support(Support(cases.reshape([len(axis) for axis in axes]), prior))


def _plain(count: float) -> float:
    return int(count) if count.is_integer() and count < 2**53 else count
