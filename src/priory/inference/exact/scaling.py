"""Scaling factors that are not conditional tables, so that no sum of their products exceeds 1."""

from graphlib import CycleError, TopologicalSorter

import numpy as np

from priory.inference.flat import FlatModel
from priory.runtime.arrays import Floats, Ints, starts

_FAR_FROM_UNDERFLOW = 100.0  # The logarithm of a number of joint states.


def log_divisors(flat: FlatModel) -> Floats:
    """For each factor: its largest entry, times the most that summing its own variables can add.

    The smaller these are, the less often a plan must run again in logarithms.
    """
    largest = np.maximum.reduceat(flat.values, flat.value_starts[:-1])
    largest[largest == 0] = 1
    divisors: Floats = np.log(largest)
    _, first_entries = np.unique(flat.scopes, return_index=True)
    owners = np.searchsorted(flat.scope_starts, first_entries, side="right") - 1
    log_sums = np.log(flat.sizes)
    if log_sums.sum() > _FAR_FROM_UNDERFLOW and np.diff(flat.scope_starts).all():
        lasts = flat.scopes[flat.scope_starts[1:] - 1]
        variables, factors = np.unique(lasts, return_index=True)
        if _has_no_cycle(flat, factors):
            owners[variables] = factors
            log_sums[variables] = np.log(_largest_row_sums(flat, lasts, largest)[factors])
    np.add.at(divisors, owners, log_sums)
    return divisors


def _has_no_cycle(flat: FlatModel, factors: Ints) -> bool:
    """Whether each factor's last variable can be summed before its others, as a child can."""
    scopes, ends = flat.scopes.tolist(), flat.scope_starts.tolist()
    parents = {scopes[ends[f + 1] - 1]: scopes[ends[f] : ends[f + 1] - 1] for f in factors.tolist()}
    try:
        TopologicalSorter(parents).prepare()
    except CycleError:
        return False
    return True


def _largest_row_sums(flat: FlatModel, lasts: Ints, largest: Floats) -> Floats:
    entries, lengths = np.diff(flat.value_starts), flat.sizes[lasts]
    rows = entries // lengths
    scaled = flat.values / np.repeat(largest, entries)
    sums = np.add.reduceat(scaled, starts(np.repeat(lengths, rows))[:-1])
    return np.maximum(np.maximum.reduceat(sums, starts(rows)[:-1]), 1)
