"""A continuous variable's entry: `mean`, `slopes` and a spread, in rows if states choose them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from priory.core.gaussian import GaussianTable, slopes_in_order
from priory.core.numbers import read_number
from priory.core.variable import Variable
from priory.formats.native.documents import Document, check_keys, inside, list_at, without_empty
from priory.formats.native.rows import read_rows, write_rows
from priory.runtime.errors import ModelError

TYPE = "gaussian"
NUMBER_KEYS = ("mean", "slopes", "sd", "variance")


def write_gaussian(table: GaussianTable) -> Document:
    """The node as an entry. It has deviations if those are shorter and lose no bit."""
    variances = table.variances.ravel().tolist()
    deviations = [float(f"{variance**0.5:.12g}") for variance in variances]
    is_typed = all(sd * sd == variance for sd, variance in zip(deviations, variances, strict=True))
    key, spreads = ("sd", deviations) if is_typed else ("variance", variances)
    slopes = table.slopes.reshape(len(spreads), len(table.continuous_parents)).tolist()
    rows = [
        {"mean": mean}
        | ({"slopes": dict(zip(table.continuous_parents, own, strict=True))} if own else {})
        | {key: spread}
        for mean, own, spread in zip(
            table.intercepts.ravel().tolist(), slopes, spreads, strict=True
        )
    ]
    entry = without_empty([("name", table.name), ("type", TYPE), ("parents", list(table.parents))])
    if not table.discrete_parents:
        return entry | rows[0]
    keyed = write_rows(table.discrete_parents, rows, "own")
    return entry | {"rows": [{"given": row["given"], **row["own"]} for row in keyed]}


def read_gaussian(entry: Document, parents: Sequence[Variable]) -> GaussianTable:
    """The node of an entry. What all the rows share may be given once, beside them."""
    name, discrete = entry["name"], [parent for parent in parents if not parent.is_continuous]
    shared = {key: entry[key] for key in NUMBER_KEYS if key in entry}
    if "rows" not in entry:
        rows = [_numbers(name, shared, parents)]
        shape: list[int] = []
    elif not discrete:
        raise ModelError(f"{name} has no discrete parent, so it takes 'mean' and not 'rows'.")
    else:
        keyed, shape = [], list(map(len, discrete))
        for number, row in enumerate(list_at(entry, "rows", name)):
            with inside("rows"), inside(number):
                check_keys(row, f"a row of {name}", ("given",), NUMBER_KEYS)
                keyed.append({"given": row["given"], "own": _numbers(name, shared | row, parents)})
        rows = read_rows(name, discrete, keyed, "own")
    numbers = np.array(rows, np.float64).reshape(*shape, -1)
    return GaussianTable(name, parents, numbers[..., 0], numbers[..., 2:], numbers[..., 1])


def _numbers(name: str, given: Document, parents: Sequence[Variable]) -> list[Any]:
    """The intercept, the variance, and then the slopes."""
    if "mean" not in given or ("sd" in given) == ("variance" in given):
        raise ModelError(f"Give {name} a 'mean', and one of 'sd' and 'variance'.")
    key = "sd" if "sd" in given else "variance"
    spread = read_number(given[key], f"The {key} of {name}")
    if spread < 0:
        raise ModelError(f"The {key} of {name} cannot be negative.")
    slopes = slopes_in_order(name, given.get("slopes", {}), parents).values()
    return [
        read_number(given["mean"], f"The mean of {name}"),
        spread * spread if key == "sd" else spread,
        *(read_number(slope, f"A slope of {name}") for slope in slopes),
    ]
